"""How a type of task is attempted. Checks, pass thresholds and limits have no place here."""

from dataclasses import dataclass
from typing import Literal

Arm = Literal["old", "new"]
Routing = Literal["fixed", "success", "cost"]


@dataclass(frozen=True)
class Policy:
    task_type: str
    timeout: float = 30.0
    """Seconds for one call."""
    retries: int = 0
    """Further calls after one that failed for a passing reason."""
    backoff: float = 1.0
    """Seconds before the first retry. Double it for each one after that."""
    routing: Routing = "fixed"
    """The ladder's order: the user's, the likeliest success first, or the cheapest one first."""
    ladder: tuple[str, ...] = ()
    """The models to try, in order. Empty leaves the choice to the caller."""
    lessons: tuple[str, ...] = ()
    """Advice to add to the prompt."""
    version: int = 0
    trial: str | None = None
    """The id of the change that this task helps to test."""
    arm: Arm | None = None

    @property
    def model(self) -> str | None:
        return self.ladder[0] if self.ladder else None
