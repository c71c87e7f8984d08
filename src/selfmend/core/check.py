"""The Protocol for anything that can judge a candidate, and what it is given and returns."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, Protocol, SupportsFloat, runtime_checkable

from pydantic import AliasChoices, Field

from selfmend.core.backend import AgentSpec, Reply, Request
from selfmend.core.errors import UsageError
from selfmend.core.measurements import Measurement, Proof
from selfmend.core.text import plural
from selfmend.core.waivers import Waivers

TestOutcome = Literal["passed", "failed", "skipped"]
SKIPPED = "Skipped: "
"""Begins the note that counts a verdict's skipped tests."""
_FAULTS = Field(validation_alias=AliasChoices("faults", "findings"))
"""0.1.0 stored a verdict's faults under the second name."""


@dataclass(frozen=True)
class Location:
    path: str
    """Relative to the project, with forward slashes."""
    line: int


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong: usually a failed test or a diagnostic."""

    subject: str
    """The test's id, the diagnostic's file, or else the check's command."""
    message: str
    """A few lines: with what input, got what, expected what."""
    trace: tuple[Location, ...] = ()
    """The project's own frames, outermost first."""

    @property
    def is_diagnostic(self) -> bool:
        return [place.path for place in self.trace] == [self.subject]


@dataclass(frozen=True)
class FlaggedFile:
    """A file that has diagnostics, with enough of it to tell later whether they were mended."""

    size: int
    layouts: tuple[str, ...]
    lines: tuple[int, ...]
    """A checksum of each flagged line."""


@dataclass(frozen=True)
class DiagnosticCount:
    """What a linter, type checker or compiler has left to say."""

    errors: int
    warnings: int
    step: int
    """How many steps of `a && b && c` passed."""
    files: Mapping[str, FlaggedFile]
    erased: tuple[str, ...] = ()
    """The files that the baseline flagged, and that are now gone or empty."""
    partial: bool = False
    """Something, such as a syntax error, hides other diagnostics."""
    credit: float = 0.0
    """From 0 to below 1: how near the command is to passing."""

    @property
    def total(self) -> int:
        return self.errors + self.warnings

    def __str__(self) -> str:
        counts = {"error": self.errors, "warning": self.warnings}
        return " and ".join(plural(n, noun) for noun, n in counts.items() if n) or "no errors"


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
    faults: Annotated[tuple[Fault, ...], _FAULTS] = field(default=(), kw_only=True, repr=False)
    notes: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    """What the summary must say about how far this verdict can be trusted."""
    diagnostics: DiagnosticCount | None = field(default=None, kw_only=True, repr=False)
    parts: tuple["Verdict", ...] = field(default=(), kw_only=True, repr=False)
    """For a list of checks, each member's own verdict."""
    partial: bool = field(default=False, kw_only=True, repr=False)
    """Only the `tests` ran. The score counts the others as they were, but they may be broken."""
    suite_seconds: float = field(default=0.0, kw_only=True, repr=False, compare=False)
    """How long the command took, if its runners can also be made to run single tests."""
    waived: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    """Tests that ran but are not in `tests`: tolerated failures, and flaky tests."""
    measurement: Measurement | None = field(default=None, kw_only=True, repr=False)
    """What a metric found."""

    def tests_that(self, outcome: TestOutcome) -> list[str]:
        return [test for test, got in self.tests.items() if got == outcome]

    @property
    def diagnostic_counts(self) -> list[DiagnosticCount]:
        """Its own, or those of its parts."""
        return [part.diagnostics for part in self.parts or (self,) if part.diagnostics]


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
        merge_stderr: bool = True,
    ) -> Completed:
        """Run a shell command. By default, standard error is merged into `stdout` and `on_line`."""


class CopyMaker(Protocol):
    def __call__(
        self, snapshot: str, *, fresh: bool = False
    ) -> AbstractAsyncContextManager[Workdir]:
        """A copy of any snapshot. Nothing has ever run in a `fresh` one."""


@dataclass(frozen=True)
class Rival:
    """The files that a candidate must beat on a metric."""

    snapshot: str
    name: str
    proof: Proof | None = None
    """Set for the final test."""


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
    waivers: Mapping[str, Waivers] = field(default_factory=dict)
    """By command, the tests that may fail or vanish."""
    snapshot: str = ""
    copy_of: CopyMaker | None = None
    rival: Rival | None = None
    """With the last two, what a metric needs to compare two versions."""


@dataclass(frozen=True)
class CheckTraits:
    """What the loop must know about a check. One with none of these is code of the caller's."""

    command: str | None = None
    """The shell command that it runs. That is protected, and is run again to confirm a pass."""
    agent: AgentSpec | None = None
    """The model whose opinion it is. It is asked only once all other checks pass."""
    metric: str | None = None
    """The shell command whose number it compares. No other check runs meanwhile."""
    stored: Mapping[str, object] | None = None
    """The JSON from which it can be made again, on a worker or after a resume."""
    hidden: bool = False
    """It runs only once all other checks pass, and gives no partial credit."""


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
