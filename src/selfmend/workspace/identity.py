"""Recognises a project's folder wherever it is moved, without writing anything into it."""

import ctypes
import os
import stat
import struct
import sys
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

SAMPLED_FILES = 64
_AT_FDCWD, _STATX_BTIME, _STATX_BYTES, _BTIME_OFFSET = -100, 0x800, 256, 80

Sample = dict[str, list[int]]
"""The size and modification time of some files. A move keeps both; a clone or `cp -r` does not."""


class Identity(NamedTuple):
    """What a folder keeps through a rename, and no copy or later user of its inode has."""

    inode: int
    born: int
    """In nanoseconds, or 0 where the file system does not say."""

    @classmethod
    def of(cls, folder: Path) -> "Identity | None":
        try:
            return cls(folder.stat().st_ino, _birth_time(folder))
        except OSError:
            return None

    def look_in(self, parent: Path) -> Path | None:
        """The folder, if it is one of `parent`'s."""
        with suppress(OSError), os.scandir(parent) as entries:
            for entry in entries if self.born else ():
                if entry.is_dir(follow_symlinks=False) and Identity.of(Path(entry)) == self:
                    return Path(entry)
        return None


def take_sample(root: Path) -> Sample:
    """From the top two levels. Below them, even a clone keeps the times of git's objects."""
    paths = islice(chain(root.glob("*"), root.glob("*/*")), 10 * SAMPLED_FILES)
    found = ((str(path.relative_to(root)), _stamp(path)) for path in paths)
    return dict(islice(((name, stamp) for name, stamp in found if stamp), SAMPLED_FILES))


def resembles(root: Path, sample: Sample) -> bool:
    """Whether at least half of the sampled files are in the folder, untouched."""
    same = sum(_stamp(root / name) == stamp for name, stamp in sample.items())
    return same > 0 and 2 * same >= len(sample)


def _stamp(path: Path) -> list[int]:
    with suppress(OSError):
        if stat.S_ISREG((status := path.lstat()).st_mode):
            return [status.st_size, status.st_mtime_ns]
    return []


def _birth_time(folder: Path) -> int:
    if sys.platform != "linux":
        return int(getattr(folder.stat(), "st_birthtime", 0) * 10**9)
    # On Linux only statx tells it, and Python does not offer that call.
    statx, answer = getattr(_libc(), "statx", None), ctypes.create_string_buffer(_STATX_BYTES)
    if not statx or statx(_AT_FDCWD, bytes(folder), 0, _STATX_BTIME, answer):
        return 0
    (filled,) = struct.unpack_from("I", answer)
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds) if filled & _STATX_BTIME else 0


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
