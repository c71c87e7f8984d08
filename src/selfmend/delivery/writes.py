"""Writes to the user's files. Each is recorded first, so it can be finished or taken back."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from selfmend.core.errors import ConflictError, UsageError
from selfmend.core.events import Applied
from selfmend.ledger.log import RunLog
from selfmend.refinement import decisions
from selfmend.refinement.rounds import Round, latest_rounds
from selfmend.workspace.moving import PartlyWrittenError
from selfmend.workspace.permissions import Permissions, Record

if TYPE_CHECKING:  # `show` reads moves too, and needs no agent.
    from selfmend.runtime.context import RunContext


@dataclass(frozen=True)
class Edit:
    """A round's best attempt, as a change to the project."""

    node: str
    round: int
    project: str
    origin: str
    snapshot: str
    commands: tuple[str, ...]
    """The checks that it passed."""

    @classmethod
    def of(cls, log: RunLog, round_: Round) -> "Edit | None":
        best = decisions.best(round_.attempts(log))
        if best is None or best.snapshot in (None, round_.origin):
            return None
        commands = round_.commands if best.accepted else ()
        return cls(
            round_.node, round_.number, round_.project, round_.origin, str(best.snapshot), commands
        )


@dataclass(frozen=True)
class Move:
    number: int
    before: str
    after: str
    edit: Edit | None
    """`None` takes back all earlier moves."""
    done: bool = False
    """Until then, the project may hold any part of it."""
    permissions: Record = field(default_factory=dict)


def moves(log: RunLog) -> list[Move]:
    return list(log.journal.under("move:", Move))


def since_undo(log: RunLog) -> list[Move]:
    """The moves that an undo would take back, those that were cut short included."""
    standing: list[Move] = []
    for move in moves(log):
        if move.edit:
            standing.append(move)
        elif move.done:
            standing = []
    return standing


def in_effect(log: RunLog) -> list[Move]:
    """The applied moves that have not been undone."""
    return [move for move in since_undo(log) if move.done]


def edits(log: RunLog) -> list[Edit]:
    """What the run has to show: all that it ever applied, then each node's best that it has not."""
    applied = [move.edit for move in moves(log) if move.edit]
    held = [Edit.of(log, round_) for round_ in latest_rounds(log)]
    return list({(edit.node, edit.round): edit for edit in [*applied, *held] if edit}.values())


async def write(run: "RunContext", before: str, after: str, edit: Edit | None) -> Sequence[str]:
    """Move the project from `before` to `after`. The caller holds the project's lock."""
    store = run.project.store
    for snapshot in (before, after):
        await asyncio.to_thread(store.keep, run.id, snapshot)
    number = max((move.number for move in moves(run.log)), default=0) + 1
    async with run.project.stillness():
        permissions = Permissions(store, run.project.root, before, after, _permissions(run.log))
        move = Move(number, before, after, edit, permissions=permissions.planned())
        run.journal.put(f"move:{number}", move)
        # Not in a thread: a cancellation must not come between the write and its record.
        try:
            run.project.move(before, after, _permissions(run.log))
        except (ConflictError, UsageError) as error:
            if not isinstance(error, PartlyWrittenError):
                run.journal.put(f"move:{number}", None)
            raise
        run.journal.put(
            f"move:{number}", replace(move, done=True, permissions=permissions.outcome())
        )
    paths = tuple(change.path for change in store.changes(before, after))
    if edit and paths:
        run.emit(Applied(edit.node, paths))
    return paths


async def settle(run: "RunContext") -> None:
    """Finish the last move, if a crash cut it short. The caller holds the project's lock.

    One that cannot be finished stays on record, so that an undo takes back the part that was made.
    """
    for move in moves(run.log)[-1:]:
        if not move.done:
            async with run.project.stillness():
                with suppress(ConflictError, UsageError):
                    run.project.move(move.before, move.after, _permissions(run.log))
                    run.journal.put(f"move:{move.number}", replace(move, done=True))


def _permissions(log: RunLog) -> Record:
    """The latest that the run's moves have recorded."""
    return {key: access for move in moves(log) for key, access in move.permissions.items()}
