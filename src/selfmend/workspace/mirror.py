"""Keeps real copies of outside files in a folder, copying only what changed on either side."""

import fcntl
import os
import shutil
import stat
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from selfmend.workspace.disk import Signature, load, remove, save, signature
from selfmend.workspace.relocation import Relocation

FICLONE = 0x40049409


class Source(NamedTuple):
    path: str
    status: os.stat_result

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)


Sources = dict[str, Source]
"""By the relative path that each is to have. A folder comes before what it holds."""


def walk(top: Path, name: str, skipped: Collection[str] = ()) -> Iterator[tuple[str, Source]]:
    """All that can be copied of `top`, which is to be called `name`."""
    pending = [(name, str(top))]
    while pending:
        name, path = pending.pop()
        with suppress(FileNotFoundError, PermissionError):
            source = Source(path, os.lstat(path))
            if source.is_folder:
                # A .git file would lead git from the copy back to the user's repository.
                inner = [n for n in os.listdir(path) if n != ".git" and n not in skipped]  # noqa: PTH208
                pending += ((f"{name}/{n}" if name else n, f"{path}/{n}") for n in inner)
            elif stat.S_IFMT(source.status.st_mode) not in (stat.S_IFREG, stat.S_IFLNK):
                continue
            if name:
                yield name, source


class Mirror:
    def __init__(self, folder: Path, notes: Path, relocation: Relocation) -> None:
        """`relocation` is for the targets of links."""
        self._folder = folder
        self._notes = notes
        self._relocation = relocation
        self._copied: dict[str, tuple[Signature, Signature]] = load(notes)

    def update(self, sources: Sources, found: Mapping[str, os.stat_result]) -> None:
        """`found` is what a survey found of these files. Its strays must be gone."""
        copied = {}
        for name, source in sources.items():
            if source.is_folder:
                with suppress(FileExistsError):
                    os.mkdir(f"{self._folder}/{name}")  # noqa: PTH102
                continue
            target = f"{self._folder}/{name}"
            if name in found:
                state = (signature(source.status), signature(found[name]))
                if self._copied.get(name) == state:
                    copied[name] = state
                    continue
                remove(Path(target))
            with suppress(FileNotFoundError):  # The user is at work too.
                if not os.access(source.path, os.R_OK, follow_symlinks=False):
                    continue
                self._copy(name, source, Path(target))
                copied[name] = (signature(source.status), signature(os.lstat(target)))
        if copied != self._copied:
            self._copied = copied
            save(self._notes, copied)

    def is_untouched(self, name: str, status: os.stat_result) -> bool:
        """Whether a file is still as `update` left it."""
        return name in self._copied and self._copied[name][1] == signature(status)

    def _copy(self, name: str, source: Source, target: Path) -> None:
        if stat.S_ISLNK(source.status.st_mode):
            link = os.readlink(source.path)  # noqa: PTH115
            if os.path.normpath(Path(name).parent / link).startswith("../"):
                link = os.path.normpath(Path(source.path).parent / link)
            target.symlink_to(self._relocation.path(link))
            return
        _clone(source.path, target)
        target.chmod(stat.S_IMODE(source.status.st_mode))
        # The same time keeps the dependencies' bytecode valid.
        os.utime(target, ns=(source.status.st_atime_ns, source.status.st_mtime_ns))


def _clone(source: str, target: Path) -> None:
    """Share the data where the file system can (APFS, Btrfs, XFS). Never a hard link."""
    if sys.platform == "darwin":
        if _libc().clonefile(os.fsencode(source), os.fsencode(target), 0) == 0:
            return
    elif Path(source).stat().st_size > 2**14:
        with Path(source).open("rb") as old, target.open("wb") as new, suppress(OSError):
            fcntl.ioctl(new, FICLONE, old.fileno())
            return
    shutil.copyfile(source, target)


@cache
def _libc() -> Any:
    import ctypes

    return ctypes.CDLL(None)
