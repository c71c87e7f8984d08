"""What a technique is given, and what it may ask for. The loop carries that out."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

from selfmend.core.attempt import Attempt
from selfmend.core.check import Verdict
from selfmend.core.evidence import Precedent
from selfmend.intervention.diagnosis import Diagnosis

MIN_STEPS, MAX_STEPS = 2, 5


@dataclass(frozen=True, kw_only=True)
class Retry:
    """Attempt the task again, differently."""

    advice: str = ""
    """Follows the task in the prompt."""
    task: str | None = None
    """The task in other words. They follow the user's, which are never left out."""
    targets: tuple[str, ...] = ()
    """The failing tests to aim at. The others' failures are left out of the prompt."""
    fresh: bool = False
    """Forget earlier attempts, and drop every edit that did not raise the score."""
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
    similar: Precedent | None = None
    """The one of them whose task or failures were much like these."""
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
