"""Puts a run's edits into the user's files, or takes them out, around later changes."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from selfmend.checks.command import Command
from selfmend.core.check import Verdict
from selfmend.core.errors import CheckError, ConflictError, SelfmendError
from selfmend.core.text import first_line
from selfmend.delivery import writes
from selfmend.delivery.writes import Edit
from selfmend.runtime.check_runs import Place, trial
from selfmend.runtime.context import RunContext
from selfmend.workspace.project import Project
from selfmend.workspace.reverting import Step, revert, with_unlisted

CHECKS_AT_ONCE = 4


class MergeFailsCheckError(SelfmendError):
    """Two sets of edits merge cleanly and then fail together, so nothing was written."""

    def __init__(self, command: str, why: str) -> None:
        super().__init__(f"Merged with later changes, the edits fail `{command}`: {why}")
        self.command = command


class Courier:
    """Applies a run's edits. Those that wait at the same time are checked together.

    If the project has changed since an edit was made, the merge must pass the edit's checks, and
    must not break those of the edits that the run has applied meanwhile. One at a time, that
    would take a number of checks that grows with the square of the jobs under way.
    """

    def __init__(self, run: RunContext) -> None:
        self._run = run
        self._waiting: dict[Edit, int | None] = {}
        self._passed: dict[tuple[str, str], Verdict] = {}
        """By command and snapshot. The last merge's verdicts are the next one's baselines."""
        self._turn = asyncio.Lock()  # Unlike the project's lock, first come, first served.
        self._checking = asyncio.Semaphore(CHECKS_AT_ONCE)

    async def deliver(self, edit: Edit, *, siblings_from: int | None = None) -> Sequence[str]:
        """The paths that changed. The edit has seen the run's first `siblings_from` moves."""
        run, self._waiting[edit] = self._run, siblings_from
        try:
            async with self._turn, run.project.lock():
                await writes.settle(run)
                applied = {move.edit for move in writes.in_effect(run.log)}
                if edit in applied:
                    return ()
                if others := [one for one in self._waiting if one not in {edit, *applied}]:
                    with suppress(ConflictError, MergeFailsCheckError, CheckError):
                        return await self._apply([edit, *others])
                return await self._apply([edit])
        finally:
            del self._waiting[edit]

    async def _apply(self, edits: Sequence[Edit]) -> Sequence[str]:
        run, seen = self._run, [self._waiting[edit] for edit in edits]
        changes = [(edit.origin, edit.snapshot) for edit in edits]
        states = [await asyncio.to_thread(_current, run.project, changes)]
        for edit in edits:
            merge = run.project.store.merge
            states.append(await asyncio.to_thread(merge, edit.origin, states[-1], edit.snapshot))
        if edits[1:] or states[0] not in (edits[0].project, states[-1]):
            first = min((count for count in seen if count is not None), default=None)
            later = [] if first is None else [move.edit for move in writes.moves(run.log)[first:]]
            await self._recheck(edits, [*filter(None, later)], states[0], states[-1])
        if not all(edit in self._waiting for edit in edits):
            return await self._apply(edits[:1])  # One was cancelled meanwhile.
        steps = zip(states, states[1:], edits, strict=False)
        return [path for step in steps for path in await writes.write(run, *step)]

    async def _recheck(
        self, edits: Sequence[Edit], siblings: Sequence[Edit], current: str, merged: str
    ) -> None:
        required = {command for edit in edits for command in edit.commands}
        commands = dict.fromkeys(one for edit in [*edits, *siblings] for one in edit.commands)
        self._passed = {key: one for key, one in self._passed.items() if key[1] == current}

        async def compare(command: str) -> None:
            # A fresh copy is dear. Only a holdout needs one, and the edit's own pass.
            usual: Place = "private" if self._run.holdout else "pooled"
            final: Place = "private" if command in required else usual
            check = partial(trial, self._run, edits[0].node, Command(command), place=usual)
            async with self._checking:
                try:  # A new baseline, since the user may have added or removed tests.
                    before = self._passed.get((command, current)) or await check(current, None)
                except CheckError as error:
                    raise MergeFailsCheckError(command, str(error)) from error
                if before.passed or command in required:
                    after = await check(merged, before, place=final)
                    if not after.passed:
                        raise MergeFailsCheckError(command, first_line(after.feedback, 200))
                    self._passed[command, merged] = after

        for end in await asyncio.gather(*map(compare, commands), return_exceptions=True):
            if end:
                raise end


async def take_back(run: RunContext) -> Sequence[str]:
    """Undo all that the run applied, or nothing, and return the paths that changed."""
    project = run.project
    async with project.lock():
        await writes.settle(run)
        steps = [(move.before, move.after) for move in writes.since_undo(run.log)]
        if not steps:
            return ()
        current = await asyncio.to_thread(_current, project, steps)
        undone = await asyncio.to_thread(revert, project.store, current, steps)
        return await writes.write(run, current, undone, None)


def _current(project: Project, steps: Sequence[Step]) -> str:
    """The user's files now, with all that these steps touch, ignored or not."""
    return with_unlisted(project.store, project.root, project.snapshot(), steps)
