"""Moves files between a folder and the store. Git's index lets it skip unchanged ones."""

import shutil
import time
from collections.abc import Callable, Container, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from pathlib import Path

from selfmend.workspace.disk import load, save, statuses
from selfmend.workspace.git import GitError, as_records, git, line, records
from selfmend.workspace.scans import CLOCK_TICK_NS
from selfmend.workspace.store import Store


class Index:
    def __init__(self, store: Store, folder: Path, file: Path) -> None:
        self._store, self._folder, self._file = store, folder, file
        self._notes = file.with_name(f"{file.name}-recent")

    def record(self, files: Set[str], approve: Callable[[list[str]], object] = len) -> str:
        """Store exactly these files, and return their tree.

        `approve` is shown the new and changed ones before they are read, and may raise.
        """
        try:
            return self._record(files, approve)
        except GitError:
            self._file.unlink(missing_ok=True)  # It may name contents that have been collected.
            return self._record(files, approve)

    def check_out(self, tree: str, present: Container[str]) -> list[str]:
        """Write each file of the tree that is not `present` as it should be, and return those."""
        with self._editing() as draft:
            differing = records(self._git(draft, "diff-index", "-z", "--name-only", tree))
            files = self._store.tree(tree).files
            wanted = sorted(path for path in {*differing, *self._written_since()} if path in files)
            if wanted:
                self._git(draft, "read-tree", "--reset", "-i", tree)
                for path in filter(present.__contains__, wanted):
                    (self._folder / path).unlink()
                self._git(draft, "checkout-index", "-f", "-u", paths=wanted)
            self._note_recent(wanted)
        return wanted

    def had_more_than(self, tree: str) -> bool:
        """Whether the folder has held a file that the tree lacks."""
        added = ("diff-index", "--cached", "--name-only", "--diff-filter=A", tree)
        return bool(self._git(self._file, *added))

    def refresh(self, paths: Sequence[str]) -> None:
        """Note that these files have new times or permissions, and the same content."""
        with self._editing() as draft:
            self._git(draft, "update-index", "--info-only", paths=paths)
            self._note_recent(paths)

    def _record(self, files: Set[str], approve: Callable[[list[str]], object]) -> str:
        with self._editing() as draft:
            known = set(records(self._git(draft, "ls-files", "-z")))
            touched = records(self._git(draft, "diff-files", "-z", "--name-only"))
            unchanged = (known & files).difference(touched, self._written_since())
            approve(changed := sorted(files - unchanged))
            if forgotten := known - unchanged:
                self._git(draft, "update-index", "--force-remove", paths=forgotten)
            if changed:
                self._git(draft, "update-index", "--add", "--remove", "--replace", paths=changed)
            self._note_recent(changed)
            return line(self._git(draft, "write-tree"))

    def _note_recent(self, entered: Iterable[str]) -> None:
        """Git compares whole seconds, so it can miss a new change to a file just changed."""
        found = statuses(self._folder, {*entered, *load(self._notes)})
        since = self._began - CLOCK_TICK_NS
        save(self._notes, {path: 0 for path, now in found if now.st_ctime_ns >= since})

    def _written_since(self) -> list[str]:
        """Those of the recently changed files that were touched since the index was saved."""
        with suppress(FileNotFoundError):
            saved, recent = self._file.stat().st_mtime_ns, statuses(self._folder, load(self._notes))
            return [path for path, status in recent if status.st_ctime_ns >= saved]
        return []

    @contextmanager
    def _editing(self) -> Iterator[Path]:
        """Yields a copy of the index that replaces it at the end, so that it is never locked."""
        self._began = time.time_ns()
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
