"""How the next attempt is to be made."""

from dataclasses import dataclass, field

from selfmend.intervention.remedies import Retry


@dataclass(frozen=True)
class Course:
    rung: int
    technique: str | None = None
    retry: Retry = field(default_factory=Retry)
    base: int | None = None
    """The iteration to build on, or 0 for the starting point. Unset, it is the best so far."""
    tries: int = 0
    """The attempts that this course has had."""
