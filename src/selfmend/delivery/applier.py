"""Puts a run's edits into the user's files, or takes them out, around later changes."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from selfmend.checks.command import Command
from selfmend.core.check import Verdict
from selfmend.core.errors import CheckError, ConflictError, MergeFailsCheckError, SelfmendError
from selfmend.core.events import Applied
from selfmend.core.job import Edit
from selfmend.core.waivers import Waivers
from selfmend.delivery import writes
from selfmend.delivery.merges import tolerating, what_fails
from selfmend.delivery.separation import beside
from selfmend.ledger.log import RunLog
from selfmend.runtime.check_runs import Place
from selfmend.runtime.context import RunContext
from selfmend.runtime.waivers import of_nodes
from selfmend.workspace.project import Project
from selfmend.workspace.reverts import Step, revert, with_unlisted

CHECKS_AT_ONCE = 4
Verify = Callable[[str, str], Awaitable[None]]
"""Given the user's files and the merge, raises `MergeFailsCheckError` if that will not do."""


class Applier:
    """The `Delivery` that writes into the user's folder. Edits that wait together share checks.

    If the project has changed since an edit was made, the merge must pass the edit's checks, and
    must not break those of the edits that the run has applied meanwhile. One at a time, that
    would take a number of checks that grows with the square of the jobs under way.
    """

    def __init__(self, run: RunContext, require: Callable[[], None] = lambda: None) -> None:
        """`require` raises if the folder may not be written now."""
        self._run, self._require = run, require
        self._waiting: dict[Edit, int | None] = {}
        self._passed: dict[tuple[str, str], Verdict] = {}
        """By command and snapshot. The last merge's verdicts are the next one's baselines."""
        self._turn = asyncio.Lock()  # Unlike the project's lock, first come, first served.
        self._checking = asyncio.Semaphore(CHECKS_AT_ONCE)

    async def deliver(self, edit: Edit, *, siblings_from: int | None = None) -> Sequence[str]:
        run, self._waiting[edit] = self._run, siblings_from
        try:
            async with self._turn, run.project.lock():
                self._require()
                await writes.finish_interrupted(run.project, run.log)
                applied = {write.edit for write in writes.in_effect(run.log)}
                if edit in applied:
                    return ()
                if others := [one for one in self._waiting if one not in {edit, *applied}]:
                    with suppress(ConflictError, MergeFailsCheckError, CheckError):
                        return await self._apply([edit, *others])
                return await self._apply([edit])
        finally:
            del self._waiting[edit]

    async def deliver_all(
        self, edits: Sequence[Edit], unproven: Collection[Edit], verify: Verify
    ) -> Sequence[str]:
        """Merge and check edits that build on each other, and only then write any.

        `unproven` ones at the end are the user's risk, so the checks run without them.
        """
        run = self._run
        async with self._turn, run.project.lock():
            self._require()
            await writes.finish_interrupted(run.project, run.log)
            applied = [write.edit for write in writes.in_effect(run.log) if write.edit]
            if not (edits := [edit for edit in edits if edit not in applied]):
                return ()
            states = await self._merged(edits)
            proven = max((n for n, edit in enumerate(edits, 1) if edit not in unproven), default=0)
            if _is_unchecked(edits[:proven], states[: proven + 1]):
                # A task that was done again answers only to its latest checks.
                latest = {edit.node: edit for edit in edits[:proven]}
                siblings = [edit for edit in applied if edit.node not in latest]
                # An earlier task may have added or removed tests of a later one's command.
                pairs = zip(edits[:proven], states, strict=False)
                starts = {command: files for edit, files in pairs for command in edit.commands}
                await self._recheck([*latest.values()], siblings, states[0], states[proven], starts)
                await verify(states[0], states[proven])
            return await self._write(edits, states)

    async def _apply(self, edits: Sequence[Edit]) -> Sequence[str]:
        seen = [self._waiting[edit] for edit in edits]
        states = await self._merged(edits)
        if _is_unchecked(edits, states):
            first = min((count for count in seen if count is not None), default=None)
            later = [] if first is None else writes.recorded(self._run.log)[first:]
            siblings = [write.edit for write in later if write.edit]
            await self._recheck(edits, siblings, states[0], states[-1])
        if not all(edit in self._waiting for edit in edits):
            return await self._apply(edits[:1])  # One was cancelled meanwhile.
        return await self._write(edits, states)

    async def _merged(self, edits: Sequence[Edit]) -> Sequence[str]:
        """The user's files now, and after each edit."""
        project, changes = self._run.project, [(edit.origin, edit.snapshot) for edit in edits]
        states = [await asyncio.to_thread(_current, project, changes)]
        shared = writes.shared_paths(self._run.log)
        for origin, made in changes:
            if len(states) > 1:
                shared.update(change.path for change in project.store.changes(*states[-2:]))
            merging = partial(beside, project.store, origin, made, states[-1], shared)
            states.append(await asyncio.to_thread(merging))
        return states

    async def _write(self, edits: Sequence[Edit], states: Sequence[str]) -> Sequence[str]:
        run = self._run
        self._require()  # Checking a merge can take long.
        changed: list[str] = []
        for before, after, edit in zip(states, states[1:], edits, strict=False):
            if paths := await writes.carry_out(run.project, run.log, before, after, edit):
                run.events.emit(Applied(edit.node, paths))
                changed += paths
        return changed

    async def _recheck(
        self,
        edits: Sequence[Edit],
        siblings: Sequence[Edit],
        current: str,
        merged: str,
        starts: Mapping[str, str] | None = None,
    ) -> None:
        """`starts` has the files for a command's baseline, where they are not `current`."""
        run = self._run
        required = {command for edit in edits for command in edit.commands}
        commands = dict.fromkeys(one for edit in [*edits, *siblings] for one in edit.commands)
        self._passed = {key: one for key, one in self._passed.items() if key[1] == current}

        async def compare(command: str) -> None:
            # A fresh copy is slow, so only a holdout and the edit's own checks get one.
            usual: Place = "private" if run.checks.holdouts else "pooled"
            final: Place = "private" if command in required else usual
            owners = [edit.node for edit in [*edits, *siblings] if command in edit.commands]
            own = of_nodes(run.journal, owners, command)
            check = partial(run.checks.run, edits[0].node, Command(command))
            baseline = partial(self._baseline, edits[0].node, command, own, usual)
            start = (starts or {}).get(command, current)
            before, waivers = await baseline(start), own
            if command not in required and not (before and before.passed):
                return
            if all(of_nodes(run.journal, [one], command).targets for one in owners):
                users = before if start == current else await baseline(current)
                waivers = tolerating(own, users) if users else own
            try:
                after = await check(merged, before, place=final, waivers={command: waivers})
            except CheckError as error:
                raise MergeFailsCheckError(command, str(error)) from error
            if not after.passed:
                hidden = run.checks.is_holdout(command)
                told = replace(after, tests={}) if hidden else after
                raise MergeFailsCheckError(command, what_fails(told))
            self._passed[command, merged] = after

        async def in_turn(command: str) -> None:
            async with self._checking:
                await compare(command)

        for end in await asyncio.gather(*map(in_turn, commands), return_exceptions=True):
            if end:
                raise end

    async def _baseline(
        self, node: str, command: str, waivers: Waivers, place: Place, files: str
    ) -> Verdict | None:
        """A new one, since the user may have added or removed tests."""
        try:
            return self._passed.get((command, files)) or await self._run.checks.run(
                node, Command(command), files, None, place=place, waivers={command: waivers}
            )
        except CheckError:  # The command may need what the edits bring.
            return None


def _is_unchecked(edits: Sequence[Edit], states: Sequence[str]) -> bool:
    """Whether the edits change anything, and one lands on other files than it was made on."""
    moved = any(edit.project != before for edit, before in zip(edits, states, strict=False))
    return moved and states[0] != states[-1]


async def take_back(
    project: Project, log: RunLog, moved: str | None = None, nodes: Container[str] | None = None
) -> Sequence[str]:
    """Undo all that the run, or these of its nodes, applied, or nothing. Returns what changed.

    `moved` says that the user is on another branch, to which the edits may have come along.
    """
    async with project.lock():
        if not moved:
            await writes.finish_interrupted(project, log)
        due = [
            write
            for write in writes.since_undo(log)
            if nodes is None or (write.edit and write.edit.node in nodes)
        ]
        if not (steps := [(write.before, write.after) for write in due]):
            return ()
        current = await asyncio.to_thread(_current, project, steps)
        undone = await asyncio.to_thread(revert, project.store, current, steps)
        if moved and undone == current:
            raise SelfmendError(f"{moved} Its edits are not here, so go back to undo them.")
        undoes = tuple(write.number for write in due)
        return await writes.carry_out(project, log, current, undone, None, undoes)


def _current(project: Project, steps: Sequence[Step]) -> str:
    """The user's files now, with all that these steps touch, ignored or not."""
    return with_unlisted(project.store, project.root, project.snapshot(), steps)
