"""Finds what a change has broken: a command, or a test of it, that passed before and fails now."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from selfmend.checks.combined import commands_of
from selfmend.checks.command import Command
from selfmend.checks.waiving import SET_ASIDE, kind_of
from selfmend.core.check import Candidate, CheckTraits, Fault, TestOutcome, Verdict
from selfmend.core.errors import CheckError
from selfmend.core.job import Job
from selfmend.core.text import clip, first_line, some_of
from selfmend.core.waivers import NO_WAIVERS, Waivers
from selfmend.refinement.flakiness import MAX_SUSPECTS, FlakeFinder
from selfmend.refinement.targeting import removable
from selfmend.runtime.check_runs import Place
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import latest_rounds
from selfmend.runtime.waivers import of_run

MAX_REMEMBERED = 256
MAX_NAMED = 10
MAX_FEEDBACK = 2_000
NEARLY = 0.99
_FIRST_FILES = "first files"


def regression(
    command: str, before: Verdict, now: Verdict, waivers: Waivers = NO_WAIVERS
) -> Verdict | None:
    """A failing verdict on all that passed `before` and no longer does, if anything."""
    lost = _lost_tests(before, now, waivers)
    if not lost and (now.passed or not before.passed):
        return None
    what = f"{some_of(lost, MAX_NAMED)} in `{command}`" if lost else f"`{command}`"
    said = f"This breaks {what}, which passed before and must still pass."
    # In a suite that was partly red, the old failures are not this change's concern.
    faults = [one for one in now.faults if before.tests.get(one.subject) != "failed"]
    shown = "\n\n".join(f"{one.subject}\n{one.message}" for one in faults)
    feedback = f"{said}\n{clip(now.feedback if before.passed else shown, MAX_FEEDBACK)}".strip()
    return Verdict(0.0, feedback, faults=(Fault(command, said), *faults))


def _lost_tests(before: Verdict, now: Verdict, waivers: Waivers) -> list[str]:
    """The tests that passed, and now fail, are skipped or are gone. An id may vary by itself."""
    arrived = now.tests_that("passed")
    renamed = {kind_of(test, waivers) for test in arrived if test not in before.tests}
    return [
        test
        for test, got in before.tests.items()
        if got == "passed" != now.tests.get(test)
        if test in now.tests or test in now.waived or not _may_vanish(test, renamed, waivers)
        if not (test in waivers.flaky and (test in now.waived or now.tests.get(test) == "failed"))
    ]


def _may_vanish(test: str, renamed: set[str], waivers: Waivers) -> bool:
    return test in waivers.removable or kind_of(test, waivers) in renamed


@dataclass(frozen=True)
class StillPasses:
    """Passes when all that passed in an earlier run of the command passes again."""

    command: str
    before: Verdict
    waivers: Waivers
    traits = CheckTraits()

    @property
    def label(self) -> str:
        return self.command

    async def evaluate(self, candidate: Candidate) -> Verdict:
        candidate = replace(candidate, baseline=self.before, waivers={self.command: self.waivers})
        now = await Command(self.command).evaluate(candidate)
        return regression(self.command, self.before, now, self.waivers) or Verdict(1.0, passed=True)


async def judged(
    run: RunContext,
    job: Job,
    origin: str,
    snapshot: str,
    passed: Verdict,
    suspects: Collection[str],
) -> Verdict:
    """The job's pass, or a failure if `snapshot` breaks what the job must keep passing.

    The `suspects` are tests that have failed on `snapshot` before, perhaps by chance.
    """
    broken: list[Verdict] = []
    for command in _others(job):
        before = await verdict_on(run, job.node, command, origin)
        if before.passed or "passed" in before.tests.values():
            finder = FlakeFinder(run, job.node, command, origin, before)
            finder.save(
                replace(finder.waivers, removable=await removable(run, job, origin, before))
            )
            broken += filter(None, [await _broken(finder, snapshot, suspects)])
            if finder.waivers.flaky:
                note = f"{SET_ASIDE}{some_of(finder.waivers.flaky, MAX_NAMED)}."
                passed = replace(passed, notes=(note, *passed.notes))
    if not broken:
        return passed
    feedback = "\n\n".join(["The task's own check passes.", *(one.feedback for one in broken)])
    faults = tuple(fault for one in broken for fault in one.faults)
    return replace(passed, score=NEARLY, passed=False, feedback=feedback, faults=faults)


def chance_failures(job: Job, failed: Verdict) -> list[str]:
    """The tests for which `judged` refused a pass, if they are few."""
    subjects, others = [fault.subject for fault in failed.faults], _others(job)
    tests = [subject for subject in subjects if subject not in others]
    return tests if len(tests) < len(subjects) and len(tests) <= MAX_SUSPECTS else []


async def _broken(finder: FlakeFinder, snapshot: str, suspects: Collection[str]) -> Verdict | None:
    run, node, command = finder.run, finder.node, finder.command
    if not finder.baseline.tests.keys().isdisjoint(suspects):
        run.verdicts.pop((command, snapshot), None)
    while True:
        now = await verdict_on(run, node, command, snapshot)
        if unsteady := await finder.examine_recovery(suspects, now):
            failed: dict[str, TestOutcome] = dict.fromkeys(unsteady, "failed")
            return regression(command, finder.baseline, Verdict(0.0, tests={**now.tests, **failed}))
        lost = regression(command, finder.baseline, now, of_run(run.log, node, command))
        if lost is None or not await finder.excuses(now, snapshot, old_failures_count=False):
            return lost
        run.verdicts.pop((command, snapshot), None)


async def examine_project_check(run: RunContext, job: Job, origin: str) -> None:
    """Once in a run: stop if the sandbox makes the project's check fail, which would hide harm."""
    command = run.settings.check
    if command not in _others(job) or any(known == command for known, _ in run.verdicts):
        return
    assert command is not None
    try:
        verdict = await run.preflight.baseline(job.node, Command(command), origin)
    except CheckError as refusal:
        try:
            await run.checks.run(job.node, Command(command), origin, None)
        except CheckError as error:  # It has no tests yet, or cannot start: nothing passes in it.
            verdict = Verdict(0.0, str(error))
        else:
            raise refusal
    if not (verdict.passed or verdict.tests):
        said = f"Nothing passes yet in the project's check, `{command}`, so it guards nothing."
        run.events.tell(f"{said} {first_line(verdict.feedback, 200)}", warning=True)
    remember(run, command, origin, verdict)


async def verdict_on(
    run: RunContext, node: str, command: str, snapshot: str, place: Place = "pooled"
) -> Verdict:
    """The command's verdict on a snapshot. It runs only if that is not known."""
    if (verdict := run.verdicts.get((command, snapshot))) is None:
        try:
            check, waivers = Command(command), {command: of_run(run.log, node, command)}
            verdict = await run.checks.run(
                node, check, snapshot, None, place=place, waivers=waivers
            )
        except CheckError as error:
            verdict = Verdict(0.0, str(error))
        remember(run, command, snapshot, verdict)
    return verdict


async def verdict_on_project(run: RunContext, node: str, command: str, project: str) -> Verdict:
    """As `verdict_on`, for a snapshot that has the holdout's files. Nothing of them is told."""
    if run.checks.is_holdout(command):
        verdict = await verdict_on(run, node, command, project, "private")
        return Verdict(verdict.score, passed=verdict.passed)
    if run.checks.holdouts:
        project = await asyncio.to_thread(_as_agents_see_it, run, project)
    return await verdict_on(run, node, command, project)


def _as_agents_see_it(run: RunContext, project: str) -> str:
    """The snapshot without the files that any round hid."""
    store, rounds = run.project.store, latest_rounds(run.log)
    pairs = {(one.project, one.origin) for one in rounds if one.has_files}
    hidden = (change.path for pair in pairs for change in store.changes(*pair))
    return store.write(project, dict.fromkeys(hidden))


def remember(run: RunContext, command: str, snapshot: str, verdict: Verdict) -> None:
    run.verdicts[command, snapshot] = verdict
    if len(run.verdicts) > MAX_REMEMBERED:
        del run.verdicts[next(iter(run.verdicts))]


def first_files(run: RunContext, offered: str = "") -> str:
    """The project as the run's first agent found it: the first snapshot that was offered."""
    if offered and not run.journal.get(_FIRST_FILES, str):
        run.journal.put(_FIRST_FILES, offered)
    return run.journal.get(_FIRST_FILES, str) or ""


def _others(job: Job) -> Sequence[str]:
    return [command for command in job.keeps if command not in commands_of(job.check)]
