"""Grades a run of which some tests may fail or vanish.

Those tests are taken out of the run and of its baseline, and the rest is graded as usual. So the
score, the feedback and the prompts are about the other tests alone.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from selfmend.checks import exit_codes
from selfmend.checks.comparison import compare, family
from selfmend.checks.diagnostics.scoring import apart_from_tests
from selfmend.checks.grading import CommandRun, grade
from selfmend.checks.reports.report import LOADING, NOT_RUN
from selfmend.checks.targets import is_within, matches, names_a_test, plain_id
from selfmend.core.check import TestOutcome, Verdict
from selfmend.core.text import some_of
from selfmend.core.waivers import Waivers

STILL_FAILING = "Still failing, as before, and not among the targets: "
SET_ASIDE = "Flaky: set aside, since they both passed and failed on the files as they were: "
REMOVED = "Removed or renamed, as --allow permits: "
UNEXPLAINED = "The failures that are tolerated do not explain the exit code: "
MAX_NAMED = 50
MAX_REMOVED = 500
_NEARLY = 0.99
Outcomes = Mapping[str, TestOutcome]


def grade_waived(run: CommandRun, baseline: Verdict | None, waivers: Waivers) -> Verdict:
    now = {case.id: case.outcome for case in compare(run.reports, None)}
    before: dict[str, TestOutcome] = {}
    if baseline:
        before = {**dict.fromkeys(baseline.waived, "failed"), **baseline.tests}
    old = {*waivers.failing, *(baseline.waived if baseline else ())}
    old = {test for test in old if before.get(test) != "passed"}
    renamed = _renames(before or dict.fromkeys(old, "failed"), now, waivers, old)
    before = {renamed.get(test, test): outcome for test, outcome in before.items()}
    old = {renamed.get(test, test) for test in old}

    flaky = [test for test in waivers.flaky if now.get(test) in ("passed", "failed")]
    failing = list(_tolerated(now, before, old.difference(flaky), waivers))
    removed = [test for test in waivers.removable if test in before and _is_gone(test, now)]
    loaded = [test for test in old if test.endswith(LOADING) and not _is_gone(test, now)]
    waived = dict.fromkeys([*failing, *flaky])
    if baseline:
        dropped = {*waived, *removed, *loaded}
        baseline = replace(baseline, tests={t: o for t, o in before.items() if t not in dropped})

    rest, cause = _without(run, waived, now, keep_going=waivers.keep_going)
    verdict = grade(rest, baseline)
    if cause and cause != exit_codes.ANOTHER_PART:  # The usual feedback says that, and how.
        verdict = replace(verdict, feedback=f"{UNEXPLAINED}{cause}.\n{verdict.feedback}")
    if verdict.passed and (idle := _without_a_pass(waivers, now, removed)):
        feedback = f"No test of the target {some_of(idle, 5)} ran. It must run and pass."
        verdict = replace(verdict, score=_NEARLY, passed=False, feedback=feedback)
    named = ((STILL_FAILING, failing, MAX_NAMED), (SET_ASIDE, flaky, MAX_NAMED))
    notes = [
        f"{start}{some_of(tests, most)}."
        for start, tests, most in (*named, (REMOVED, removed, MAX_REMOVED))
        if tests
    ]
    if failing and baseline is None and (obstacle := exit_codes.obstacle(run)):
        notes.append(f"{UNEXPLAINED}{obstacle}.")
    return replace(verdict, notes=(*notes, *verdict.notes), waived=tuple(waived))


def is_target(test: str, waivers: Waivers) -> bool:
    return any(test in ids or matches(pattern, test) for pattern, ids in waivers.targets.items())


def kind_of(test: str, waivers: Waivers) -> str:
    """What the ids of one test share from run to run."""
    stems = (s for s, fixed in waivers.varying.items() if test.startswith(s) and test not in fixed)
    return max(stems, key=len, default=None) or family(test)


def _renames(
    before: Outcomes, now: Outcomes, waivers: Waivers, old: Collection[str]
) -> dict[str, str]:
    """The new id of each test whose id varies, or that is tolerated and has new parameters."""
    arrived: dict[str, list[str]] = defaultdict(list)
    for test in now:
        if test not in before and not test.endswith((LOADING, NOT_RUN)):
            arrived[kind_of(test, waivers)].append(test)
    renamed = {}
    # Those that may fail choose first, so that each takes a failure where there is one.
    for test in sorted((test for test in before if test not in now), key=lambda t: t not in old):
        kind = kind_of(test, waivers)
        if arrived[kind] and (test in old or kind in waivers.varying):
            alike = (one for one in arrived[kind] if now[one] == before[test])
            renamed[test] = next(alike, arrived[kind][0])
            arrived[kind].remove(renamed[test])
    return renamed


def _tolerated(
    now: Outcomes, before: Outcomes, old: Collection[str], waivers: Waivers
) -> Iterator[str]:
    """The old failures, and those that have only come to light because their file now loads."""
    for test, outcome in now.items():
        if outcome == "failed" and not test.endswith(NOT_RUN):
            emerged = test not in before and any(is_within(test, s) for s in waivers.unloaded)
            if test in old or (emerged and not is_target(test, waivers)):
                yield test


def _is_gone(test: str, now: Outcomes) -> bool:
    if test in now or test + NOT_RUN in now:
        return False
    return not any(is_within(other, plain_id(test)) for other in now)


def _without(
    run: CommandRun, waived: Collection[str], now: Outcomes, *, keep_going: bool
) -> tuple[CommandRun, str | None]:
    """The run as if it had lacked those tests, and why its exit code stands, if it does."""
    reports = [
        replace(report, cases=tuple(case for case in report.cases if case.id not in waived))
        for report in run.reports
    ]
    failed = [test for test, outcome in now.items() if outcome == "failed"]
    exit_code, cause = run.exit_code, None
    if any(test not in waived for test in failed):
        exit_code = exit_code or int(keep_going)  # The probe has kept failures out of it.
    elif failed and exit_code and run.timed_out_after is None:
        cause = exit_codes.other_cause(run)
        exit_code = exit_code if cause else 0
    aside = [case for report in run.reports for case in report.cases if case.id in waived]
    diagnostics = apart_from_tests(run.diagnostics, aside)
    return replace(run, reports=reports, exit_code=exit_code, diagnostics=diagnostics), cause


def _without_a_pass(waivers: Waivers, now: Outcomes, removed: Collection[str]) -> list[str]:
    """The targets of which no test has passed. A file may go whole, but not a test named by id."""
    passed = [test for test, outcome in now.items() if outcome == "passed"]

    def is_met(pattern: str, ids: Collection[str]) -> bool:
        if any(matches(pattern, test) for test in passed):
            return True
        if not ids or names_a_test(pattern, ids):
            return False
        if set(ids) <= set(removed):
            return True
        # A file or package that did not load has been held to its tests by the comparison.
        return any(test.endswith(LOADING) or now.get(test) == "passed" for test in ids)

    return [pattern for pattern, ids in waivers.targets.items() if not is_met(pattern, ids)]
