"""Writes to the user's files. Each is recorded first, so it can be finished or taken back."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from selfmend.core.errors import ConflictError
from selfmend.core.events import Applied
from selfmend.ledger.log import RunLog
from selfmend.refinement import decisions
from selfmend.refinement.rounds import Round, latest_rounds

if TYPE_CHECKING:  # `show` reads moves too, and needs no agent.
    from selfmend.refinement.run import Run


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


def moves(log: RunLog) -> list[Move]:
    return list(log.journal.under("move:", Move))


def in_effect(log: RunLog) -> list[Move]:
    """The applied moves that have not been undone."""
    standing: list[Move] = []
    for move in moves(log):
        if move.done:
            standing = [*standing, move] if move.edit else []
    return standing


def edits(log: RunLog) -> list[Edit]:
    """What the run has to show: all that it ever applied, then each node's best that it has not."""
    applied = [move.edit for move in moves(log) if move.edit]
    held = [Edit.of(log, round_) for round_ in latest_rounds(log)]
    return list({(edit.node, edit.round): edit for edit in [*applied, *held] if edit}.values())


async def write(run: "Run", before: str, after: str, edit: Edit | None) -> Sequence[str]:
    """Move the project from `before` to `after`. The caller holds the project's lock."""
    store = run.project.store
    for snapshot in (before, after):
        await asyncio.to_thread(store.keep, run.id, snapshot)
    number = max((move.number for move in moves(run.log)), default=0) + 1
    move = Move(number, before, after, edit)
    async with run.project.stillness():
        run.journal.put(f"move:{number}", move)
        _finish(run, move)
    paths = tuple(change.path for change in store.changes(before, after))
    if edit and paths:
        run.emit(Applied(edit.node, paths))
    return paths


async def settle(run: "Run") -> None:
    """Finish a move that a crash cut short. The caller holds the project's lock."""
    for move in moves(run.log):
        if not move.done:
            async with run.project.stillness():
                _finish(run, move)


def _finish(run: "Run", move: Move) -> None:
    # Not in a thread: a cancellation must not come between the write and its record.
    try:
        run.project.move(move.before, move.after)
    except ConflictError:
        run.journal.put(f"move:{move.number}", None)
        raise
    run.journal.put(f"move:{move.number}", replace(move, done=True))
