"""Reads a folder into the store, opening only the files that changed since the last time."""

import os
import time
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from selfmend.core.errors import UsageError
from selfmend.workspace.disk import Signature, folders_of, load, save, signature, survey
from selfmend.workspace.objects import Entry, blob_id, read_file
from selfmend.workspace.store import EMPTY, Store, differences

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
        saved = load(notes)
        self._seen: dict[str, tuple[Signature, Entry]] = saved.get("seen", {})
        self._latest: str = saved.get("latest", EMPTY)
        self._paths: list[str] = saved.get("paths", [])
        self._unsaved = False

    def snapshot(self, paths: Collection[str]) -> str:
        """Store those of `paths` that exist."""
        if len(paths) > MAX_FILES:
            raise self._too_big(f"{MAX_FILES:,} files", dict.fromkeys(paths, 1))
        found = survey(self._folder, paths, folders_of(paths)).found
        statuses = self.statuses(found)
        sizes = {path: status.st_size for path, status in statuses.items()}
        if sum(sizes.values()) > MAX_BYTES:
            raise self._too_big(f"{MAX_BYTES // 2**30} GiB", sizes)
        if large := {path: size for path, size in sizes.items() if size > MAX_FILE_BYTES}:
            raise self._too_big(f"{MAX_FILE_BYTES // 2**20} MiB in one file", large)
        base = self._latest if self._store.objects.renew(self._latest) else EMPTY
        edits = differences(self._store.tree(base).files, self.entries(statuses))
        for path, entry in edits.items():
            if entry and not self._store.objects.renew(entry[1]):
                edits[path] = self._put(path)
        self._seen = {path: seen for path, seen in self._seen.items() if path in found}
        self.settle(self._store.edit(base, edits))
        return self._latest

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
            entries[path] = (mode, blob_id(data))
            self.note(path, status, entries[path], read_at)
        return entries

    def known_paths(self) -> set[str]:
        """The files that the folder held when it was last read or written."""
        return set(self._paths)

    def note(self, path: str, status: os.stat_result, entry: Entry, known_at: int) -> None:
        """Remember a file, unless it is so new that a further edit could share its timestamp."""
        tick = SECOND // 50 if status.st_ctime_ns % SECOND else 2 * SECOND
        if status.st_ctime_ns + tick < known_at:
            self._seen[path] = (signature(status), entry)
            self._unsaved = True

    def settle(self, snapshot: str) -> None:
        """Record that the folder now holds this snapshot."""
        if self._unsaved or snapshot != self._latest:
            self._latest, self._unsaved = snapshot, False
            self._paths = self._store.files(snapshot)
            save(self._notes, {"seen": self._seen, "latest": snapshot, "paths": self._paths})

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
