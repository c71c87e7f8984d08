"""The record of one change of approach."""

from dataclasses import dataclass
from typing import Literal

from selfmend.core.usage import Usage
from selfmend.intervention.diagnosis import Diagnosis
from selfmend.intervention.remedies import Retry

Kind = Literal["fixed", "decomposed", "escalate"]


@dataclass(frozen=True, kw_only=True)
class Intervention:
    round: int
    expert: int
    after: int
    """The last iteration before it. The expert's attempts up to the next one are its own."""
    technique: str | None
    """`None` where none was left."""
    diagnosis: Diagnosis
    rung: int
    base: int = 0
    """The iteration that it builds on; 0 for the starting point."""
    steps: tuple[Retry, ...] = ()
    """One, or a subtask each."""
    first: str | None = None
    """The task that is to go first."""
    question: str | None = None
    declined: tuple[str, ...] = ()
    """The techniques that were asked first, and had nothing to offer."""
    usage: Usage = Usage()
    """Of diagnosing and preparing it."""

    @property
    def kind(self) -> Kind:
        """What was issued. Whether it worked is another matter."""
        if self.question:
            return "escalate"
        return "decomposed" if self.steps[1:] else "fixed"
