"""Reads a folder into the store, opening only the files that changed since the last time."""

import os
import time
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from selfmend.core.errors import UsageError
from selfmend.workspace.disk import Signature, folders_of, load, save, signature, survey
from selfmend.workspace.objects import Entry, object_id, read_file
from selfmend.workspace.store import Store
from selfmend.workspace.trees import EMPTY, Tree, differences, edits_between

MAX_FILES = 200_000
MAX_BYTES = 2 * 2**30
MAX_FILE_BYTES = 512 * 2**20
SECOND = 10**9
ADVICE = "List what is not source in a .gitignore file, or choose a smaller folder with --dir."


class Scanner:
    def __init__(self, store: Store, folder: Path, notes: Path) -> None:
        self._store = store
        self._folder = folder
        self._notes = notes
        self._seen: dict[str, tuple[Signature, Entry]] = load(notes.with_suffix(".files"))
        self._latest: str | None = load(notes).get("latest")
        self._unsaved = False

    def snapshot(self, paths: Collection[str]) -> str:
        """Store those of `paths` that exist."""
        base = self._latest_tree() or self._store.tree(EMPTY)
        self.settle(snapshot := self.revise(base, base.files, paths), thorough=True)
        return snapshot

    def revise(self, base: Tree, replaced: Mapping[str, Entry], paths: Collection[str]) -> str:
        """`base`, with those of `paths` that exist in place of some of its files."""
        if len(base.files) - len(replaced) + len(paths) > MAX_FILES:
            raise self._too_big(f"{MAX_FILES:,} files", dict.fromkeys(paths, 1))
        found = survey(self._folder, paths, folders_of(paths)).found
        statuses = self.statuses(found)
        sizes = {path: status.st_size for path, status in statuses.items()}
        if sum(sizes.values()) > MAX_BYTES:
            raise self._too_big(f"{MAX_BYTES // 2**30} GiB", sizes)
        if large := {path: size for path, size in sizes.items() if size > MAX_FILE_BYTES}:
            raise self._too_big(f"{MAX_FILE_BYTES // 2**20} MiB in one file", large)
        edits = differences(replaced, self.entries(statuses))
        for path, entry in edits.items():
            if entry and not self._store.objects.renew(entry[1]):
                edits[path] = self._put(path)
        return self._store.edit(base.id, edits)

    @staticmethod
    def statuses(found: Mapping[str, os.DirEntry[str]]) -> dict[str, os.stat_result]:
        statuses = {}
        for path, entry in found.items():
            try:
                statuses[path] = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue  # The user is at work too.
        return statuses

    def entries(self, statuses: Mapping[str, os.stat_result]) -> dict[str, Entry]:
        entries = {}
        for path, status in statuses.items():
            seen = self._seen.get(path)
            if seen and seen[0] == signature(status):
                entries[path] = seen[1]
                continue
            read_at = time.time_ns()
            try:
                mode, data = read_file(self._folder / path)
            except FileNotFoundError:
                continue
            entries[path] = (mode, object_id(data))
            self.note(path, status, entries[path], read_at)
        return entries

    def is_covered_by(self, tree: Tree) -> bool:
        """Whether the tree has all the files that the folder held when last read or written."""
        latest = self._latest_tree()
        return latest is not None and all(edits_between(latest, tree).values())

    def note(self, path: str, status: os.stat_result, entry: Entry, known_at: int) -> None:
        """Remember a file, unless it is so new that a further edit could share its timestamp."""
        tick = SECOND // 50 if status.st_ctime_ns % SECOND else 2 * SECOND
        if status.st_ctime_ns + tick < known_at:
            self._seen[path] = (signature(status), entry)
            self._unsaved = True

    def settle(self, snapshot: str, *, thorough: bool) -> None:
        """Record that the folder now holds this snapshot.

        What is known of its files only spares work, so it is saved only after a `thorough` look.
        """
        if snapshot != self._latest:
            save(self._notes, {"latest": snapshot})
            self._latest = snapshot
        if thorough and self._unsaved:
            files = self._store.tree(snapshot).files
            self._seen = {path: seen for path, seen in self._seen.items() if path in files}
            save(self._notes.with_suffix(".files"), self._seen)
            self._unsaved = False

    def _latest_tree(self) -> Tree | None:
        latest = self._latest
        return self._store.tree(latest) if latest and self._store.holds(latest) else None

    def _put(self, path: str) -> Entry | None:
        try:
            mode, data = read_file(self._folder / path)
        except FileNotFoundError:
            return None
        return mode, self._store.objects.put(data)

    def _too_big(self, limit: str, weights: Mapping[str, int]) -> UsageError:
        tops = Counter[str]()
        for path, weight in weights.items():
            tops[path if len(weights) == 1 else path.partition("/")[0]] += weight
        heaviest = tops.most_common(1)[0][0]
        return UsageError(
            f"{self._folder} is over a snapshot's limit of {limit}, mostly in {heaviest}. {ADVICE}"
        )
