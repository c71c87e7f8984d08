"""Ends a round with a metric: whichever limit stops the search, its winner is tested afresh."""

import asyncio
from dataclasses import replace

from selfmend.core.attempt import Attempt, best_kept
from selfmend.core.check import Rival
from selfmend.core.ending import Halt, Status
from selfmend.core.events import AttemptFinished
from selfmend.core.measurements import Proof
from selfmend.refinement import decisions
from selfmend.refinement.context import RoundContext
from selfmend.refinement.effort import attempt_all
from selfmend.refinement.gains import ORIGINAL
from selfmend.refinement.interventions import Planner
from selfmend.runtime.context import WATCH_SECONDS


async def search_and_prove(context: RoundContext) -> tuple[RoundContext, Status]:
    """Make attempts until any limit is reached, and then test the best of them."""
    try:
        context, status = await _until_time_is_up(context)
    except Halt as halt:
        if halt.ending.status != "budget_exhausted":
            raise
        if await _prove(context):
            return context, "success"
        raise Halt("budget_exhausted", f"{shortfall(context)} {halt}") from None
    waits = status == "paused" or decisions.held(context.attempts, context.limits.renewed)
    return context, "success" if not waits and await _prove(context) else status


def shortfall(context: RoundContext) -> str:
    """Why a round with a metric has nothing to deliver."""
    if (best := best_kept(context.attempts)) is None:
        return f"No attempt both passed the check and was shown to beat {ORIGINAL}."
    if not _is_tested(best):
        return f"Attempt {best.iteration} looks better, but its final measurement was not finished."
    return f"Attempt {best.iteration} looked better, and was measured afresh. {best.feedback}"


async def _until_time_is_up(context: RoundContext) -> tuple[RoundContext, Status]:
    """A run that has a gain to deliver outlives its time limit, so its attempts are ended here."""
    attempts = asyncio.ensure_future(attempt_all(context))
    try:
        while not (await asyncio.wait([attempts], timeout=WATCH_SECONDS))[0]:
            context.run.budget.require_time()
        return attempts.result()
    finally:
        attempts.cancel()
        await asyncio.gather(attempts, return_exceptions=True)


async def _prove(context: RoundContext) -> bool:
    """Whether the best attempt beats the original in new runs. No attempt is tested twice."""
    run, round_, node = context.run, context.round, context.job.node
    best, metric = best_kept(context.attempts), context.metric
    if best is None or _is_tested(best):
        return best is not None and best.accepted
    assert metric is not None
    proof = Proof(earlier=sum(map(_is_tested, run.log.attempts.of(node))))
    run.events.tell(f"Measuring attempt {best.iteration} afresh, against {ORIGINAL}.")
    against = Rival(round_.start, ORIGINAL, proof)
    got = await run.checks.run(node, metric, str(best.snapshot), round_.baseline, rival=against)
    if got.measurement is None:
        run.events.tell(got.feedback, warning=True)
        return False
    verdict = replace(
        best.verdict,
        score=1.0 if got.passed else best.score,
        feedback=got.feedback,
        passed=got.passed,
        measurement=replace(got.measurement, kept=True),
    )
    run.log.attempts.amend(best := replace(best, verdict=verdict))
    run.events.emit(AttemptFinished.of(best))
    Planner(context, best.expert, context.history(best.expert)).record_progress()
    return got.passed


def _is_tested(attempt: Attempt) -> bool:
    return bool(attempt.verdict.measurement and attempt.verdict.measurement.final)
