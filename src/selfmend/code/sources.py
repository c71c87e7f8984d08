"""The files of a project that may be shown to a model, with a cache of what was read from them."""

import os
import re
import threading
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

from selfmend.code.edits.pending import MAX_FILE_BYTES
from selfmend.code.lines import split_lines
from selfmend.code.paths import is_code
from selfmend.code.units import Unit, outline
from selfmend.core.encodings import TextFile
from selfmend.workspace.credentials import has_credential_name
from selfmend.workspace.disk import statuses
from selfmend.workspace.scans import CACHED_FOLDERS, Entries, look_through

T = TypeVar("T")
_FOREIGN_FOLDERS = {
    *("node_modules", "bower_components", "site-packages", "vendor", "third_party", "Pods"),
    *("__pycache__", "__pypackages__", "conda-meta"),
}
_FOREIGN_SIGNS = {"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"}
_BUILT = re.compile(r"(?:build|dist|target|coverage|htmlcov)/")
_GENERATED = re.compile(r"\.(?:lock|map|min\.js|min\.css)$|-lock\.(?:json|yaml)$|^go\.sum$")

Keys = Callable[[str], Iterable[str]]
"""Gives the keys under which an index lists a path."""


class ProjectFiles:
    """A folder's files, without links, secrets, dependencies, and ignored or binary files."""

    def __init__(self, folder: Path, ignored: Collection[str] = ()) -> None:
        """`ignored` holds the absolute paths of the files that git ignores."""
        self._folder = folder
        index = _index_of(folder)
        found = set[str]().union(*look_through(folder, _shown))
        found -= {path.removeprefix(f"{folder}/") for path in ignored}
        index.update({path: status.st_ctime_ns for path, status in statuses(folder, found)})
        self.paths, self._known, self.cache = index.paths, index.known, index.cache
        self.lookup = index.lookup
        self._texts: dict[str, str] = {}

    def __contains__(self, path: str) -> bool:
        return path in self._known

    def is_taken(self, path: str) -> bool:
        """Whether a new file cannot go there, perhaps because of one that is not shown."""
        return path.startswith(("/", "..")) or os.path.lexists(self._folder / path)

    def ending_with(self, tail: str) -> list[str]:
        """The paths whose last parts are `tail`, shallowest first."""
        named = self.lookup(_name, tail.rpartition("/")[2])
        matches = (path for path in named if path == tail or path.endswith("/" + tail))
        return sorted(matches, key=lambda path: path.count("/"))

    def text(self, path: str) -> str:
        """Empty for a file that cannot be shown."""
        if path not in self._texts:
            data = self.head(path, MAX_FILE_BYTES + 1)
            file = TextFile.decode(data) if len(data) <= MAX_FILE_BYTES else None
            holds_a_key = b"PRIVATE KEY-----" in data and not is_code(path)
            self._texts[path] = file.text if file and not holds_a_key else ""
        return self._texts[path]

    def lines(self, path: str) -> list[str]:
        return split_lines(self.text(path))

    def cached(self, compute: Callable[["ProjectFiles", str], T], path: str) -> T:
        """`compute(self, path)`, cached until the file changes."""
        if path not in self:
            return compute(self, path)
        if path not in (results := self.cache[compute]):
            results[path] = compute(self, path)
        return cast(T, results[path])

    def units(self, path: str) -> list[Unit]:
        return self.cached(_units, path)

    def unit_at(self, path: str, line: int) -> Unit | None:
        """The innermost unit around a line, counted from 0."""
        return next((u for u in reversed(self.units(path)) if u.start <= line < u.end), None)

    def head(self, path: str, size: int) -> bytes:
        if path not in self:
            return b""
        try:
            with (self._folder / path).open("rb") as file:
                return file.read(min(size, os.fstat(file.fileno()).st_size))
        except OSError:
            return b""


def _name(path: str) -> list[str]:
    return [path.rpartition("/")[2]]


def _units(sources: ProjectFiles, path: str) -> list[Unit]:
    return outline(path, sources.text(path)) if is_code(path) else []


@lru_cache(CACHED_FOLDERS)
def _shown(folder: str, entries: Entries) -> tuple[list[str], list[str]]:
    """A folder's files, and the folders in it to go into."""
    is_built = _BUILT.fullmatch(folder) and "__init__.py" not in entries.all
    if folder and (is_built or not _FOREIGN_SIGNS.isdisjoint(entries.all)):
        return [], []
    inner = entries.folders - _FOREIGN_FOLDERS
    files = [folder + name for name in entries.files if _may_be_shown(name)]
    return files, [name for name in inner if name[0] != "." or name == ".github"]


def _may_be_shown(name: str) -> bool:
    is_secret = name.startswith(".env") or has_credential_name(name)
    hidden = name == ".git" or is_secret or _GENERATED.search(name)
    return name.isprintable() and not hidden


class _FileIndex:
    """A folder's paths, indexes and cached results, kept from one attempt to the next."""

    def __init__(self) -> None:
        self.paths: list[str] = []
        self.known: set[str] = set()
        self.cache: defaultdict[object, dict[str, Any]] = defaultdict(dict)
        """Cached results, by function and path. They are dropped when the file changes."""
        self._changed_at: Mapping[str, int] = {}
        self._indexes: dict[Keys, defaultdict[str, set[str]]] = {}
        self._lock = threading.Lock()

    def update(self, changed_at: Mapping[str, int]) -> None:
        """Take the files that there are now, each with the time of its last change."""
        with self._lock:
            old, self._changed_at = self._changed_at, changed_at
            for path, _ in old.items() - changed_at.items():
                for results in self.cache.values():
                    results.pop(path, None)
            self._update_paths(old.keys() - changed_at.keys(), changed_at.keys() - old.keys())

    def lookup(self, keys: Keys, key: str) -> list[str]:
        """The paths for which `keys(path)` includes `key`."""
        with self._lock:
            if keys not in self._indexes:
                self._indexes[keys] = defaultdict(set)
                self._add(keys, self.paths)
            return sorted(self._indexes[keys].get(key, ()))

    def _update_paths(self, gone: set[str], new: set[str]) -> None:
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
            self._add(keys, new)

    def _add(self, keys: Keys, paths: Iterable[str]) -> None:
        index = self._indexes[keys]
        for path in paths:
            for key in keys(path):
                index[key].add(path)


@lru_cache(maxsize=4)
def _index_of(_folder: Path) -> _FileIndex:
    return _FileIndex()
