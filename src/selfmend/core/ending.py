"""How a task or a whole run ends."""

from dataclasses import dataclass
from typing import Literal

Status = Literal[
    "success",
    "unchecked",
    "max_iterations_reached",
    "plateau_detected",
    "budget_exhausted",
    "evaluation_failed",
    "failed",
    "human_needed",
    "paused",
    "interrupted",
    "running",
    "crashed",
]
FINISHED: tuple[Status, ...] = ("success", "unchecked")
WAITING: tuple[Status, ...] = ("human_needed", "paused")


@dataclass(frozen=True)
class PlateauDetails:
    stuck_at_score: float
    iterations_without_improvement: int
    attempted_approaches: tuple[str, ...]


@dataclass(frozen=True)
class ErrorDetails:
    type: str
    message: str
    suggestion: str


@dataclass(frozen=True)
class Ending:
    status: Status
    recommendation: str
    """What happened and what to do about it, in a sentence or three."""
    node: str | None = None
    """The node that this is about, if any."""
    plateau_details: PlateauDetails | None = None
    error: ErrorDetails | None = None
    notes: tuple[str, ...] = ()
    """How far the result can be trusted."""


class Halt(Exception):  # noqa: N818 - a halt is no fault
    """Ends the whole run from any depth, because the budget is spent or no agent can answer."""

    def __init__(self, status: Status, recommendation: str) -> None:
        super().__init__(recommendation)
        self.ending = Ending(status, recommendation)
