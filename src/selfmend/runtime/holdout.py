"""The holdout: a second check, whose files and output the agent never sees."""

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import asdict, dataclass, replace

from selfmend.checks.command import execute
from selfmend.checks.comparison import compare
from selfmend.checks.integrity.holdout_files import HoldoutFiles, as_hidden
from selfmend.checks.integrity.reach import Listing, Reach, named_by, words_of
from selfmend.core.errors import CheckError
from selfmend.core.settings import Settings
from selfmend.ledger.journal import Journal
from selfmend.workspace.copies import WorkingCopy
from selfmend.workspace.inventory import matcher
from selfmend.workspace.project import Project
from selfmend.workspace.reads import start_watching, was_read
from selfmend.workspace.withheld import Hidden, files_beside

NO_FILES = "none"
_OWN = "own holdout:"
NAME_THEM = (
    "Keep its tests in files of their own, and name those with --holdout-files GLOB. "
    f"If it has none to hide, pass --holdout-files {NO_FILES}."
)
PrivateCopy = Callable[[], AbstractAsyncContextManager[WorkingCopy]]
"""Leases a fresh copy that has all of the project."""


class UnknownHoldoutError(CheckError):
    """It is not known which files to hide."""


@dataclass(frozen=True)
class OwnHoldout:
    """One that a task has in place of the run's. It is hidden from every agent."""

    command: str
    files: tuple[str, ...]
    visible: tuple[str, ...]
    """The commands of the task's check."""


def note_own(journal: Journal, node: str, own: OwnHoldout | None) -> None:
    if journal.get(_OWN + node, OwnHoldout) != own:
        journal.stage(_OWN + node, own)


def own_holdouts(journal: Journal) -> dict[str, OwnHoldout]:
    return dict(journal.items(_OWN, OwnHoldout))


def holdouts_of(
    settings: Settings, project: Callable[[], Project], journal: Journal
) -> dict[str, "Holdout"]:
    """By the path of the task that has it. The run's own is under the empty path."""
    found = (
        {"": Holdout(settings.holdout, settings, project(), journal)} if settings.holdout else {}
    )
    for node, own in own_holdouts(journal).items():
        chosen = {"holdout_files": own.files, "check": " && ".join(own.visible) or settings.check}
        found[node] = Holdout(own.command, settings.model_copy(update=chosen), project(), journal)
    return found


class Holdout:
    """Finds the holdout's files for each round, and keeps what it found in the run's journal."""

    def __init__(
        self, command: str, settings: Settings, project: Project, journal: Journal
    ) -> None:
        self.command = command
        absolute = (word for word in words_of(command) if word.startswith("/"))
        self.outside = tuple(filter(os.path.exists, absolute))
        self._settings, self._project, self._journal = settings, project, journal
        self._key = f"holdout:{command}:{' '.join(settings.holdout_files)}"

    @property
    def hidden(self) -> Hidden:
        """All that rounds have found. Before the first, what the command alone names."""
        if found := self._journal.get(self._key, Hidden):
            return found
        root, visible = self._project.root, self._settings.check or ""
        return Hidden(tuple(sorted({*named_by(self.command, root)} - {*named_by(visible, root)})))

    async def find_once(self, snapshot: str, lease: PrivateCopy) -> Hidden:
        """For another job than its own, which need not run it again."""
        return self._journal.get(self._key, Hidden) or await self.find(snapshot, (), lease)

    async def find(self, snapshot: str, visible: Sequence[str], lease: PrivateCopy) -> Hidden:
        """The files to hide from a job whose check runs the `visible` commands."""
        tracked = await asyncio.to_thread(self._project.store.files, snapshot)
        if globs := self._settings.holdout_files:
            listing, paths = await asyncio.to_thread(self._matching, globs, tracked)
        else:
            visible = visible or list(filter(None, [self._settings.check]))
            listing, paths = await self._observed(visible, lease)
        found = await asyncio.to_thread(as_hidden, paths, listing, tracked)
        earlier = self._journal.get(self._key, Hidden) or Hidden()
        self._journal.put(self._key, asdict(found | earlier))
        return found

    def _matching(self, globs: Sequence[str], tracked: Sequence[str]) -> tuple[Listing, set[str]]:
        listing = Listing(self._project.root, [*tracked, *files_beside(self._project.inventory())])
        globs = [glob.removeprefix("./") for glob in globs if glob != NO_FILES]
        for glob in globs:
            if not glob.startswith("!") and not any(map(matcher((glob,)), listing.paths)):
                problem = f"--holdout-files {glob} matches no file of the project."
                raise UnknownHoldoutError(problem, "Write it as a line of .gitignore would be.")
        return listing, set(filter(matcher(tuple(globs)), listing.paths))

    async def _observed(
        self, visible: Sequence[str], lease: PrivateCopy
    ) -> tuple[Listing, set[str]]:
        ours = await self._reach([self.command], lease)
        theirs = await self._reach(visible, lease) if visible else Reach(ours.listing, ())
        files = HoldoutFiles(ours, replace(theirs, listing=ours.listing))
        if doubt := await asyncio.to_thread(lambda: files.doubt):
            problem = f"selfmend cannot tell which files to hide for the holdout `{self.command}`"
            raise UnknownHoldoutError(f"{problem}: {doubt}.", NAME_THEM)
        return ours.listing, await asyncio.to_thread(lambda: files.paths)

    async def _reach(self, commands: Sequence[str], lease: PrivateCopy) -> Reach:
        """Run the commands to see what they use. Nothing that they print is kept."""
        async with lease() as copy:
            files = await asyncio.to_thread(copy.files)
            watched = await asyncio.to_thread(start_watching, list(files.values()), copy.scratch)
            runs = [await execute(one, copy, self._settings.check_timeout) for one in commands]
            opened = await asyncio.to_thread(frozenset, (f for f in files if was_read(files[f])))
        outcomes = {case.id: case.outcome for run in runs for case in compare(run.reports, None)}
        return Reach(Listing(self._project.root, files), commands, opened, outcomes, watched)
