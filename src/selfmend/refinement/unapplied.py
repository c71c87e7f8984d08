"""The edits that a plan has passed and not applied, as with `apply = false`.

They form a chain, each made on the one before. Later work starts from the end of it.
"""

import asyncio
from dataclasses import replace

from selfmend.core.ending import Halt
from selfmend.core.errors import ConflictError
from selfmend.core.job import Edit
from selfmend.delivery import writes
from selfmend.ledger.log import RunLog
from selfmend.runtime.context import RunContext

_COUNT = "unapplied edits"


def chain(log: RunLog) -> list[Edit]:
    """Every edit that was held back, oldest first, even if it has been applied since."""
    numbers = range(log.journal.get(_COUNT, int) or 0)
    return [edit for number in numbers if (edit := log.journal.get(f"unapplied:{number}", Edit))]


def pending(log: RunLog) -> list[Edit]:
    """Those of the chain that are not applied now."""
    edits = chain(log)
    applied = applied_rounds(log) if edits else set()
    return [edit for edit in edits if (edit.node, edit.round) not in applied]


def applied_rounds(log: RunLog) -> set[tuple[str, int]]:
    """The node and round of each edit that is in the user's files."""
    return {(write.edit.node, write.edit.round) for write in writes.in_effect(log) if write.edit}


def add(run: RunContext, edit: Edit, before: str, after: str) -> None:
    """Append the edit, as the change from `before` to `after`. Safe to repeat."""
    edits = chain(run.log)
    if all((one.node, one.round) != (edit.node, edit.round) for one in edits):
        for snapshot in (before, after):
            run.project.store.keep(run.id, snapshot)
        rebased = replace(edit, project=before, origin=before, snapshot=after)
        run.journal.stage(f"unapplied:{len(edits)}", rebased)
        run.journal.put(_COUNT, len(edits) + 1)


async def files(run: RunContext) -> str:
    """A snapshot of the user's files, with the pending edits in it."""
    edits = pending(run.log)
    snapshot = await asyncio.to_thread(run.project.snapshot)
    try:
        for before, after in _joined(edits):
            snapshot = await asyncio.to_thread(run.project.store.merge, before, snapshot, after)
    except ConflictError as error:
        said = (
            f"This run has edits that are not applied. {error} Take those changes back and "
            f"`selfmend resume {run.id}`, or start a new run. `selfmend diff {run.id}` shows them."
        )
        raise Halt("human_needed", said) from None
    return snapshot


async def are_missing(run: RunContext) -> bool:
    """Whether the user's files lack some. The user may also have applied them as a patch."""
    if not pending(run.log):
        return False
    async with run.project.lock():
        return await files(run) != await asyncio.to_thread(run.project.snapshot)


def _joined(edits: list[Edit]) -> list[tuple[str, str]]:
    """The edits as few changes, each a pair of snapshots."""
    changes: list[tuple[str, str]] = []
    for edit in edits:
        follows = changes and changes[-1][1] == edit.origin
        changes.append((changes.pop()[0] if follows else edit.origin, edit.snapshot))
    return changes
