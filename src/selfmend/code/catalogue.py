"""What is known of a folder's files. It lasts from one attempt to the next, for as long as true."""

import threading
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

Keys = Callable[[str], Iterable[str]]
"""What a path is filed under."""


class Catalogue:
    def __init__(self) -> None:
        self.paths: list[str] = []
        self.known: set[str] = set()
        self.notes: defaultdict[object, dict[str, Any]] = defaultdict(dict)
        """By kind and path. A file's are dropped when it may have changed."""
        self._changed_at: Mapping[str, int] = {}
        self._indexes: dict[Keys, defaultdict[str, set[str]]] = {}
        self._lock = threading.Lock()

    def update(self, changed_at: Mapping[str, int]) -> None:
        """Take the files that there are now, each with the time of its last change."""
        with self._lock:
            old, self._changed_at = self._changed_at, changed_at
            for path, _ in old.items() - changed_at.items():
                for notes in self.notes.values():
                    notes.pop(path, None)
            self._exchange(old.keys() - changed_at.keys(), changed_at.keys() - old.keys())

    def filed_under(self, keys: Keys, key: str) -> list[str]:
        with self._lock:
            if keys not in self._indexes:
                self._indexes[keys] = defaultdict(set)
                self._file(keys, self.paths)
            return sorted(self._indexes[keys].get(key, ()))

    def _exchange(self, gone: set[str], new: set[str]) -> None:
        self.known -= gone
        self.known |= new
        for path in gone:
            del self.paths[bisect_left(self.paths, path)]
        for path in sorted(new):
            insort(self.paths, path)
        for keys, index in self._indexes.items():
            for path in gone:
                for key in keys(path):
                    index[key].discard(path)
                    if not index[key]:
                        del index[key]
            self._file(keys, new)

    def _file(self, keys: Keys, paths: Iterable[str]) -> None:
        index = self._indexes[keys]
        for path in paths:
            for key in keys(path):
                index[key].add(path)


@lru_cache(maxsize=4)
def catalogue_of(_folder: Path) -> Catalogue:
    return Catalogue()
