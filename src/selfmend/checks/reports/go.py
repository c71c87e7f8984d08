"""Reads the output of `go test`, which GOFLAGS makes verbose, with or without `-json`."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field

from selfmend.checks.reports.report import LOADING, CaseResult, FirstLines, RunnerReport, size_of
from selfmend.checks.reports.scrubber import plain
from selfmend.core.check import TestOutcome

_TURN = re.compile(r"=== (?:RUN|CONT|NAME|PAUSE) +(\S+)$")
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t(\S+)[\t ](.*)")
_COMPILER = re.compile(r"\S+\.go:\d+:\d+: ")
_LOG_PLACE = re.compile(r"(?m)^\S+\.go:\d+:")
_FRAME = re.compile(r"\t(\S+\.go:\d+)")
_OUTCOMES: dict[str, TestOutcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


@dataclass
class _Package:
    """The results of one package so far. Its name is printed only after its tests."""

    outcomes: dict[str, TestOutcome | None] = field(default_factory=dict)
    output: dict[str, FirstLines] = field(default_factory=lambda: defaultdict(FirstLines))
    current: str = ""
    in_stack: bool = False

    def feed(self, line: str) -> None:
        if turn := _TURN.search(line):
            self.current = turn[1]
            self.outcomes.setdefault(turn[1], None)
        elif result := _RESULT.search(line):
            self.outcomes[result[2]] = _OUTCOMES[result[1]]
            self.current = result[2] if result[1] == "FAIL" else self.current
        elif line.startswith("goroutine "):
            self.in_stack = True
        elif not self.in_stack:
            if line not in ("", "FAIL", "PASS") and not line.startswith("exit status"):
                self.output[self.current].add(line.strip())
        elif (frame := _FRAME.match(line)) and not re.search("/src/(testing|runtime)/", line):
            self.output[self.current].add(f"  at {frame[1]}")

    def cases(self, package: str) -> list[CaseResult]:
        """A test with subtests counts only where it failed by itself."""
        failed = {name for name, outcome in self.outcomes.items() if outcome in ("failed", None)}
        groups = {name.rpartition("/")[0] for name in self.outcomes}
        explained = {name.rpartition("/")[0] for name in failed}
        return [
            self._case(f"{package}::{name}", outcome, str(self.output.get(name, "")))
            for name, outcome in self.outcomes.items()
            if name not in groups or (name in failed and name not in explained)
        ]

    def _case(self, test: str, outcome: TestOutcome | None, said: str) -> CaseResult:
        if outcome is None:
            return CaseResult(test, "failed", f"The run ended in the middle of this test.\n{said}")
        if outcome == "skipped":  # What `t.Skip` logged is the last thing that such a test says.
            return CaseResult(test, outcome, reason=_LOG_PLACE.split(said)[-1].strip())
        return CaseResult(test, outcome, said if outcome == "failed" else "")


class GoReader:
    def __init__(self) -> None:
        self.done: list[RunnerReport] = []
        self.open: dict[str, _Package] = defaultdict(_Package)
        self.compiler = FirstLines()

    @property
    def held(self) -> int:
        return size_of(self.done) + sum(1 + len(one.outcomes) for one in self.open.values())

    def feed(self, line: str) -> bool:
        stream, line = _unwrap(line)
        package = self.open[stream]
        if end := _PACKAGE.match(line):
            self._close(self.open.pop(stream), end[2], failed=end[1] == "FAIL")
            return True
        if _COMPILER.match(line):
            self.compiler.add(line)
        if line.startswith("panic: ") or package.outcomes or package.output or _TURN.search(line):
            package.feed(line)
        return bool(package.outcomes)

    def _close(self, package: _Package, name: str, *, failed: bool) -> None:
        cases = package.cases(name)
        if failed and not cases:
            message = str(package.output[""]) or str(self.compiler)
            cases = [CaseResult(name + LOADING, "failed", message)]
        self.done.append(RunnerReport("go", tuple(cases), failed=failed))

    def reports(self) -> list[RunnerReport]:
        cut_off = (package.cases(name or "go") for name, package in self.open.items())
        return self.done + [_unfinished(cases) for cases in cut_off if cases]


def _unfinished(cases: list[CaseResult]) -> RunnerReport:
    """Tests whose package was never named cannot have their usual ids."""
    stuck = [f"{case.id}: {case.message}" for case in cases if case.outcome == "failed"]
    return RunnerReport("go", (CaseResult("go" + LOADING, "failed", "\n".join(stuck)),), False)


def _unwrap(line: str) -> tuple[str, str]:
    """The package and the text of a line of `go test -json`, whose packages are interleaved."""
    if line.startswith(('{"Time":', '{"ImportPath":')):
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            return "", line
        return plain(str(event.get("Package", ""))), plain(str(event.get("Output", ""))).rstrip()
    return "", line
