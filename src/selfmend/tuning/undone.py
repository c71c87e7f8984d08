"""Keeps a fix that the user undid from being taught to later runs."""

from selfmend.core.ending import Status
from selfmend.delivery import writes
from selfmend.ledger import interventions, solutions
from selfmend.runtime.context import RunContext
from selfmend.tuning.outcomes.runs import record_run


def account_for_undo(run: RunContext, status: Status) -> None:
    """Bring what was learnt from the run into line with what is undone now. Safe to repeat.

    A fix that is applied again gets back its precedent, its credit and its outcome.
    """
    if all(write.edit for write in writes.recorded(run.log)):
        return  # It was never undone.
    ledger, undone = run.log.ledger, writes.undone_rounds(run.log)
    standing = (write.edit for write in writes.in_effect(run.log))
    redone = {edit.node for edit in standing if edit and edit.commands}
    solutions.mark_undone(ledger, run.id, {node for node, _ in undone} - redone)
    interventions.mark_undone(ledger, run.id, undone)
    record_run(run, status)
