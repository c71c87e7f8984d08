"""Reads the output of `cargo test`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from selfmend.checks.reports.report import (
    LOADING,
    MAX_COUNTED,
    CaseResult,
    FirstLines,
    RunnerReport,
    counted,
    numbered,
    size_of,
)
from selfmend.core.check import TestOutcome

_TARGET = re.compile(
    r" +(?:Running (?:unittests )?(\S+) \(.*?([\w-]+)-[0-9a-f]{16}\S*\)|Doc-tests (\S+))$"
)
_START = re.compile(r"running \d+ tests?$")
_TEST = re.compile(r"test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\.(?: (.*))?$")
_SLOW = re.compile(r"test (.+) has been running for over \d+ seconds$")
_OUTPUT = re.compile(r"---- (.+) stdout ----$")
_END = re.compile(r"test result: \w+\. (\d{1,6}) passed; (\d{1,6}) failed; (\d{1,6}) ignored")
_LINE_NUMBER = re.compile(r" \(line \d+\)")
_BUILDING = re.compile(r" +(Checking|Compiling) \S+ v\d")
_SUBCOMMAND = re.compile(r"\bcargo(?: [+-]\S+)* (\w+)")
_WITHOUT_TESTS = frozenset({"b", "build", "c", "check", "clippy", "doc", "fmt", "r", "run"})
_NOT_BUILT = "cargo" + LOADING


def of_tests(reports: Sequence[RunnerReport], command: str) -> list[RunnerReport]:
    """If the command only builds, a compiler's error keeps no test from loading."""
    used = set(_SUBCOMMAND.findall(command))
    only_builds = used and used <= _WITHOUT_TESTS
    return [one for one in reports if not (only_builds and _is_failed_build(one))]


def _is_failed_build(report: RunnerReport) -> bool:
    return [case.id for case in report.cases] == [_NOT_BUILT]


@dataclass
class _Binary:
    """One program of tests. Results are believed only once it has printed its totals."""

    scope: str
    said: dict[str, str] = field(default_factory=dict)
    output: dict[str, FirstLines] = field(default_factory=dict)
    listed_as_failed: set[str] = field(default_factory=set)

    def outcome(self, name: str, finished: bool) -> TestOutcome:
        said = self.said[name]
        if said.startswith("ignored"):
            return "skipped"
        if said == "FAILED" or name in self.listed_as_failed:
            return "failed"
        return "passed" if finished or said == "ok" else "failed"

    def case(self, name: str, outcome: TestOutcome) -> CaseResult:
        message = str(self.output.get(name, "")) if outcome == "failed" else ""
        reason = self.said[name].partition(", ")[2] if outcome == "skipped" else ""
        return CaseResult(
            f"{self.scope}::{_LINE_NUMBER.sub('', name)}", outcome, message, reason=reason
        )

    def report(self, totals: list[int] | None, most: int) -> RunnerReport:
        if totals and sum(totals) and not self.said:  # `cargo test --quiet` prints dots.
            failures = tuple(self.case(name, "failed") for name in self.output)
            passed, failed, skipped = totals
            stand_ins = counted(self.scope, passed, failed, skipped, most)
            return RunnerReport("cargo", tuple(stand_ins), failures=failures)
        # Tests finish in any order, and doctests that share a name are numbered by this one.
        names = sorted(self.said, key=lambda name: (len(name), name))
        cases = numbered(self.case(name, self.outcome(name, totals is not None)) for name in names)
        return RunnerReport(
            "cargo", tuple(sorted(cases, key=lambda case: case.id)), totals is not None
        )


class CargoReader:
    def __init__(self) -> None:
        self.done: list[RunnerReport] = []
        self.scope = ""
        self.binary: _Binary | None = None
        self.output: FirstLines | None = None
        self.errors = FirstLines()
        self.in_error = self.in_failures = False
        self.is_checking = False
        """`cargo check` and `clippy` say so, even when a script runs them. They run no test."""
        self.room = MAX_COUNTED
        """How many more unnamed tests may be counted, over all the binaries."""

    @property
    def held(self) -> int:
        binary = self.binary or _Binary("")
        begun = max(len(binary.said), len(binary.output), len(binary.listed_as_failed))
        return size_of(self.done) + begun

    def feed(self, line: str) -> bool:
        if target := _TARGET.match(line):
            self._close(None)
            self.scope = f"{target[2]} ({target[1]})" if target[1] else f"{target[3]} (doctests)"
        elif _START.match(line) and not self.in_failures:
            self._close(None)
            self.binary = _Binary(self.scope or f"binary_{len(self.done) + 1}")
        elif self.binary:
            self._feed_binary(self.binary, line)
            return True
        else:
            self._feed_compiler(line)
        return False

    def _feed_compiler(self, line: str) -> None:
        if building := _BUILDING.match(line):
            self.is_checking = building[1] == "Checking"
        elif line.startswith("error: could not compile"):
            case = CaseResult(_NOT_BUILT, "failed", str(self.errors))
            self.done += [] if self.is_checking else [RunnerReport("cargo", (case,))]
        elif line[:1].isalpha() and not line.startswith(("help", "note")):
            self.in_error = line.startswith("error")
        if self.in_error:
            self.errors.add(line)

    def _feed_binary(self, binary: _Binary, line: str) -> None:
        if end := _END.match(line):
            self._close([int(count) for count in end.groups()])
        elif header := _OUTPUT.match(line):
            self.output = binary.output.setdefault(header[1], FirstLines())
        elif line in ("failures:", "successes:"):
            self.in_failures, self.output = line == "failures:", None
        elif self.output is not None:
            if line and not line.startswith("note: run with `RUST_BACKTRACE"):
                self.output.add(line)
        elif self.in_failures:
            binary.listed_as_failed.add(line.strip())
        elif test := _TEST.match(line):
            binary.said[test[1]] = test[2] or ""
            binary.output.pop(test[1], None)
        elif slow := _SLOW.match(line):
            binary.said[slow[1]] = ""
            binary.output.setdefault(slow[1], FirstLines()).add("Hangs: it never finished.")

    def _close(self, totals: list[int] | None) -> None:
        if self.binary:
            self.done.append(report := self.binary.report(totals, self.room))
            if report.failures is not None:
                self.room = max(1, self.room - len(report.cases))
        self.binary, self.output, self.in_failures = None, None, False

    def reports(self) -> list[RunnerReport]:
        self._close(None)
        return self.done
