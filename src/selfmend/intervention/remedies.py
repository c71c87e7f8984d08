"""What a technique may ask for. The loop carries it out, and the check never changes."""

from dataclasses import dataclass
from typing import Literal

MIN_STEPS, MAX_STEPS = 2, 5


@dataclass(frozen=True, kw_only=True)
class Retry:
    """Attempt the task again, differently."""

    advice: str = ""
    """Follows the task in the prompt."""
    task: str | None = None
    """Stands in for the task's own words."""
    targets: tuple[str, ...] = ()
    """The failing tests to aim at. The others' failures are left out of the prompt."""
    fresh: bool = False
    """Start from the original files, with no memory of earlier attempts."""
    prune: bool = False
    """Show only the first failure and the code that it touches."""
    hide: bool = False
    """Blank the suspected function, so that it must be written anew."""
    examples: bool = False
    """Show cases from the tests, and working code nearby."""
    reasoning: Literal["algorithm", "trace"] | None = None
    """What to write out before any code."""
    whole_files: bool = False
    """Ask for whole files rather than edits."""
    next_agent: bool = False
    title: str = ""
    """Names a subtask in the plan's tree."""

    def __str__(self) -> str:
        changes = {
            "a restated task": self.task,
            "a clean slate": self.fresh,
            "the suspect code hidden": self.hide,
            "less context": self.prune,
            "examples": self.examples,
            f"the {self.reasoning} first": self.reasoning,
            "whole files": self.whole_files,
            "the next agent": self.next_agent,
            "a narrower aim": self.targets,
        }
        return ", ".join(name for name, wanted in changes.items() if wanted) or "new advice"


@dataclass(frozen=True)
class Split:
    """Do the task as ordered subtasks, each on the files that the last one left.

    One is done when it changes something, its `targets` pass and the score has not fallen.
    """

    steps: tuple[Retry, ...]

    def __post_init__(self) -> None:
        if not MIN_STEPS <= len(self.steps) <= MAX_STEPS:
            raise ValueError(
                f"A split has {MIN_STEPS} to {MAX_STEPS} steps, not {len(self.steps)}."
            )

    def __str__(self) -> str:
        return f"{len(self.steps)} subtasks"


@dataclass(frozen=True)
class Reorder:
    """Let another task of the plan go first, then start this one again."""

    first: str

    def __str__(self) -> str:
        return f"{self.first} goes first"


@dataclass(frozen=True)
class Escalate:
    """Stop, and put a question to a person."""

    question: str


Remedy = Retry | Split | Reorder | Escalate
