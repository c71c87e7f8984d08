"""How a type of task is attempted. Checks, pass thresholds and limits have no place here."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from selfmend.core import defaults
from selfmend.core.memory import DEFAULT_MEMORY, Memories

Arm = Literal["old", "new"]
Routing = Literal["fixed", "success", "cost"]
Category = Literal["routing_config", "threshold_tuning", "retry_logic", "lessons", "prompts"]
SAFE_CATEGORIES: tuple[Category, ...] = ("routing_config", "threshold_tuning", "retry_logic")
"""Changes of these kinds go on trial without approval, unless the user says otherwise."""
MAX_PROMPT = 100_000
MAX_FEEDBACK_WAIT = 90 * 86_400


@dataclass(frozen=True)
class Policy:
    task_type: str
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 30.0
    """Seconds for one call."""
    retries: Annotated[int, Field(ge=0)] = 0
    """Further calls after one that failed for a passing reason."""
    backoff: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 1.0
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
    prompt: Annotated[str, Field(min_length=1, max_length=MAX_PROMPT)] | None = None
    """The prompt to use, for a caller who gave one to start from."""
    feedback_wait: Annotated[float, Field(ge=0, le=MAX_FEEDBACK_WAIT)] = 0.0
    """Seconds for which an outcome may still be amended, before it counts in a trial."""
    keep_order: bool = False
    """The user asked for the `fixed` routing, so only they may reorder the ladder."""
    memory: Memories = DEFAULT_MEMORY
    """What selfmend's own runs use of earlier fixes."""

    @property
    def model(self) -> str | None:
        return self.ladder[0] if self.ladder else None


def starting_policy(task_type: str, ladder: tuple[str, ...] = ()) -> Policy:
    """That of selfmend's own runs, before any change."""
    patience = defaults.RETRIES, defaults.FIRST_DELAY
    return Policy(task_type, defaults.AGENT_TIMEOUT, *patience, ladder=ladder)
