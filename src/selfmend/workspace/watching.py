"""Learns from Linux which of a copy's folders were touched, so that the rest need no second look.

Wherever it cannot be sure (another system, too many folders or events, a file system that says
nothing), it vouches for nothing, and everything is read as if it were not there.
"""

import os
import threading
import weakref
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from selfmend.workspace.disk import is_within

T = TypeVar("T")
Look = Callable[[str, Mapping[str, os.DirEntry[str]]], tuple[T, Iterable[str]]]
"""From a folder's path and slash, and its entries, to a finding and the names to go into."""

MAX_FOLDERS = 50_000  # A user's editor draws on the same allowance of watches.
_WATCHES = weakref.WeakValueDictionary[Path, "Watch"]()


class Watch:
    def __init__(self, root: Path, *, wanted: bool = True) -> None:
        self._root, self._wanted = root, wanted
        self._lock = threading.RLock()
        self._inotify: Any = None
        self._close: Callable[[], object] = lambda: None
        self._inode = 0
        self._paths: dict[int, str] = {}
        self._touched: set[str] = set()
        self._findings: dict[str, dict[Look[Any], Any]] = {}
        """What `look_through` has found in each watched folder since it was last touched."""
        _WATCHES[root] = self

    def touched(self) -> set[str] | None:
        """The folders whose own entries may have changed since `settle`, or `None` for any."""
        with self._lock:
            if self._inotify:
                try:
                    self._listen()
                except OSError:
                    self._give_up()
            return set(self._touched) if self._inotify else None

    def settle(self, folders: Collection[str], every_folder: Callable[[], Collection[str]]) -> None:
        """Take the root as it is now, with `folders` as the only ones that may be new in it."""
        if not self._wanted:
            return
        with self._lock:
            try:
                if self.touched() is None:
                    self._start(folders := every_folder())
                for folder in folders:
                    if folder not in self._findings:
                        self._add(folder)
            except (ImportError, AttributeError, OSError):  # The second is a libc without inotify.
                self._give_up()
            self._touched.clear()

    def findings(self) -> Mapping[str, dict[Look[Any], Any]]:
        self.touched()
        return self._findings

    def _start(self, folders: Collection[str]) -> None:
        from inotify_simple import INotify

        if len(folders) > MAX_FOLDERS:
            raise OSError("too many folders")
        self._inotify = INotify()
        self._close = weakref.finalize(self, self._inotify.close)
        self._inode = self._root.lstat().st_ino
        self._add("")
        os.utime(self._root)
        if not self._inotify.read(timeout=0):
            raise OSError("this file system tells of no changes")

    def _add(self, folder: str) -> None:
        from inotify_simple import flags, masks

        # Closing is the only sign of a write through a memory map.
        events = masks.ALL_EVENTS & ~(flags.ACCESS | flags.OPEN | flags.CLOSE_NOWRITE)
        options = flags.ONLYDIR | flags.DONT_FOLLOW
        path = f"{self._root}/{folder}".removesuffix("/")
        self._paths[self._inotify.add_watch(path, events | options)] = folder
        self._findings[folder] = {}

    def _listen(self) -> None:
        from inotify_simple import flags

        if self._root.lstat().st_ino != self._inode:
            raise OSError("the root was replaced")
        gone = set()
        for event in self._inotify.read(timeout=0):
            if event.mask & flags.Q_OVERFLOW:
                raise OSError("events were lost")
            if (folder := self._paths.get(event.wd)) is None:
                continue
            self._touched.add(folder)
            self._findings[folder] = {}
            if event.mask & (flags.DELETE_SELF | flags.MOVE_SELF | flags.IGNORED):
                gone.add(folder)
            elif event.mask & flags.ISDIR and event.mask & (flags.DELETE | flags.MOVED_TO):
                # A folder that some process still has open does not tell of its own end.
                gone.add(f"{folder}/{event.name}".lstrip("/"))
            elif event.mask == flags.CREATE and _is_shared(self._root / folder / event.name):
                raise OSError("a write through a hard link changes a file in another folder")
        if "" in gone:
            raise OSError("the root is gone")
        if gone := gone & self._findings.keys():
            self._drop(gone)

    def _drop(self, tops: Collection[str]) -> None:
        for number, folder in list(self._paths.items()):
            if is_within(folder, tops):
                del self._paths[number], self._findings[folder]
                self._touched.add(folder)
                with suppress(OSError):
                    self._inotify.rm_watch(number)

    def _give_up(self) -> None:
        self._close()
        self._inotify, self._paths, self._findings = None, {}, {}


def _is_shared(file: Path) -> bool:
    with suppress(OSError):
        return file.lstat().st_nlink > 1
    return False


def look_through(root: Path, look: Look[T]) -> list[T]:
    """What `look` finds in each folder. For an untouched one it is the very same as last time."""
    watch = _WATCHES.get(root)
    remembered = watch.findings() if watch else {}
    found, pending = [], [""]
    while pending:
        folder = pending.pop()
        findings = remembered.get(folder, {})
        if look not in findings:
            prefix = f"{folder}/" if folder else ""
            try:
                with os.scandir(f"{root}/{prefix}") as entries:
                    finding, names = look(prefix, {entry.name: entry for entry in entries})
            except OSError:
                continue
            findings[look] = finding, [prefix + name for name in names]
        finding, inner = findings[look]
        found.append(finding)
        pending += inner
    return found
