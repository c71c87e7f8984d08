"""Runs only some of a command's tests, for a verdict whose score compares with a whole run's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from selfmend.checks.command import execute, verdict_on
from selfmend.checks.reports.report import LOADING, NOT_RUN, PATCHED, CaseResult, RunnerReport
from selfmend.core.check import Candidate, CheckTraits, TestOutcome, Verdict
from selfmend.core.text import plural

PARTIAL = "Only {} that had been failing ran. The others count as before, but may have been broken."


@dataclass(frozen=True)
class SelectedTests:
    """A check that never passes, since only the whole command can."""

    command: str
    tests: frozenset[str]
    known: Mapping[str, TestOutcome]
    """The outcomes of a whole run, which stand in for the tests that are left out."""
    traits = CheckTraits()

    @property
    def label(self) -> str:
        return self.command

    async def evaluate(self, candidate: Candidate) -> Verdict:
        """The verdict has no `tests` if the runner did not report those that were asked for."""
        assert candidate.baseline is not None
        run = await execute(self.command, candidate.workdir, candidate.timeout, only=self.tests)
        reports = [
            replace(report, cases=tuple(filter(self._is_selected, report.cases)))
            for report in run.reports
        ]
        reported = {case.id.removesuffix(NOT_RUN) for report in reports for case in report.cases}
        if not reported or (reported != self.tests and run.timed_out_after is None):
            return Verdict(0.0, partial=True)
        others = (CaseResult(*known) for known in self.known.items() if known[0] not in self.tests)
        verdict = await verdict_on(
            replace(run, reports=[*reports, RunnerReport("", tuple(others))]),
            replace(candidate.baseline, tests=self.known),
        )
        note = PARTIAL.format(plural(len(self.tests), "test"))
        return replace(
            verdict,
            feedback=f"{note}\n{verdict.feedback}",
            passed=False,
            tests={test: got for test, got in verdict.tests.items() if test in self.tests},
            notes=(note,),
            partial=True,
            suite_seconds=run.seconds,
        )

    def _is_selected(self, case: CaseResult) -> bool:
        return case.id.removesuffix(NOT_RUN) in self.tests


def failing_tests(verdict: Verdict) -> frozenset[str]:
    """The tests to run first. None, where a failure is not that of a single test."""
    failed = verdict.tests_that("failed")
    if any(test.endswith((LOADING, PATCHED)) for test in failed):
        return frozenset()
    return frozenset(test for test in failed if not test.endswith(NOT_RUN))


def neighbours_first(tests: Iterable[str], failing: Iterable[str]) -> list[str]:
    """The tests, led by those that share a file with a failing one."""
    files = {test.partition("::")[0] for test in failing}
    return sorted(tests, key=lambda test: test.partition("::")[0] not in files)
