"""The per-test results that the output of every test runner is turned into."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Protocol

from selfmend.core.check import Location, TestOutcome

# A verdict keeps only ids and outcomes, so the ids say what else a later comparison must know.
LOADING = " (loading)"
"""Ends the id that stands for the unknown tests of a file, package or runner that did not load."""
NOT_RUN = " (not run)"
"""Ends the id of a test that was found but never reached."""
PATCHED = " (patched)"
"""Ends the id that stands for a function of the runner that the code under test replaced."""

SELECTING = ("pytest", "unittest", "jest", "vitest", "mocha", "node", "go", "cargo")
MAX_REPORT_BYTES = 64 * 2**20
MAX_COUNTED = 20_000


@dataclass(frozen=True)
class CaseResult:
    """The result of one test."""

    id: str
    outcome: TestOutcome
    message: str = ""
    trace: tuple[Location, ...] = ()
    suspect: bool = False
    """A skip that the code under test caused. It stands only if the baseline had it too."""
    reason: str = ""
    """Why it was skipped, where the runner says."""


@dataclass(frozen=True)
class CallCounts:
    """What the tests called, by the place where each function starts. Empty unless asked for."""

    failing: dict[str, set[Location]] = field(default_factory=dict)
    """By test."""
    passing: Counter[Location] = field(default_factory=Counter)
    calls: dict[Location, tuple[str, str]] = field(default_factory=dict)
    """Its first call in a failing test, with the arguments, and what that returned."""


@dataclass(frozen=True)
class RunnerReport:
    """The results of one session of one test runner."""

    runner: str
    cases: tuple[CaseResult, ...]
    finished: bool = True
    empty: tuple[str, ...] = ()
    """Files that loaded and have no tests, and groups that ran but start no test's id."""
    failures: tuple[CaseResult, ...] | None = None
    """Set where the runner only counted its tests, so that `cases` have numbers for names."""
    reach: CallCounts = field(default_factory=CallCounts)
    failed: bool = field(default=False, compare=False)
    """The runner itself called the session a failure, which it may be with no failed test."""


class LogReader(Protocol):
    """Finds one runner's results in a command's output."""

    @property
    def held(self) -> int:
        """About how many tests and sessions it keeps in memory."""

    def feed(self, line: str) -> bool:
        """Take the next line. True keeps it from the other readers."""

    def reports(self) -> list[RunnerReport]: ...


def numbered(cases: Iterable[CaseResult]) -> tuple[CaseResult, ...]:
    """The cases, with a number on each id that repeats an earlier one."""
    seen: Counter[str] = Counter()
    result = []
    for case in cases:
        seen[case.id] += 1
        repeated = seen[case.id] > 1 and not case.id.endswith(LOADING)
        result.append(replace(case, id=f"{case.id} #{seen[case.id]}") if repeated else case)
    return tuple(result)


def can_select(reports: Iterable[RunnerReport]) -> bool:
    """Whether the runners of these reports can all be made to run single tests."""
    named = (report for report in reports if report.runner)  # An xdist worker's has no name.
    return all(report.runner in SELECTING and report.failures is None for report in named)


def size_of(reports: Iterable[RunnerReport]) -> int:
    return sum(1 + len(report.cases) + len(report.failures or ()) for report in reports)


def counted(
    scope: str, passed: int, failed: int, skipped: int, most: int = MAX_COUNTED
) -> list[CaseResult]:
    """Numbered results for tests that were only counted. Skips are numbered separately."""
    failed, skipped = min(failed, most), min(skipped, most)
    passed = min(passed, most - failed)
    outcomes: list[TestOutcome] = ["passed"]
    outcomes = outcomes * passed + ["failed"] * failed
    ran = [CaseResult(f"{scope}::test_{n}", outcome) for n, outcome in enumerate(outcomes, 1)]
    return ran + [CaseResult(f"{scope}::skip_{n}", "skipped") for n in range(1, skipped + 1)]


class FirstLines:
    """The first lines of a text that may be endless."""

    MAX_LINES = 60

    def __init__(self) -> None:
        self.lines: list[str] = []

    def add(self, line: str) -> None:
        if len(self.lines) < self.MAX_LINES:
            self.lines.append(line[:500])

    def __str__(self) -> str:
        return "\n".join(self.lines).strip("\n")
