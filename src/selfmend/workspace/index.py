"""Moves files between a folder and the store. Git's index lets it skip unchanged ones."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from selfmend.workspace.git import GitError, as_records, git, line, records
from selfmend.workspace.store import Store

Statuses = Mapping[str, os.stat_result]
"""Files and links that are in the folder, by path."""


class Index:
    def __init__(self, store: Store, folder: Path, file: Path) -> None:
        self._store, self._folder, self._file = store, folder, file

    def record(self, files: Statuses) -> str:
        """Store exactly these files, and return their tree."""
        try:
            return self._record(files)
        except GitError:
            self._file.unlink(missing_ok=True)  # It may name contents that have been collected.
            return self._record(files)

    def check_out(self, tree: str, present: Statuses) -> list[str]:
        """Write each file of the tree that is not `present` as it should be, and return those."""
        with self._editing() as draft:
            differing = records(self._git(draft, "diff-index", "-z", "--name-only", tree))
            files = self._store.tree(tree).files
            wanted = sorted(
                path for path in {*differing, *self._written_since(present)} if path in files
            )
            if wanted:
                self._git(draft, "read-tree", "--reset", "-i", tree)
                for path in filter(present.__contains__, wanted):
                    (self._folder / path).unlink()
                self._git(draft, "checkout-index", "-f", "-u", paths=wanted)
        return wanted

    def had_more_than(self, tree: str) -> bool:
        """Whether the folder has held a file that the tree lacks."""
        added = ("diff-index", "--cached", "--name-only", "--diff-filter=A", tree)
        return bool(self._git(self._file, *added))

    def refresh(self, paths: Iterable[str]) -> None:
        """Note that these files have new times or permissions, and the same content."""
        with self._editing() as draft:
            self._git(draft, "update-index", "--info-only", paths=paths)

    def _record(self, files: Statuses) -> str:
        with self._editing() as draft:
            gone = set(records(self._git(draft, "ls-files", "-z"))) - files.keys()
            if forgotten := [*gone, *self._written_since(files)]:
                self._git(draft, "update-index", "--force-remove", paths=forgotten)
            self._git(draft, "update-index", "--add", "--remove", "--replace", paths=sorted(files))
            return line(self._git(draft, "write-tree"))

    def _written_since(self, files: Statuses) -> list[str]:
        """The files touched since the index was saved. Git, comparing seconds, can miss them."""
        with suppress(FileNotFoundError):
            written = self._file.stat().st_mtime_ns
            return [path for path, status in files.items() if status.st_ctime_ns >= written]
        return []

    @contextmanager
    def _editing(self) -> Iterator[Path]:
        """Yields a copy of the index that replaces it at the end, so that it is never locked."""
        with self._store.temporary_index() as draft:
            with suppress(FileNotFoundError):
                shutil.copy2(self._file, draft)
            yield draft
            with suppress(FileNotFoundError):
                draft.replace(self._file)

    def _git(self, index: Path, *args: str, paths: Iterable[str] | None = None) -> bytes:
        return git(
            *args,
            *(() if paths is None else ("-z", "--stdin")),
            cwd=self._folder,
            stdin=as_records(paths or ()),
            env={**self._store.as_git_dir, "GIT_INDEX_FILE": str(index)},
        )
