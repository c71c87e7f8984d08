"""Keeps what selfmend stores from the machine's other users, whatever the umask."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_GROUP_AND_OTHERS = 0o077


def private_opener(path: str, flags: int) -> int:
    """For `open`: a file that it creates is private from the start."""
    return os.open(path, flags, 0o600)


def make_private(path: Path) -> None:
    """Takes away others' rights, where the path exists and its file system and owner allow it."""
    with suppress(OSError):
        if (mode := path.stat().st_mode) & _GROUP_AND_OTHERS:
            path.chmod(stat.S_IMODE(mode) & ~_GROUP_AND_OTHERS)


def make_private_folder(folder: Path, is_ours: Callable[[Path], bool] = lambda _: True) -> None:
    """Creates it, or makes it private unless it holds something of the user's."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(OSError):
        mode = folder.lstat().st_mode
        # A link may lead anywhere, and the sticky bit marks a folder that is shared on purpose.
        is_open = stat.S_ISDIR(mode) and mode & _GROUP_AND_OTHERS and not mode & stat.S_ISVTX
        if is_open and all(map(is_ours, folder.iterdir())):
            make_private(folder)
