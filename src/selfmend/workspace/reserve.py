"""Keeps a little disk space back, so that a project's runs can be read and undone on a full disk.

Even reading the ledger needs room, for SQLite's shared memory and log.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from selfmend.workspace.copies import prune
from selfmend.workspace.disk import remove

RESERVE = "reserve"
LEDGER_BYTES = 2**19
MIN_INODES = 64


@contextmanager
def room_for(state: Path) -> Iterator[None]:
    """On a full disk, free the reserve and idle copies for the block. Afterwards, fill it again."""
    wanted, reserve = _needed(state), state / RESERVE
    lent = 0
    if _is_full(state, wanted):
        with suppress(OSError):
            lent = _size(reserve)
            remove(reserve)
            for other in (state, *state.parent.iterdir()):
                if other == state or _is_full(state, 2 * wanted):
                    prune(other)
    try:
        yield
    finally:
        if (state / "store").is_dir():  # Until then there is nothing to undo.
            wanted = _needed(state)
            _fill(reserve, lent if _is_full(state, 4 * wanted) else wanted)


def _needed(state: Path) -> int:
    """For the ledger, and for a snapshot, which writes git's index more than once."""
    return LEDGER_BYTES + 3 * _size(state / "index")


def _is_full(state: Path, wanted: int) -> bool:
    try:
        disk = os.statvfs(state if state.exists() else state.parent)
    except OSError:
        return False
    lacks_bytes = disk.f_blocks and disk.f_bavail * disk.f_frsize < wanted
    return bool(lacks_bytes or (disk.f_files and disk.f_favail < MIN_INODES))


def _fill(reserve: Path, size: int) -> None:
    if (lacking := size - _size(reserve)) > 0:
        with suppress(OSError), reserve.open("ab") as file:
            file.write(os.urandom(lacking))  # Zeros take no room on a disk that compresses.


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0
