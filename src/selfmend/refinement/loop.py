"""The attempt loop: decide, draft, assess, record.

It holds no state of its own. Each turn reads the ledger, so resuming is starting it again.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from selfmend.core.attempt import Attempt
from selfmend.core.ending import Status
from selfmend.core.errors import CheckError
from selfmend.core.events import AttemptFinished
from selfmend.refinement import decisions, reviews, search, whole_checks
from selfmend.refinement.assessment import Assessor
from selfmend.refinement.context import RoundContext
from selfmend.refinement.drafts import Draft, draft
from selfmend.refinement.interventions import Planner


async def refine(context: RoundContext, expert: int = 1) -> Status:
    """Make one expert's attempts until the round ends for it, and say why it did."""
    while True:
        await whole_checks.check_doubted(context, expert)
        history = context.history(expert)
        planner = Planner(context, expert, history)
        planner.record_progress()
        if found := await search.next_find(context, expert, history):
            await assess(context, found, history)
            continue
        if status := decisions.conclusion(history, context.limits):
            return status
        plan = reviews.question(context, history) or await planner.next_attempt()
        if not isinstance(plan, decisions.AttemptPlan):
            return plan  # It waits for a person, or for another task.
        try:
            proposal = await draft(context, expert, history, plan)
        except CheckError:
            if not history:
                raise
            # Setup fails on the attempt that was to be built on, so go back to the start.
            proposal = await draft(context, expert, history, replace(plan, base=0))
        await assess(context, proposal, history)


async def assess(context: RoundContext, proposal: Draft, history: Sequence[Attempt]) -> None:
    """Record the proposal as an attempt, even if the check breaks on it."""

    def record(attempt: Attempt) -> None:
        context.run.log.attempts.add(attempt)
        context.run.events.emit(AttemptFinished.of(attempt))

    assessor = Assessor(context, proposal, history)
    try:
        async with context.ranking if context.metric else nullcontext():
            record(await assessor.assess())
    except CheckError as error:
        record(assessor.unjudged(error))
        raise
