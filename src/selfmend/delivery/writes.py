"""Writes to the user's files. Each is recorded first, so it can be finished or taken back."""

import asyncio
from collections.abc import Iterable, Iterator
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
_WITHDRAWN = "paths of withdrawn edits"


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


@dataclass(frozen=True)
class _RelativesWrite:
    """A write by a fork of this run, or by a run that it forked from."""

    number: int
    run: str
    applies: Edit | None
    takes_back: frozenset[Edit | None]


def recorded(log: RunLog) -> list[Write]:
    return list(log.journal.under("move:", Write))


def since_undo(log: RunLog) -> list[Write]:
    """The writes that an undo would take back, those that were cut short included."""
    standing: list[Write] = []
    offered: dict[Edit | None, Write] = {}  # What a relative can put back.
    dropped = given_up(log)
    history: list[Write | _RelativesWrite] = [*recorded(log), *_of_relatives(log)]
    for write in sorted(history, key=lambda one: one.number):
        if isinstance(write, _RelativesWrite):
            standing = [one for one in standing if one.edit not in write.takes_back]
            if (again := offered.get(write.applies)) and again not in standing:
                standing.append(again)
        elif edit := write.edit:
            standing.append(write)
            if write.done and (edit.node, edit.round) not in dropped:
                offered[edit] = write
        elif write.done:
            standing = [one for one in standing if write.undoes and one.number not in write.undoes]
    return standing


def note_fork(log: RunLog, fork: str) -> None:
    """Call before the journal is copied. The two runs then share the writes made so far."""
    log.journal.put(_RELATIVES, sorted({*(log.journal.get(_RELATIVES, list) or ()), log.id, fork}))


def undoing_relative(log: RunLog) -> str | None:
    """The last relative to take back an edit of this run's that is still missing."""
    missing = {one.edit for one in recorded(log)} - {one.edit for one in since_undo(log)}
    undos = (one for one in _of_relatives(log) if one.takes_back & missing)
    return max(((one.number, one.run) for one in undos), default=(0, None))[1]


def _of_relatives(log: RunLog) -> Iterator[_RelativesWrite]:
    """Those that this run has no copy of. A family's writes are numbered in one series."""
    due, seen = set(log.journal.get(_RELATIVES, list) or ()), {log.id}
    known = {write.number for write in recorded(log)} if due else set()
    while due := due - seen:
        seen.add(run := min(due))
        due.update(peek(log.ledger, run, _RELATIVES).get(_RELATIVES, ()))
        theirs = [as_record(Write, one) for one in peek(log.ledger, run, "move:").values()]
        for write in (one for one in theirs if one.number not in known):
            known.add(write.number)
            undone = (one for one in theirs if one.number in write.undoes and one.paths)
            taken = frozenset(one.edit for one in undone if write.done)
            yield _RelativesWrite(write.number, run, write.edit if write.done else None, taken)


def in_effect(log: RunLog) -> list[Write]:
    """The applied writes that have not been undone."""
    return [write for write in since_undo(log) if write.done]


def note_wait(log: RunLog) -> None:
    """The run ends to wait for the user, so any later write is at the user's word."""
    log.journal.stage(_AT_WAIT, len(recorded(log)))


def applied_since_wait(log: RunLog) -> set[str]:
    """The nodes whose edits the user has applied since the run ended to wait."""
    if (count := log.journal.get(_AT_WAIT, int)) is None:
        return set()
    standing = in_effect(log)
    return {one.edit.node for one in recorded(log)[count:] if one.edit and one in standing}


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


def note_withdrawn(log: RunLog, paths: Iterable[str]) -> None:
    """An edit of these files was never applied and never will be, but others were made on it."""
    log.journal.stage(_WITHDRAWN, sorted({*(log.journal.get(_WITHDRAWN, list) or ()), *paths}))


def shared_paths(log: RunLog) -> set[str]:
    """The files in which the run's other work has come or gone since an edit was made."""
    dropped = given_up(log)
    gone = (one for one in recorded(log) if one.edit and (one.edit.node, one.edit.round) in dropped)
    written = {path for write in (*in_effect(log), *gone) for path in write.paths}
    return written.union(log.journal.get(_WITHDRAWN, list) or ())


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
    numbers = [one.number for one in recorded(log)] + [one.number for one in _of_relatives(log)]
    number = max(numbers, default=0) + 1
    key, paths = f"move:{number}", tuple(change.path for change in store.changes(before, after))
    async with project.write_lock():
        permissions = AccessPlan(store, project.root, before, after, _permissions(log))
        planned = permissions.planned()
        write = Write(number, before, after, edit, False, planned, paths, undoes)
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
