"""The attempt loop: draft, assess, record, decide.

It holds no state of its own. Each turn reads the ledger, so resuming is starting it again.
"""

from selfmend.core.attempt import Attempt
from selfmend.core.ending import Status
from selfmend.core.errors import CheckError
from selfmend.core.events import AttemptFinished
from selfmend.refinement import decisions
from selfmend.refinement.assessing import Assessor
from selfmend.refinement.bench import Bench
from selfmend.refinement.drafting import draft


async def refine(bench: Bench, expert: int = 1) -> Status:
    while True:
        history = bench.history(expert)
        if status := decisions.conclusion(history, bench.allowance):
            return status
        rung = decisions.next_rung(history, bench.allowance)
        assessor = Assessor(bench, await draft(bench, expert, history, rung), history)
        try:
            _record(bench, await assessor.assess())
        except CheckError as error:
            _record(bench, assessor.unjudged(error))
            raise


def _record(bench: Bench, attempt: Attempt) -> None:
    bench.run.log.attempts.add(attempt)
    bench.run.emit(AttemptFinished.of(attempt))
