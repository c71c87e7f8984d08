"""The Protocol for anything that can judge a candidate, and what it is given and returns."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, SupportsFloat, runtime_checkable

from selfmend.core.backend import AgentSpec, Reply, Request
from selfmend.core.errors import UsageError

TestOutcome = Literal["passed", "failed", "skipped"]
SKIPPED = "Skipped: "
"""Begins the note that counts a verdict's skipped tests."""


@dataclass(frozen=True)
class Location:
    path: str
    """Relative to the project, with forward slashes."""
    line: int


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong: usually a failed test."""

    subject: str
    """The test's id, or the check's command where there are no tests."""
    message: str
    """A few lines: with what input, got what, expected what."""
    trace: tuple[Location, ...] = ()
    """The project's own frames, outermost first."""


@dataclass(frozen=True)
class Verdict:
    """A check's judgement of one candidate.

    A scoring function sets the first three fields. Its check decides `passed`.
    """

    score: float
    feedback: str = ""
    breakdown: Mapping[str, float] = field(default_factory=dict)
    passed: bool = field(default=False, kw_only=True)
    tests: Mapping[str, TestOutcome] = field(default_factory=dict, kw_only=True, repr=False)
    findings: tuple[Finding, ...] = field(default=(), kw_only=True, repr=False)
    notes: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    """What the summary must say about how far this verdict can be trusted."""
    parts: tuple["Verdict", ...] = field(default=(), kw_only=True, repr=False)
    """For a list of checks, each member's own verdict."""
    partial: bool = field(default=False, kw_only=True, repr=False)
    """Only the `tests` ran. The score counts the others as they were, but they may be broken."""
    suite_seconds: float = field(default=0.0, kw_only=True, repr=False, compare=False)
    """How long the command took, if its runners can also be made to run single tests."""


@dataclass(frozen=True)
class Completed:
    """A finished process. Long output keeps its start and its end."""

    exit_code: int
    stdout: str
    stderr: str
    seconds: float
    timed_out: bool = False


class Workdir(Protocol):
    """A folder that holds a candidate, and the way to run commands on it."""

    @property
    def path(self) -> Path: ...

    @property
    def scratch(self) -> Path:
        """A folder outside the candidate that commands can write, under this same path."""

    @property
    def roots(self) -> Sequence[Path]:
        """Every absolute path by which a command's output may name this folder."""

    @property
    def env(self) -> Mapping[str, str]:
        """The environment that commands get, before `run` adds to it."""

    async def run(
        self,
        command: str,
        *,
        timeout: float,
        env: Mapping[str, str] | None = None,
        on_line: Callable[[str], None] | None = None,
    ) -> Completed:
        """Run a shell command. Its standard error is merged into `stdout` and `on_line`."""


@dataclass(frozen=True)
class Candidate:
    """Everything that a check is given."""

    task: str
    solution: str
    """The reply, or the diff where the task has files. Empty for the baseline."""
    workdir: Workdir
    """For a task without files, an empty folder but for the reply in `solution.txt`."""
    baseline: Verdict | None
    """This check's verdict before the first attempt; `None` while that is being taken."""
    timeout: float
    ask: Callable[[AgentSpec, Request], Awaitable[Reply]]
    """Calls an agent on the run's budget."""


@dataclass(frozen=True)
class CheckTraits:
    """What the loop must know about a check. One with none of these is code of the caller's."""

    command: str | None = None
    """The shell command that it runs. That is protected, and is run again to confirm a pass."""
    agent: AgentSpec | None = None
    """The model whose opinion it is. It is asked only once all other checks pass."""
    stored: Mapping[str, object] | None = None
    """The JSON from which it can be made again, on a worker or after a resume."""


@runtime_checkable
class Check(Protocol):
    @property
    def label(self) -> str:
        """How the check is named to people and agents."""

    @property
    def traits(self) -> CheckTraits: ...

    async def evaluate(self, candidate: Candidate) -> Verdict:
        """Judge the candidate, or raise `CheckError`."""


def as_score(value: object) -> float | None:
    """The value as a float from 0 to 1, or `None` if it is anything else."""
    try:
        number = float(value) if isinstance(value, SupportsFloat) else None
    except (TypeError, ValueError, OverflowError):
        return None
    return number if number is not None and 0 <= number <= 1 else None


def require_threshold(threshold: object) -> None:
    if not as_score(threshold):
        raise UsageError(f"threshold must be above 0 and at most 1, not {threshold!r}.")
