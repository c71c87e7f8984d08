"""A task for an agent, and the Protocols for carrying it out and for delivering its result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from pydantic import TypeAdapter

from selfmend.core.backend import AgentSpec, Permissions
from selfmend.core.check import Check
from selfmend.core.ending import Ending
from selfmend.core.settings import JobOptions


@dataclass(frozen=True)
class Job:
    """One task for an agent."""

    node: str
    task: str
    check: Check | None = None
    options: JobOptions = field(default_factory=JobOptions)
    agents: tuple[AgentSpec, ...] = ()
    """Its own ladder. Without one, it has the run's."""
    revision: str = ""
    """Under the same revision a job carries on where it stopped; under another it starts over."""
    files: bool = True
    """It works on the project. Otherwise it is text in, text out."""
    start: str = ""
    """For text: a solution to improve on. It is the first attempt, and costs no call."""
    must_fail_first: bool = False
    """A check that passes from the start ends it, since no attempt could prove anything."""
    retries_conflict: bool = True
    """If its result conflicts with later changes, it is done once more on the files as they are."""
    followed: bool = True
    """Later jobs build on its result, even if that is not applied."""
    keeps: tuple[str, ...] = ()
    """Other commands, in which whatever passes before its edit must pass after it."""
    unchecked: bool = False
    """Its author knows that its check may pass from the start, and wants the edit applied."""
    read_only: bool = False
    """Only its reply counts. Whatever it does to the files is dropped."""
    failed_before: bool = False
    """Its check failed before the larger task that it completes, so a pass proves that task."""
    mends: bool = False
    """It had finished, and is sent back to make a check pass again. If that passes, it is done."""
    shares_holdout: bool = False
    """Other jobs have yet to finish, and the holdout may have tests for them."""
    folder: str = ""
    """Where the agent and the check start, relative to the project."""
    system: str = ""
    output: TypeAdapter[Any] | None = None
    """What the reply must validate as."""
    permissions: Permissions = Permissions()
    answers: tuple[str, ...] = ()
    """What a person has said, oldest first, each time that the job ended as `human_needed`."""
    others: Mapping[str, str] = field(default_factory=dict)
    """The text of each unfinished task of the plan that could go before this one, by path."""
    intercepted: bool = False
    """Its calls pass through the plan's own code: middleware, stop conditions or watchers."""

    @property
    def statement(self) -> str:
        """The task with all that the user has added to it. Every prompt holds this whole."""
        added = (f"The user adds: {answer}" for answer in self.answers)
        return "\n\n".join(filter(None, [self.task, *added]))


@dataclass(frozen=True)
class JobResult:
    ending: Ending
    output: Any = None
    """The chosen attempt's reply, as JSON where the job has an output type."""
    waits_for: str | None = None
    """One of the job's `others`. Once that has finished, the job is to be executed again."""
    doubts: tuple[str, ...] = ()
    """Why a pass must wait for the user's decision."""


class Executor(Protocol):
    async def execute(self, job: Job) -> JobResult:
        """Attempt the job until it ends, and apply a verified result to the project.

        It may be cancelled or killed anywhere and called again. It raises `Halt` to end the run.
        """


@dataclass(frozen=True)
class Edit:
    """A round's best attempt, as a change to the project."""

    node: str
    round: int
    project: str
    origin: str
    snapshot: str
    """The change is from `origin` to this. `project` is `origin` with the holdout's files."""
    commands: tuple[str, ...]
    """The checks that it passed."""


class Delivery(Protocol):
    async def deliver(self, edit: Edit, *, siblings_from: int | None = None) -> Sequence[str]:
        """Put the edit into the user's hands, and return the paths that changed. Safe to repeat.

        The edit has seen the run's first `siblings_from` writes. If it does not fit what has
        changed since, this raises `ConflictError` or `MergeFailsCheckError` and changes nothing.
        """
