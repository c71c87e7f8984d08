"""Walks folders. An attempt walks its copy seven times, so unchanged folders are read once."""

import os
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

CACHED_FOLDERS = 50_000
CLOCK_TICK_NS = 2 * 10**9
"""Two changes that are further apart than this have different times, on any file system."""
T = TypeVar("T")


class Entries(NamedTuple):
    """The names in one folder, by kind."""

    files: frozenset[str]
    links: frozenset[str]
    folders: frozenset[str]
    all: frozenset[str]


@dataclass(frozen=True)
class FolderScan:
    found: set[str]
    """The expected paths that are there as a file or a link."""
    strays: list[str]
    """The topmost paths that were not expected."""


def read_entries(folder: str) -> Entries:
    with os.scandir(folder) as scan:
        entries = list(scan)
    return Entries(
        frozenset(entry.name for entry in entries if entry.is_file(follow_symlinks=False)),
        frozenset(entry.name for entry in entries if entry.is_symlink()),
        frozenset(entry.name for entry in entries if entry.is_dir(follow_symlinks=False)),
        frozenset(entry.name for entry in entries),
    )


def cached_entries(folder: str) -> Entries:
    """Relies on a folder's ctime, which shared and FAT folders may not keep: use it on copies."""
    status = os.lstat(f"{folder}.")  # With the dot, it fails if the folder cannot be entered.
    if time.time_ns() - status.st_ctime_ns < CLOCK_TICK_NS:
        return read_entries(folder)
    return _entries_at(folder, status.st_ino, status.st_ctime_ns)


@lru_cache(CACHED_FOLDERS)
def _entries_at(folder: str, _inode: int, _ctime: int) -> Entries:
    return read_entries(folder)


def survey(
    root: Path, files: Collection[str], folders: Collection[str], read: Callable[[str], Entries]
) -> FolderScan:
    """Compare a folder with the files and folders that are expected in it."""
    result, top, pending = FolderScan(set(), []), f"{root}/", [""]
    while pending:
        prefix = pending.pop()
        try:
            entries = read(top + prefix)
        except FileNotFoundError:
            continue  # The user is at work too.
        for name in entries.all:
            path = prefix + name
            if path in files and (name in entries.files or name in entries.links):
                result.found.add(path)
            elif path in folders and name in entries.folders:
                pending.append(path + "/")
            else:
                result.strays.append(path)
    return result


def look_through(root: Path, look: Callable[[str, Entries], tuple[T, Iterable[str]]]) -> list[T]:
    """What `look` finds in each folder of a copy that it chooses to go into.

    It is given the folder's path, ending in a slash, and returns the subfolders to visit too.
    """
    found, pending = [], [""]
    while pending:
        prefix = pending.pop()
        with suppress(OSError):
            finding, names = look(prefix, cached_entries(f"{root}/{prefix}"))
            found.append(finding)
            pending += (f"{prefix}{name}/" for name in names)
    return found
