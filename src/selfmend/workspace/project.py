"""The user's folder, and the place outside it where selfmend keeps its state."""

import threading
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from selfmend.core.errors import UsageError
from selfmend.workspace.concurrency import lock
from selfmend.workspace.disk import explained
from selfmend.workspace.inventory import Inventory, take_inventory
from selfmend.workspace.moves import Move
from selfmend.workspace.permissions import Record
from selfmend.workspace.repository import Repository
from selfmend.workspace.state import make_state_folder, state_folder, write_note
from selfmend.workspace.store import Store

UNREADABLE = "Make it readable, or list it in a .gitignore file."


class Project:
    """A user's folder, with the store of its snapshots."""

    def __init__(self, root: Path, home: Path) -> None:
        self.root = root.resolve()
        self.home = home.resolve()
        self.state = state_folder(root, self.home)
        if not self.root.is_dir():
            raise UsageError(f"{root} is not a folder. Name the project's folder with --dir.")
        if self.state.is_relative_to(self.root):
            raise UsageError(
                f"selfmend's own folder, {self.home}, is inside the project {self.root}. "
                "Set SELFMEND_HOME to a folder outside it, or choose a smaller project with --dir."
            )
        with explained("create selfmend's folder", "Set SELFMEND_HOME to a writable folder."):
            make_state_folder(self.state, self.root)
            self.store = Store(self.state / "store")
        self.allow: Sequence[str] = ()
        """The globs of `--allow`, which can bring more files into a snapshot."""
        self.is_stand_in = False
        """It stands in for a folder on another machine, or in the past, and has no repository."""
        self.kept_from_agents: Sequence[str] = ()
        self.kept_from_checks: Sequence[str] = ()
        """Paths among the ignored files, from the repository's top, that their copies lack."""
        self._inventory: Inventory | None = None
        self._scanning = threading.RLock()

    def snapshot(self) -> str:
        """The user's files now: tracked, uncommitted and untracked, but not ignored ones."""
        with self._scanning:
            self._inventory = None
            return self.inventory().snapshot

    def inventory(self) -> Inventory:
        """What the folder held at the latest snapshot."""
        with self._scanning, explained("take a snapshot", UNREADABLE):
            if self._inventory is None or not self.store.holds(self._inventory.tree):
                index = self.state / "index"
                self._inventory = take_inventory(self.root, self.allow, self.store, index)
            return self._inventory

    def patch(self, before: str, after: str) -> str:
        """The changes between two snapshots, as `git apply` takes them in the user's folder."""
        repository = Repository.around(self.root)
        prefix = "/".join(self.root.relative_to(repository.top).parts) if repository else ""
        return self.store.diff(*(self.store.from_above(one, prefix) for one in (before, after)))

    def move(self, before: str, after: str, permissions: Record | None = None) -> None:
        """Write the changes between two snapshots into the user's folder: all, or none.

        Each file that they touch must be as in `before` or `after`, or this raises `ConflictError`
        and writes nothing. After a crash, call it again. To undo, swap the arguments.
        """
        with explained("write to the project", "Put that right and try again; nothing is lost."):
            Move(self.store, self.root, before, after, permissions).carry_out()
            write_note(self.state, self.root)  # It describes files that may just have changed.

    def lock(self) -> AbstractAsyncContextManager[None]:
        """Exclude other tasks and processes, from a snapshot until the move that relies on it."""
        return lock(self.state / "lock")

    def write_lock(self) -> AbstractAsyncContextManager[None]:
        """Held for just one move, or one snapshot that must not see half of a move."""
        return lock(self.state / "stillness")
