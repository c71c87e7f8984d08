"""Turns `--target` and `--allow` into a job's waivers, and judges its baseline under them."""

import asyncio
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from selfmend.checks.combined import members, merged, metric_of, with_verdicts
from selfmend.checks.command import Command
from selfmend.checks.grading import COUNTS_ONLY
from selfmend.checks.integrity.protection import Globs
from selfmend.checks.reports.report import LOADING, NOT_RUN, PATCHED
from selfmend.checks.targets import TestIndex, is_whole_runner, names_a_test, plain_id
from selfmend.checks.waiving import UNEXPLAINED, is_target
from selfmend.core.attempt import Attempt
from selfmend.core.check import Verdict
from selfmend.core.errors import UsageError
from selfmend.core.job import Job
from selfmend.core.text import some_of
from selfmend.core.waivers import NO_WAIVERS, Waivers
from selfmend.refinement import decisions
from selfmend.refinement.flakiness import flips, varying_names, with_flips
from selfmend.runtime import waivers as stored
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import Round

MAX_BASELINES = 6
MAX_SUGGESTED = 20
UNCERTAIN = (
    "With --target, `{command}` could never pass. {why}\n"
    "Make the test runner the last step of the check, and let it run every test. Or keep its exit "
    "code out of the check's, as in `(RUNNER || true) && LINTER`: its tests are still judged."
)


async def waive(run: RunContext, job: Job, round_: Round, start: str, baseline: Verdict) -> Verdict:
    """Store the waivers of each of the job's commands. Returns the baseline as they judge it."""
    # Tests that were written first, or that the job's own edit broke, are no old failures.
    carries_on = start != round_.origin or job.mends
    earlier = stored.of_node(run.journal, job.node) if carries_on else {}
    found: dict[str, Waivers] = {}
    parts = []
    for check, first in with_verdicts(job.check, baseline):
        part = first
        if command := check.traits.command:
            waivers = earlier.get(command, NO_WAIVERS)
            if command in round_.siblings:
                waivers = stored.of_others(run.journal, job.node, command)
            elif job.options.target and not carries_on:
                waivers, part = await _aimed(run, job, command, start, first)
            if waivers.keep_going and part is first:
                part = await _judged(run, job.node, command, start, waivers)
            found[command] = replace(waivers, removable=await removable(run, job, start, part))
        parts.append(part)
    if job.options.target and not carries_on:
        await asyncio.to_thread(_require_matches, run, job, start, found, parts)
    stored.save(run.journal, job.node, found)
    if parts == [part for _, part in with_verdicts(job.check, baseline)]:
        return baseline
    return merged(members(job.check), parts) if baseline.parts else parts[0]


async def removable(run: RunContext, job: Job, start: str, baseline: Verdict) -> tuple[str, ...]:
    """The baseline's tests in the files that `--allow` names by their exact paths."""

    def find() -> tuple[str, ...]:
        files = filter(Globs("--allow", job.options.allow).names, run.project.store.files(start))
        index = _index(run, start, [baseline])
        return tuple(test for file in files for test in index.in_file(file))

    return await asyncio.to_thread(find) if job.options.allow and baseline.tests else ()


def suggestion(run_id: str, job: Job, round_: Round, attempts: Sequence[Attempt]) -> str:
    """The command that accepts the best attempt, if it fails only where every attempt did."""
    best, old = decisions.best(attempts), round_.baseline
    if job.options.target or not job.must_fail_first or best is None or COUNTS_ONLY in old.notes:
        return ""
    failed = {plain_id(test) for test, outcome in old.tests.items() if outcome == "failed"}
    left = best.verdict.tests_that("failed")
    moved = {t for one in attempts for t, got in one.verdict.tests.items() if got == "passed"}
    if not left or any(plain_id(t) not in failed or t in moved or is_whole_runner(t) for t in left):
        return ""
    mended = [
        plain_id(test)
        for test, outcome in old.tests.items()
        if outcome == "failed" and not test.endswith((NOT_RUN, PATCHED))
        if best.verdict.tests.get(test, "passed" if test.endswith(LOADING) else "") == "passed"
    ]
    said = f"\nOnly old failures are left, which no attempt moved: {some_of(left, 5)}."
    if not mended:
        return f"{said} If some of them are not this task's, name the others with --target."
    red = {plain_id(test).partition("::")[0] for test in left}
    names = dict.fromkeys(t if (file := t.partition("::")[0]) in red else file for t in mended)
    flags = " ".join(f"--target {shlex.quote(name)}" for name in list(names)[:MAX_SUGGESTED])
    command = f"selfmend resume {run_id} {flags}"
    return f"{said} To let them go on failing, and take attempt {best.iteration}: `{command}`"


async def _aimed(
    run: RunContext, job: Job, command: str, start: str, first: Verdict
) -> tuple[Waivers, Verdict]:
    """Tolerate each failure that is no target, until a run shows no other."""
    if not first.tests or COUNTS_ONLY in first.notes:
        return NO_WAIVERS, first
    waivers, seen = Waivers(keep_going=True), [first]
    should_fail = not (job.options.refactor or job.options.tests_first or metric_of(job.check))
    while True:
        waivers = await asyncio.to_thread(_widened, run, job, start, waivers, seen)
        seen.append(now := await _judged(run, job.node, command, start, waivers))
        widened = await asyncio.to_thread(_widened, run, job, start, waivers, seen)
        settled = not set(_failures(now)) & {*widened.failing, *widened.flaky}
        # A target that passes may be flaky, and the very thing to mend.
        lucky = should_fail and now.passed and widened.targets
        if (settled and not lucky) or len(seen) > MAX_BASELINES:
            break
    if not widened.targets:
        return NO_WAIVERS, first
    _require_explained(command, now)
    if lucky and widened.unsteady:
        feedback = f"{some_of(widened.unsteady, 10)} fails only at times. It must always pass."
        now = replace(now, score=0.99, passed=False, feedback=feedback)
    return replace(widened, reruns=len(seen) - 1), now


def _widened(
    run: RunContext, job: Job, start: str, waivers: Waivers, seen: Sequence[Verdict]
) -> Waivers:
    """The waivers with what the latest of these runs on the baseline's files has shown."""
    now, index = seen[-1], _index(run, start, seen[-1:])
    unknown = tuple(filter(is_whole_runner, now.tests))
    named = {pattern: tuple(index.named_by(pattern)) or unknown for pattern in job.options.target}
    waivers = replace(waivers, targets={pattern: ids for pattern, ids in named.items() if ids})
    flipped = [test for earlier in seen[:-1] for test in flips(earlier, now)]
    # A tolerated failure is not among a verdict's tests, so one that now passes is found here.
    flipped += [test for test in waivers.failing if now.tests.get(test) == "passed"]
    kept = [test for test in flipped if is_target(test, waivers)]
    waivers = with_flips(waivers, [test for test in flipped if test not in kept], kept)
    old = [*waivers.failing, *now.waived, *_failures(now)]
    old = [t for t in dict.fromkeys(old) if t in now.tests or t in now.waived]
    failing = [test for test in old if not is_target(test, waivers) and test not in waivers.flaky]
    # Where a target is one test of a file that does not load, its neighbours are no targets.
    whole = {t for p, ids in waivers.targets.items() if not names_a_test(p, ids) for t in ids}
    unloaded = [plain_id(test) for test in old if test.endswith(LOADING) and test not in whole]
    varying = {**waivers.varying, **(varying_names(seen[-2], now) if seen[1:] else {})}
    return replace(waivers, failing=tuple(failing), unloaded=tuple(unloaded), varying=varying)


def _failures(verdict: Verdict) -> list[str]:
    """Those that could be tolerated: not a test that never ran, nor a runner that did not start."""
    failed = verdict.tests_that("failed")
    return [t for t in failed if not (t.endswith((NOT_RUN, PATCHED)) or is_whole_runner(t))]


def _require_explained(command: str, baseline: Verdict) -> None:
    """Stop before any spend if the tolerated failures would keep the command from ever passing."""
    if why := next((note for note in baseline.notes if note.startswith(UNEXPLAINED)), None):
        raise UsageError(UNCERTAIN.format(command=command, why=why))


def _require_matches(
    run: RunContext, job: Job, start: str, found: Mapping[str, Waivers], parts: Sequence[Verdict]
) -> None:
    """In a plan, a pattern may be meant for another task's check, if it names a file."""
    named = [part for part in parts if part.tests and COUNTS_ONLY not in part.notes]
    if not named and job.must_fail_first:
        raise UsageError(
            "--target needs a check that names each test with its result, and this one does not. "
            "docs/checks.md lists the runners that do. Or narrow the check itself."
        )
    index = _index(run, start, named)
    for pattern in job.options.target if named else ():
        matched = any(pattern in waivers.targets for waivers in found.values())
        file = pattern.partition("::")[0]
        elsewhere = (
            not job.must_fail_first and index.files_named_by(file) and not index.named_by(file)
        )
        if not (matched or elsewhere):
            near = some_of(index.near(pattern), 5)
            raise UsageError(f"--target {pattern!r} matches no test of the check. Near it: {near}.")


async def _judged(
    run: RunContext, node: str, command: str, start: str, waivers: Waivers
) -> Verdict:
    return await run.checks.run(node, Command(command), start, None, waivers={command: waivers})


def _index(run: RunContext, start: str, verdicts: Sequence[Verdict]) -> TestIndex:
    store = run.project.store
    tests = (test for verdict in verdicts for test in (*verdict.tests, *verdict.waived))
    return TestIndex(
        dict.fromkeys(test.removesuffix(NOT_RUN) for test in tests),
        store.tree(start).files.keys(),
        lambda path: (store.read(start, path) or b"").decode(errors="replace"),
    )
