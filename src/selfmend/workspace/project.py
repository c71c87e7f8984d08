"""The user's folder, and the place outside it where selfmend keeps its state."""

import threading
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from selfmend.core.errors import UsageError
from selfmend.workspace.concurrency import lock
from selfmend.workspace.disk import explained, folders_of, survey
from selfmend.workspace.listing import project_files
from selfmend.workspace.moving import Move
from selfmend.workspace.permissions import Record
from selfmend.workspace.scanner import Scanner
from selfmend.workspace.shelf import Shelf
from selfmend.workspace.state import state_folder, write_note
from selfmend.workspace.store import Store
from selfmend.workspace.toolchains import Toolchains

UNREADABLE = "Make it readable, or list it in a .gitignore file."


class Project:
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
            self.state.mkdir(parents=True, exist_ok=True)
            self.state.chmod(0o700)  # It holds copies of files that may be private.
            self.store = Store(self.state / "store")
        self.shelf: Shelf | None = None
        """With one, copies share what setup makes, rather than run it each."""
        self.epoch = 0
        """Copies trust what they know of the project, and of themselves, until this changes."""
        self.toolchains: Toolchains = {}
        self._scanner: Scanner | None = None
        self._scanning = threading.Lock()

    def snapshot(self) -> str:
        """The user's files now: tracked, uncommitted and untracked, but not ignored ones."""
        with self._scanning, explained("take a snapshot", UNREADABLE):
            self.epoch, self.toolchains = self.epoch + 1, {}
            self._scanner = self._scanner or Scanner(self.store, self.root, self.state / "seen")
            return self._scanner.snapshot(project_files(self.root, self.store.path))

    def left_out(self) -> list[str]:
        """The topmost files and folders that a snapshot would not hold."""
        with explained("list the project", UNREADABLE):
            files = project_files(self.root, self.store.path)
            return sorted(survey(self.root, files, folders_of(files)).strays)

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

    def stillness(self) -> AbstractAsyncContextManager[None]:
        """Held for just one move, or one snapshot that must not see half of a move."""
        return lock(self.state / "stillness")
