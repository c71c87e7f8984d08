"""A pass counts once it has been repeated in a fresh copy and has met the holdout."""

import asyncio
from dataclasses import replace

from selfmend.checks.combined import with_verdicts
from selfmend.checks.command import Command
from selfmend.core.check import Verdict
from selfmend.refinement.bench import Bench
from selfmend.runtime.check_runs import trial
from selfmend.runtime.preflight import examine_new_skips

FLAKY = "Flaky: "
NEARLY = 0.99
HOLDOUT_FAILED = (
    "The visible check passes, but a hidden one fails. Solve the task in general, "
    "rather than for the cases that you can see."
)


async def verify(bench: Bench, snapshot: str, solution: str) -> Verdict:
    run, job, round_ = bench.run, bench.job, bench.round
    assert job.check is not None
    verdict = await trial(
        run, job.node, job.check, snapshot, round_.baseline, task=job.task, solution=solution
    )
    if not verdict.passed or not snapshot:
        return verdict
    for check, baseline in with_verdicts(job.check, round_.baseline):
        if isinstance(check, Command):
            again = await trial(run, job.node, check, snapshot, baseline, place="fresh")
            if not again.passed:
                return _unconfirmed(verdict, again, check)
            await examine_new_skips(run, job.node, check, snapshot, baseline, again)
    if run.holdout and round_.holdout_baseline:
        merge, check = run.project.store.merge, Command(run.holdout.command)
        whole = await asyncio.to_thread(merge, round_.origin, round_.project, snapshot)
        unseen = await trial(run, job.node, check, whole, round_.holdout_baseline, place="private")
        if not unseen.passed:
            return replace(verdict, score=NEARLY, passed=False, feedback=HOLDOUT_FAILED)
        await examine_new_skips(run, job.node, check, whole, round_.holdout_baseline, unseen)
    return verdict


def _unconfirmed(first: Verdict, again: Verdict, check: Command) -> Verdict:
    flipped = [t for t, outcome in again.tests.items() if outcome == "failed" != first.tests.get(t)]
    names = ", ".join(flipped[:10]) or f"`{check.label}`"
    note = f"{FLAKY}{names} passed, then failed on the same files in a fresh copy."
    advice = "The result must not depend on chance, or on anything outside the project's files."
    feedback = f"{note} {advice}\n{again.feedback}"
    return replace(again, score=min(again.score, NEARLY), feedback=feedback, notes=(note,))
