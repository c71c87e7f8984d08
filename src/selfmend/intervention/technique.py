"""The seam for techniques: what one is given, and what it must offer."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from selfmend.core.attempt import Attempt
from selfmend.core.check import Verdict
from selfmend.core.evidence import Precedent
from selfmend.intervention.diagnosis import Diagnosis
from selfmend.intervention.remedies import Remedy


@dataclass(frozen=True, kw_only=True)
class Situation:
    task: str
    diagnosis: Diagnosis
    verdict: Verdict
    """Of the best files, or the best answer, so far."""
    history: tuple[Attempt, ...]
    improved: bool
    """Some attempt has beaten the baseline."""
    has_files: bool
    small_agent: bool
    agents_above: int
    """The rungs of the ladder that are still untried."""
    attempts_left: int
    other_tasks: Mapping[str, str]
    """The plan's tasks that could go before this one, by path."""
    precedents: tuple[Precedent, ...]
    """This project's latest verified fixes, newest first."""
    ask: Callable[[str, Mapping[str, Any]], Awaitable[Mapping[str, Any]]]
    """Puts a prompt and a JSON schema to the agent, on the run's budget. Empty if unusable."""

    @property
    def copies(self) -> bool:
        """Shown wrong code, the agent is likely to write it out again."""
        return self.small_agent or self.diagnosis.trouble == "repetition"


@runtime_checkable
class Technique(Protocol):
    @property
    def name(self) -> str: ...

    def suitability(self, situation: Situation) -> float:
        """From 0 to 1. Under 0.3 it is not chosen."""

    async def apply(self, situation: Situation) -> Remedy | None:
        """What to do, or `None` if it turns out to have nothing to offer."""
