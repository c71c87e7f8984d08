"""Writes the difference between two snapshots into the user's own folder."""

import errno
import glob
import os
import stat
from contextlib import suppress
from pathlib import Path

from selfmend.core.errors import ConflictError
from selfmend.workspace.disk import (
    EXECUTABLE,
    LINK,
    create_file,
    is_folder,
    parents,
    read_file,
    remove,
)
from selfmend.workspace.listing import DRAFT_PREFIX
from selfmend.workspace.store import Entry, Store


class Move:
    def __init__(self, store: Store, root: Path, before: str, after: str) -> None:
        self._objects = store
        self._root = root
        self._before, self._after = store.tree(before), store.tree(after)
        self._edits = {c.path: self._after.files.get(c.path) for c in store.changes(before, after)}

    def carry_out(self) -> None:
        if conflicts := sorted(path for path in self._edits if not self._is_expected(path)):
            raise ConflictError(conflicts)
        for path, entry in self._edits.items():
            if self._current(path) != entry:
                self._require_writable(path)
        # Deletions go first: a file may be taking a folder's place, or the reverse.
        for path, entry in self._edits.items():
            if entry is None and not self._blocker(path):
                self._delete(path)
        for path, entry in self._edits.items():
            if entry and self._current(path) != entry:
                self._write(path, entry)

    def _is_expected(self, path: str) -> bool:
        """Whether the path is as it was before, as it will be after, or between the two."""
        old, new = self._before.files.get(path), self._after.files.get(path)
        if blocker := self._blocker(path):
            return blocker in self._edits
        target = self._root / path
        if is_folder(target):
            if new is None:
                return path in self._after.folders
            return old is None and self._will_be_empty(target)
        if target.exists() and not (target.is_file() or target.is_symlink()):
            return False
        return self._current(path) in (old, new)

    def _blocker(self, path: str) -> str | None:
        """The file or link that stands where the path needs a folder."""
        for parent in reversed(list(parents(path))):
            if not is_folder(self._root / parent):
                return parent if os.path.lexists(self._root / parent) else None
        return None

    def _will_be_empty(self, folder: Path) -> bool:
        return all(
            self._will_be_empty(inner)
            if is_folder(inner)
            else inner.relative_to(self._root).as_posix() in self._edits or _is_bytecode(inner)
            for inner in folder.iterdir()
        )

    def _current(self, path: str) -> Entry | None:
        target = self._root / path
        if self._blocker(path) or not (target.is_symlink() or target.is_file()):
            return None
        mode, data = read_file(target)
        return mode, self._objects.put(data)

    def _require_writable(self, path: str) -> None:
        folder = next(filter(is_folder, (self._root / path).parents))
        if not os.access(folder, os.W_OK | os.X_OK):
            raise PermissionError(errno.EACCES, "the folder is read-only", str(folder))

    def _delete(self, path: str) -> None:
        target = self._root / path
        if is_folder(target):
            return
        target.unlink(missing_ok=True)
        self._drop_bytecode(target)
        with suppress(OSError):  # The first folder that still holds something ends this.
            for parent in parents(path):
                if parent not in self._after.folders and (self._root / parent).exists():
                    (self._root / parent).rmdir()

    def _write(self, path: str, entry: Entry) -> None:
        target = self._root / path
        if is_folder(target):
            if not self._will_be_empty(target):
                raise ConflictError([path])
            remove(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        # The name is fixed, so the call that follows a crash takes up what the crash left.
        draft = target.with_name(DRAFT_PREFIX + entry[1])
        draft.unlink(missing_ok=True)
        try:
            create_file(draft, entry[0], self._objects.get(entry[1]))
            if entry[0] != LINK:
                _finish(draft, target, executable=entry[0] == EXECUTABLE)
            self._drop_bytecode(target)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def _drop_bytecode(self, source: Path) -> None:
        """Python trusts its cache while a source keeps its size and its second."""
        cache = source.parent / "__pycache__"
        if source.suffix == ".py" and is_folder(cache):
            with suppress(OSError):
                for compiled in cache.glob(f"{glob.escape(source.stem)}.*.pyc"):
                    if compiled.relative_to(self._root).as_posix() not in self._after.files:
                        compiled.unlink()
                cache.rmdir()


def _is_bytecode(path: Path) -> bool:
    return path.suffix == ".pyc" and path.parent.name == "__pycache__"


def _finish(draft: Path, target: Path, *, executable: bool) -> None:
    """Flush a draft, and give it the owner and permissions of the file that it replaces."""
    with draft.open("rb") as file:
        os.fsync(file)
    if target.is_file() and not target.is_symlink():
        old = target.stat()
        with suppress(OSError):
            os.chown(draft, old.st_uid, old.st_gid)
        bits = stat.S_IMODE(old.st_mode)
        if executable != bool(bits & stat.S_IXUSR):
            bits = bits | (bits & 0o444) >> 2 if executable else bits & ~0o111
        draft.chmod(bits)
