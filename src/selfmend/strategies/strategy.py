"""The `Strategy` Protocol, with its input (`Brief`) and its output (`Prompt`)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from selfmend.checks.spectrum import Spectrum
from selfmend.code.edits.editor import Focus
from selfmend.code.mutation.patches import Hunk
from selfmend.core.attempt import Attempt
from selfmend.core.backend import Request, Role
from selfmend.core.check import Verdict
from selfmend.core.ending import Halt
from selfmend.intervention.technique import Retry
from selfmend.memory.recall import Recalled


class TaskTooLong(Halt):
    """The user's words do not fit this agent's prompt. Another agent may stand in."""

    def __init__(self, needed: int, room: int, context: int) -> None:
        super().__init__(
            "failed",
            f"The task is too long for the agent: it takes about {needed:,} tokens, and the limit "
            f"is {max(room, 0):,} of a context of {context:,}. Split it, move its detail into a "
            "file that it names, or use an agent with a larger context.",
        )


@dataclass(frozen=True)
class FollowUp:
    """What an agent that remembers its last attempt does not know yet."""

    changed: tuple[str, ...] | None
    """The files that are not as it left them; `None` if that is unknown."""
    new_task: bool = False


@dataclass(frozen=True)
class Brief:
    """Everything that a prompt is made from."""

    task: str
    check: str
    """The check's label; empty where there is none."""
    verdict: Verdict | None
    """Of the files now in `folder`, or of `base.solution` for a task without files."""
    folder: Path | None = None
    ignored: frozenset[str] = frozenset()
    """The absolute paths of the files in `folder` that a prompt must not show."""
    history: tuple[Attempt, ...] = ()
    """Earlier attempts, oldest first."""
    base: Attempt | None = None
    """The attempt that `folder` holds; `None` for the starting files."""
    protected: Callable[[str], bool] = lambda _: False
    role: Role = "solve"
    system: str = ""
    schema: Mapping[str, Any] | None = None
    seed: int = 0
    """Equal briefs give equal requests, so sampling again without history needs a new seed."""
    retry: Retry = field(default_factory=Retry)
    """What an intervention wants done differently."""
    tries: int = 0
    """How many attempts that intervention has had."""
    spectrum: Spectrum = field(default_factory=Spectrum)
    follow_up: FollowUp | None = None
    """Set where the prompt continues a conversation."""
    screens: bool = False
    """A search will screen any alternatives in the reply."""
    read_only: bool = False
    """The agent is to read the files and answer, and change none."""
    recalled: Recalled = field(default_factory=Recalled)
    """What the project's earlier fixes say about it."""

    @property
    def words(self) -> str:
        """The task, with what is recalled and the advice after it."""
        parts = (part.strip() for part in (self.task, self.recalled.text, self.retry.advice))
        return "\n\n".join(filter(None, parts))


@dataclass(frozen=True)
class Prompt:
    request: Request
    focus: Focus | None = None
    splice: Callable[[str, Path], None] | None = None
    """Puts the reply into the folder's files, where the prompt asked for less than an edit."""
    alternatives: Callable[[str], list[Hunk]] | None = None
    """Reads a reply that holds several edits to choose from, the likeliest first."""


class Strategy(Protocol):
    """How to ask one kind of agent, and what to expect of its answers."""

    @property
    def explores(self) -> bool:
        """The agent finds the fault and edits the files itself."""

    @property
    def small(self) -> bool:
        """The agent can write a few lines of code, but cannot plan or diagnose."""

    @property
    def builds_on_ties(self) -> bool:
        """Edits that did not raise the score are kept, since a check may not see half a fix."""

    def prompt(self, brief: Brief) -> Prompt:
        """The request for an attempt, within the agent's context window, or `TaskTooLong`."""

    def is_stuck(self, idle: int, attempts: int, gained: bool, plateau: int) -> bool:
        """Whether `idle` attempts without progress, of so many, call for an intervention."""

    def repeats_itself(self, reply: str, parent: int) -> bool:
        """Whether a reply with no edit in it means that the agent stands by the files it had."""

    def without_edit(self, problem: str) -> str:
        """What to tell the agent of a reply with no edit, given the reader's own complaint."""
