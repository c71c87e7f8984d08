"""Compares a run's tests with the baseline's: a test that is now missing or skipped has failed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from selfmend.checks.reports.report import LOADING, NOT_RUN, PATCHED, CaseResult, RunnerReport
from selfmend.core.check import TestOutcome

MISSING = "Ran before the change, but was not reported now. Every test must still run."
NEVER_REACHED = "Did not run, because the run stopped early."
NEWLY_SKIPPED = "Is now skipped or expected to fail. It must run and pass."
NOTHING_LOADED = "Could not be loaded before the change, and none of its tests has passed now."
SHARED_MESSAGES = (MISSING, NEVER_REACHED, NEWLY_SKIPPED)

MAX_SCOPE = 500

_SEVERITY = {"skipped": 0, "passed": 1, "failed": 2}
_VARYING = re.compile(
    r"\[.*|0x[0-9a-f…]+|(?<!\w)[0-9a-f.-]{0,40}\d[0-9a-f.-]*|\d{4,}", re.DOTALL | re.IGNORECASE
)


def compare(
    reports: Sequence[RunnerReport], baseline: Mapping[str, TestOutcome] | None
) -> list[CaseResult]:
    """Every test's result. A test of the baseline that is now missing or skipped has failed."""
    cases = _merged(reports)
    if baseline is None:
        return [
            replace(case, message=NEVER_REACHED) if case.id.endswith(NOT_RUN) else case
            for case in cases.values()
        ]
    for name in [name for name in cases if name.endswith(NOT_RUN)]:
        del cases[name]
        test = name.removesuffix(NOT_RUN)
        cases[test] = CaseResult(test, "failed", NEVER_REACHED)
    for name, case in cases.items():
        before = baseline.get(name)
        if case.outcome == "skipped" and before != "skipped" and (before or case.suspect):
            cases[name] = replace(case, outcome="failed", message=case.message or NEWLY_SKIPPED)
    scopes = _scopes_that_ran(reports)
    unloaded = [
        CaseResult(name, "failed", NOTHING_LOADED)
        for name, outcome in baseline.items()
        if name.endswith(LOADING) and outcome == "failed"
        if name not in cases and name.removesuffix(LOADING) not in scopes
    ]
    return [*cases.values(), *unloaded, *_missing(cases, baseline, scopes)]


def _merged(reports: Sequence[RunnerReport]) -> dict[str, CaseResult]:
    """A test that ran in several sessions has its worst result."""
    cases: dict[str, CaseResult] = {}
    for case in (case for report in reports for case in report.cases):
        if case.id not in cases or _SEVERITY[case.outcome] > _SEVERITY[cases[case.id].outcome]:
            cases[case.id] = case
    return cases


def _scopes_that_ran(reports: Sequence[RunnerReport]) -> set[str]:
    """Each runner, package, file and group in which a test ran, or that has none to run."""
    scopes = {scope for report in reports for scope in report.empty}
    for report in reports:
        for case in report.cases:
            if case.outcome != "skipped":
                ends = re.finditer(r"::|[/.$]", case.id[:MAX_SCOPE])
                scopes.update([report.runner], (case.id[: end.start()] for end in ends))
    return scopes


def _missing(
    cases: Mapping[str, CaseResult], baseline: Mapping[str, TestOutcome], scopes: set[str]
) -> Iterator[CaseResult]:
    """The baseline's unreported tests, but for those whose id changed only in its parameters."""
    expected = {
        name.removesuffix(NOT_RUN): outcome == "skipped" or name.endswith(NOT_RUN)
        for name, outcome in baseline.items()
        if not name.endswith((LOADING, PATCHED))
    }
    renamed: dict[tuple[str, bool], int] = defaultdict(int)
    for name, case in cases.items():
        if name not in expected:
            renamed[family(name), case.outcome == "skipped"] += 1
    # A test that failed before it reached its subtests is a group once it is fixed.
    lost = [name for name in expected if name not in cases and name not in scopes]
    broken = any(n.endswith(LOADING) and c.outcome == "failed" for n, c in cases.items())
    for name in sorted(lost, key=expected.__getitem__):
        kinds = [(family(name), True)] * expected[name] + [(family(name), False)]
        if kind := next((kind for kind in kinds if renamed[kind]), None):
            renamed[kind] -= 1
        else:
            yield CaseResult(name, "failed", NEVER_REACHED if broken else MISSING)


def family(name: str) -> str:
    """A test's id without the parameters and numbers that may change from run to run."""
    scope, separator, test = name.partition("::")
    return scope + separator + _VARYING.sub("#", test) if separator else _VARYING.sub("#", name)
