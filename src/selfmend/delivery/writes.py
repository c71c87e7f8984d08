"""Writes to the user's files. Each is recorded first, so it can be finished or taken back."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace

from selfmend.core.errors import ConflictError, UsageError
from selfmend.core.job import Edit
from selfmend.ledger.codec import as_record
from selfmend.ledger.journal import peek
from selfmend.ledger.log import RunLog
from selfmend.workspace.moves import PartlyWrittenError
from selfmend.workspace.permissions import AccessPlan, Record
from selfmend.workspace.project import Project

_AT_WAIT = "moves at wait"
_GIVEN_UP = "rounds given up"
_RELATIVES = "relatives"


@dataclass(frozen=True)
class Write:
    """One change of the user's files, from a snapshot to another."""

    number: int
    before: str
    after: str
    edit: Edit | None
    """`None` takes back earlier writes: those that `undoes` names, or else all."""
    done: bool = False
    """Until then, the project may hold any part of it."""
    permissions: Record = field(default_factory=dict)
    paths: tuple[str, ...] = ()
    undoes: tuple[int, ...] = ()
    run: str = ""
    """The run that made it. A fork has copies of the first run's writes."""


def recorded(log: RunLog) -> list[Write]:
    return list(log.journal.under("move:", Write))


def since_undo(log: RunLog) -> list[Write]:
    """The writes that an undo would take back, those that were cut short included."""
    gone = {write.number for some in taken_back_by_relatives(log).values() for write in some}
    return [write for write in _standing(recorded(log)) if write.number not in gone]


def note_fork(log: RunLog, fork: str) -> None:
    """Call before the journal is copied. The two runs then share the writes made so far."""
    log.journal.put(_RELATIVES, sorted({*(log.journal.get(_RELATIVES, list) or ()), log.id, fork}))


def taken_back_by_relatives(log: RunLog) -> dict[str, list[Write]]:
    """By run, those of this run's writes that a fork has undone, or a run that it forked from."""
    found: dict[str, list[Write]] = {}
    due = set(log.journal.get(_RELATIVES, list) or ())
    ours = {(write.run, write.number) for write in recorded(log)} if due else set()
    while due := due - {log.id, *found}:
        other = min(due)
        due.update(peek(log.ledger, other, _RELATIVES).get(_RELATIVES, ()))
        theirs = [as_record(Write, one) for one in peek(log.ledger, other, "move:").values()]
        standing = {write.number for write in _standing(theirs)}
        undone = (one for one in theirs if one.edit and one.number not in standing)
        found[other] = [write for write in undone if (write.run, write.number) in ours]
    return found


def _standing(writes: list[Write]) -> list[Write]:
    standing: list[Write] = []
    for write in writes:
        if write.edit:
            standing.append(write)
        elif write.done:
            standing = [one for one in standing if write.undoes and one.number not in write.undoes]
    return standing


def in_effect(log: RunLog) -> list[Write]:
    """The applied writes that have not been undone."""
    return [write for write in since_undo(log) if write.done]


def note_wait(log: RunLog) -> None:
    """The run ends to wait for the user, so any later write is at the user's word."""
    log.journal.stage(_AT_WAIT, len(recorded(log)))


def applied_since_wait(log: RunLog) -> bool:
    count, standing = log.journal.get(_AT_WAIT, int), in_effect(log)
    return count is not None and any(write in standing for write in recorded(log)[count:])


def undone_rounds(log: RunLog) -> set[tuple[str, int]]:
    """The nodes and rounds whose edits the user took back, and has not applied again."""
    ever, now = (
        {(write.edit.node, write.edit.round) for write in some if write.edit and write.done}
        for some in (recorded(log), since_undo(log))
    )
    return ever - now


def given_up(log: RunLog) -> set[tuple[str, int]]:
    """The undone rounds whose tasks a resume has begun afresh. They are no longer on offer."""
    return {(node, number) for node, number in log.journal.get(_GIVEN_UP, list) or ()}


def give_up(log: RunLog, rounds: set[tuple[str, int]]) -> None:
    log.journal.stage(_GIVEN_UP, sorted(given_up(log) | rounds))


async def carry_out(
    project: Project,
    log: RunLog,
    before: str,
    after: str,
    edit: Edit | None,
    undoes: tuple[int, ...] = (),
) -> tuple[str, ...]:
    """Take the project from `before` to `after`. The caller holds the project's lock."""
    store = project.store
    for snapshot in (before, after):
        await asyncio.to_thread(store.keep, log.id, snapshot)
    number = max((write.number for write in recorded(log)), default=0) + 1
    key, paths = f"move:{number}", tuple(change.path for change in store.changes(before, after))
    async with project.write_lock():
        permissions = AccessPlan(store, project.root, before, after, _permissions(log))
        planned = permissions.planned()
        write = Write(number, before, after, edit, False, planned, paths, undoes, log.id)
        log.journal.put(key, write)
        # Not in a thread: a cancellation must not come between the write and its record.
        try:
            project.move(before, after, _permissions(log))
        except (ConflictError, UsageError) as error:
            if not isinstance(error, PartlyWrittenError):
                log.journal.put(key, None)
            raise
        log.journal.put(key, replace(write, done=True, permissions=permissions.outcome()))
    return paths


async def finish_interrupted(project: Project, log: RunLog) -> None:
    """Finish the last write, if a crash cut it short. The caller holds the project's lock.

    One that cannot be finished stays on record, so that an undo takes back the part that was made.
    """
    for write in recorded(log)[-1:]:
        if not write.done:
            async with project.write_lock():
                with suppress(ConflictError, UsageError):
                    project.move(write.before, write.after, _permissions(log))
                    log.journal.put(f"move:{write.number}", replace(write, done=True))


def _permissions(log: RunLog) -> Record:
    """The latest that the run's writes have recorded."""
    return {key: access for write in recorded(log) for key, access in write.permissions.items()}
