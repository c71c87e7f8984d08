"""Puts a run's edits into the user's files, or takes them out, around later changes."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from selfmend.checks.command import Command
from selfmend.core.errors import CheckError, ConflictError, SelfmendError
from selfmend.core.text import first_line
from selfmend.refinement import moves
from selfmend.refinement.moves import Edit
from selfmend.refinement.run import Run
from selfmend.refinement.trials import trial


class MergeFailsCheckError(SelfmendError):
    """Two sets of edits merge cleanly and then fail together, so nothing was written."""

    def __init__(self, command: str, why: str) -> None:
        super().__init__(f"Merged with later changes, the edits fail `{command}`: {why}")
        self.command = command


async def deliver(run: Run, edit: Edit, *, siblings_from: int | None = None) -> Sequence[str]:
    """Apply an edit, and return the paths that changed.

    If the project has changed since, the merge must pass the edit's checks, and must not break
    those of the run's moves after the first `siblings_from`.
    """
    project = run.project
    async with project.lock():
        with suppress(ConflictError):
            moves.settle(run)
        if moves.is_applied(run.log, edit):
            return ()
        current = await asyncio.to_thread(project.snapshot)
        merged = await asyncio.to_thread(project.store.merge, edit.origin, current, edit.snapshot)
        if current not in (edit.project, merged):
            later = [] if siblings_from is None else moves.moves(run.log)[siblings_from:]
            siblings = [command for move in later if move.edit for command in move.edit.commands]
            for command in dict.fromkeys([*edit.commands, *siblings]):
                await _recheck(run, edit, command, current, merged)
        return await moves.write(run, current, merged, edit)


async def take_back(run: Run) -> Sequence[str]:
    """Undo all that the run applied, or nothing, and return the paths that changed."""
    project = run.project
    async with project.lock():
        moves.settle(run)
        standing = moves.in_effect(run.log)
        if not standing:
            return ()
        current = undone = await asyncio.to_thread(project.snapshot)
        for move in reversed(standing):
            undone = await asyncio.to_thread(project.store.merge, move.after, undone, move.before)
        return await moves.write(run, current, undone, None)


async def _recheck(run: Run, edit: Edit, command: str, current: str, merged: str) -> None:
    # A new baseline, since the user may have added or removed tests.
    check = Command(command)
    try:
        before = await trial(run, edit.node, check, current, None, place="private")
    except CheckError as error:
        raise MergeFailsCheckError(command, str(error)) from error
    if before.passed or command in edit.commands:
        after = await trial(run, edit.node, check, merged, before, place="private")
        if not after.passed:
            raise MergeFailsCheckError(command, first_line(after.feedback, 200))
