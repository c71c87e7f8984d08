"""Notices a ledger that cannot be trusted. It is refused, and never reset to get past that."""

import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from selfmend.core.errors import SelfmendError
from selfmend.core.text import first_line

SMALLEST_BYTES = 512
"""A SQLite file has at least one page."""
MAX_SCANNED_BYTES = 16_000_000
"""A larger file takes too long to scan at each start. Its damage is found when it is read."""

_scanned: set[Path] = set()


class LedgerError(SelfmendError):
    """The ledger cannot be read or written."""


def damaged(place: object, reason: object) -> LedgerError:
    return LedgerError(
        f"The ledger at {place} is damaged: {first_line(str(reason), 200)}. It was not reset. "
        "Restore it from a backup, or move it and its -wal file aside to start a new one."
    )


def unreadable(what: str) -> LedgerError:
    return LedgerError(
        f"The ledger holds a damaged record ({what}). It was not reset. "
        "Restore it from a backup; `selfmend doctor` says where it is."
    )


def require_whole(file: Path, *, may_be_empty: bool) -> None:
    """Raise if the file is cut short, which SQLite would take for a new database.

    This only asks for sizes: closing the file would drop the locks of this process's connections.
    """
    logged, size = _size(Path(f"{file}-wal")), _size(file)
    if logged and not size:
        raise damaged(file, "it is empty or missing, and only its -wal file is left")
    if size is not None and size < SMALLEST_BYTES and (size or not may_be_empty):
        raise damaged(file, "it has been cut short" if size else "it is empty")


def create(file: Path) -> None:
    """Make a database file in one step, since an empty one left by a kill would count as damage."""
    draft = file.with_suffix(".new")
    draft.write_bytes(b"")
    with closing(sqlite3.connect(draft)) as connection:
        for pragma in ("journal_mode=MEMORY", "user_version=0"):  # The second writes page 1.
            connection.execute(f"PRAGMA {pragma}").fetchall()  # It commits, or fails, at its end.
    draft.replace(file)


def scan_once(connection: sa.Connection, file: Path) -> None:
    """Scan a small file once a process, so that nothing is written to one with a bad page."""
    if file not in _scanned and (_size(file) or 0) <= MAX_SCANNED_BYTES:
        scan(connection, file)
        _scanned.add(file)


def scan(connection: sa.Connection, place: object) -> None:
    finding = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
    if finding != "ok":
        raise damaged(place, finding.splitlines()[-1])


def _size(file: Path) -> int | None:
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return None
