"""The attempt loop: decide, steer, draft, assess, record.

It holds no state of its own. Each turn reads the ledger, so resuming is starting it again.
"""

from collections.abc import Sequence
from dataclasses import replace

from selfmend.core.attempt import Attempt
from selfmend.core.ending import Status
from selfmend.core.errors import CheckError
from selfmend.core.events import AttemptFinished
from selfmend.refinement import decisions
from selfmend.refinement.assessing import Assessor
from selfmend.refinement.bench import Bench
from selfmend.refinement.course import Course
from selfmend.refinement.drafting import Draft, draft
from selfmend.refinement.steering import Steering


async def refine(bench: Bench, expert: int = 1) -> Status:
    while True:
        history = bench.history(expert)
        steering = Steering(bench, expert, history)
        steering.settle()
        if status := decisions.conclusion(history, bench.allowance):
            return status
        course = await steering.course()
        if not isinstance(course, Course):
            return course  # It waits for a person, or for another task.
        try:
            proposal = await draft(bench, expert, history, course)
        except CheckError:
            if not history:
                raise
            # Setup fails on the attempt that was to be built on, so go back to the start.
            proposal = await draft(bench, expert, history, replace(course, base=0))
        await assess(bench, proposal, history)


async def assess(bench: Bench, proposal: Draft, history: Sequence[Attempt]) -> None:
    """Record the proposal as an attempt, even if the check breaks on it."""
    assessor = Assessor(bench, proposal, history)
    try:
        _record(bench, await assessor.assess())
    except CheckError as error:
        _record(bench, assessor.unjudged(error))
        raise


def _record(bench: Bench, attempt: Attempt) -> None:
    bench.run.log.attempts.add(attempt)
    bench.run.emit(AttemptFinished.of(attempt))
