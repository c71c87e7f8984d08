"""Writes the difference between two snapshots into the user's own folder: all of it, or none."""

import glob
import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from selfmend.core.errors import ConflictError, UsageError
from selfmend.workspace.disk import EXECUTABLE, LINK, is_folder, parents, read_file, remove
from selfmend.workspace.inventory import DRAFT_PREFIX
from selfmend.workspace.permissions import Access, AccessPlan, Record, copy_attributes
from selfmend.workspace.store import Store

CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store")
"""Tools leave these behind and make them again, so they go with their folder."""


class PartlyWrittenError(UsageError):
    """A move failed, and so did putting back what it had written."""


class Move:
    """Takes a folder from one snapshot to another, keeping backups until all is written."""

    def __init__(
        self, store: Store, root: Path, before: str, after: str, known: Record | None = None
    ) -> None:
        """`known` holds the permissions that were recorded for this move and for earlier ones."""
        self._store, self._root = store, root
        self._before, self._after = before, after
        self._old, self._new = store.tree(before).files, store.tree(after).files
        self._paths = dict.fromkeys(change.path for change in store.changes(before, after))
        self._permissions = AccessPlan(store, root, before, after, known or {})
        self._rollback: list[Callable[[], object]] = []

    def carry_out(self) -> None:
        if conflicts := sorted(path for path in self._paths if not self._is_expected(path)):
            raise ConflictError(conflicts)
        try:
            # Deletions go first: a file may be taking a folder's place, or the reverse.
            for path in sorted(self._paths, key=self._new.__contains__):
                with _errors_naming(self._root / path):
                    (self._write if path in self._new else self._delete)(path)
        except BaseException as error:
            self._roll_back(error)
            raise
        for path in self._paths:
            if not blocker(self._root, path):
                with suppress(OSError):  # The move is made, whatever becomes of these.
                    self._tidy(path)

    def _is_expected(self, path: str) -> bool:
        """Whether the path is as it was before, as it will be after, or between the two."""
        if in_the_way := blocker(self._root, path):
            return in_the_way in self._paths
        target = self._root / path
        if is_folder(target):
            if path not in self._new:
                return path in self._store.tree(self._after).folders
            return path not in self._old and self._will_be_empty(path)
        if target.exists() and not (target.is_file() or target.is_symlink()):
            return False
        found = on_disk(self._root, path)
        return any(holds(self._store, side, path, found) for side in (self._before, self._after))

    def _will_be_empty(self, folder: str) -> bool:
        inside = (f"{folder}/{entry.name}" for entry in (self._root / folder).iterdir())
        return all(
            self._is_leftover(path)
            or (self._will_be_empty(path) if is_folder(self._root / path) else path in self._paths)
            for path in inside
        )

    def _is_leftover(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        wanted = path in self._new or path in self._store.tree(self._after).folders
        return not wanted and (name in CACHES or name.startswith(DRAFT_PREFIX))

    def _delete(self, path: str) -> None:
        if on_disk(self._root, path):
            self._set_aside(self._root / path)

    def _write(self, path: str) -> None:
        target, mode, found = self._root / path, self._new[path][0], on_disk(self._root, path)
        if found and holds(self._store, self._after, path, found):
            old_mode = self._old.get(path, ("",))[0]
            if mode in (found[0], old_mode):
                return
        if is_folder(target):
            if not self._will_be_empty(path):
                raise ConflictError([path])
            self._set_aside(target)
        self._make_folders(path)
        draft, backup = _beside(target, "new"), _beside(target, "old")
        self._rollback.append(partial(remove, draft))
        data = self._store.read(self._after, path) or b""
        _create(draft, mode, data, self._permissions.of_file(path))
        if found:
            if LINK not in (mode, found[0]):
                copy_attributes(target, draft)
            self._back_up(target, *found)
        draft.replace(target)
        self._rollback.append(partial(backup.replace, target) if found else target.unlink)

    def _set_aside(self, target: Path) -> None:
        remove(backup := _beside(target, "old"))
        target.rename(backup)
        self._rollback.append(partial(backup.rename, target))

    def _back_up(self, target: Path, mode: str, data: bytes) -> None:
        """Keep the file under a second name, so that even on a full disk a rename restores it."""
        remove(backup := _beside(target, "old"))
        # Once it is back, this finds nothing. If that fails, the store has its content.
        self._rollback.append(partial(remove, backup))
        try:
            os.link(target, backup, follow_symlinks=False)
        except OSError:  # Not every file system has hard links.
            _create(backup, mode, data, Access.of(target.lstat()))

    def _make_folders(self, path: str) -> None:
        for folder in reversed(_folders_above(path)):
            if not is_folder(target := self._root / folder):
                access = self._permissions.of_folder(folder)
                target.mkdir(0o700 if access else 0o777)
                self._rollback.append(target.rmdir)
                if access:
                    access.give_to(target)

    def _roll_back(self, cause: BaseException) -> None:
        failures = []
        for step in reversed(self._rollback):
            try:
                step()
            except OSError as error:
                failures.append(error)
        if failures:
            raise PartlyWrittenError(
                f"Writing failed ({cause}), and so did putting the files back ({failures[0]}). "
                "Put that right, then repeat the command to finish, or undo the run."
            ) from cause

    def _tidy(self, path: str) -> None:
        target = self._root / path
        for kind in ("old", "new"):
            remove(_beside(target, kind))
        self._drop_bytecode(path)
        wanted = self._store.tree(self._after).folders
        for folder in _folders_above(path):
            if folder in wanted or self._permissions.predates_its_files(folder):
                return
            if is_folder(place := self._root / folder):
                if not all(self._is_leftover(f"{folder}/{one.name}") for one in place.iterdir()):
                    return
                remove(place)

    def _drop_bytecode(self, path: str) -> None:
        """Delete a source's .pyc files: Python misses an edit that keeps its size and second."""
        source = Path(path)
        cache = source.parent / "__pycache__"
        if source.suffix == ".py" and is_folder(self._root / cache):
            with suppress(OSError):
                for compiled in (self._root / cache).glob(f"{glob.escape(source.stem)}.*.pyc"):
                    if (cache / compiled.name).as_posix() not in self._new:
                        compiled.unlink()
                (self._root / cache).rmdir()


def blocker(root: Path, path: str) -> str | None:
    """The file or link that stands where the path needs a folder."""
    for folder in reversed(_folders_above(path)):
        if not is_folder(root / folder):
            return folder if os.path.lexists(root / folder) else None
    return None


def on_disk(root: Path, path: str) -> tuple[str, bytes] | None:
    """The git mode and the content of the file or link at a path, through no other link."""
    target = root / path
    if blocker(root, path) or not (target.is_symlink() or target.is_file()):
        return None
    return read_file(target)


def holds(store: Store, snapshot: str, path: str, found: tuple[str, bytes] | None) -> bool:
    """Whether the snapshot has at a path what `on_disk` found, but for the executable bit."""
    entry = store.tree(snapshot).files.get(path)
    if entry is None or found is None:
        return entry is None and found is None
    return (entry[0] == LINK) == (found[0] == LINK) and store.read(snapshot, path) == found[1]


def _folders_above(path: str) -> list[str]:
    """The path's folders, innermost first, without those that hold the project itself."""
    return [folder for folder in parents(path) if folder.rpartition("/")[2] != ".."]


def _beside(target: Path, kind: str) -> Path:
    """The path of a draft or backup. It is fixed, so that a retry clears what a crash left."""
    digest = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    return target.with_name(f"{DRAFT_PREFIX}{digest}.{kind}")


def _create(path: Path, mode: str, data: bytes, access: Access | None) -> None:
    """Make a flushed file, or a link, that is at no moment more readable than `access` says."""
    remove(path)
    if mode == LINK:
        path.symlink_to(os.fsdecode(data))
        return
    bits = 0o600 if access else 0o777 if mode == EXECUTABLE else 0o666
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, bits), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file)
    if access:
        access.give_to(path)


@contextmanager
def _errors_naming(target: Path) -> Iterator[None]:
    """Have an error name the user's file, and not a draft."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from error
