"""Reads the totals that pytest and unittest print, for a command that loses the probe (tox does).

Where the probe did report, these readers still keep a failed test's output from the others.
"""

import re
from collections import Counter

from selfmend.checks.reports.report import LOADING, CaseResult, FirstLines, RunnerReport, counted

_PYTEST_FAILURES = re.compile(r"=+ (?:FAILURES|ERRORS|PASSES) =+$")
_PYTEST_HEADER = re.compile(r"_+ (.*[^_ ].*) _+$")
_PYTEST_DETAIL = re.compile(r"[E>] |\S+:\d+:")
_PYTEST_TOTALS = re.compile(
    r"(?:=+ )?((?:\d{1,6} (?:subtests )?(?:passed|failed|skipped|deselected|xfailed|xpassed|rerun"
    r"|warnings?|errors?)(?:, )?)+|no tests ran) in \d+\.\d+s"
)
_UNITTEST_HEADER = re.compile(r"(?:FAIL|ERROR): (\w+ \([\w.]+\).*)")
_UNITTEST_RAN = re.compile(r"Ran (\d{1,6}) tests? in \d+\.\d+s$")
_UNITTEST_TOTALS = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$")


class _Totals:
    runner: str

    def __init__(self) -> None:
        self.counts: Counter[str] | None = None
        self.failures: dict[str, FirstLines] = {}
        self.current: FirstLines | None = None

    @property
    def held(self) -> int:
        return len(self.failures)

    def _count(self, **counts: int) -> None:
        self.counts = self.counts or Counter()
        self.counts.update(counts)
        self.current = None

    def reports(self) -> list[RunnerReport]:
        if self.counts is None:
            return []
        counts = self.counts
        cases = counted(self.runner, counts["passed"], counts["failed"], counts["skipped"])
        if counts["errors"]:
            cases.append(CaseResult(self.runner + LOADING, "failed"))
        failures = (CaseResult(name, "failed", str(text)) for name, text in self.failures.items())
        return [RunnerReport(self.runner, tuple(cases), failures=tuple(failures))]


class PytestTotals(_Totals):
    runner = "pytest"

    def feed(self, line: str) -> bool:
        if totals := _PYTEST_TOTALS.match(line):
            said = Counter({word: int(n) for n, word in re.findall(r"(\d+) (\w+)", totals[1])})
            self._count(
                passed=said["passed"] + said["xpassed"],
                failed=said["failed"],
                skipped=said["skipped"] + said["xfailed"],
                errors=said["error"] + said["errors"],
            )
        elif _PYTEST_FAILURES.match(line):
            self.current = FirstLines()
        elif self.current is None:
            return False
        elif line.startswith("=") and " short test summary info " in line:
            self.current = None
        elif line.endswith("_") and (header := _PYTEST_HEADER.match(line[:300])):
            self.current = self.failures.setdefault(header[1], FirstLines())
        elif _PYTEST_DETAIL.match(line):
            self.current.add(line)
        return True


class UnittestTotals(_Totals):
    runner = "unittest"
    ran: int | None = None

    def feed(self, line: str) -> bool:
        if ran := _UNITTEST_RAN.match(line):
            self.ran, self.current = int(ran[1]), None
        elif self.ran is not None and (totals := _UNITTEST_TOTALS.match(line)):
            pairs = re.findall(r"(?:^|, )([a-z ]+)=(\d{1,6})", totals[1] or "")
            said = Counter({words: int(n) for words, n in pairs})
            skipped = min(said["skipped"] + said["expected failures"], self.ran)
            failed = said["failures"] + said["errors"] + said["unexpected successes"]
            failed = min(failed, self.ran - skipped)  # Each subtest adds a failure but no test.
            self._count(passed=self.ran - skipped - failed, failed=failed, skipped=skipped)
            self.ran = None
        elif header := _UNITTEST_HEADER.match(line):
            self.current = self.failures.setdefault(header[1], FirstLines())
        elif self.current is None:
            return False
        elif line.strip("-="):
            self.current.add(line)
        return True
