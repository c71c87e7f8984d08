"""One owner per run, held as a file lock, which the system drops however its holder dies."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from selfmend.core.errors import UsageError
from selfmend.ledger.privacy import private_opener

# `is_owned` holds the lock for an instant, so one refusal does not prove an owner.
CLAIM_TRIES = 10


@contextmanager
def own(folder: Path, run_id: str) -> Iterator[None]:
    with _lock_file(folder, run_id) as file:
        for _ in range(CLAIM_TRIES):
            if _try_lock(file, fcntl.LOCK_EX):
                break
            time.sleep(0.02)
        else:
            raise UsageError(
                f"Run {run_id} is still running in another process. "
                f"Wait for it, or end it with `selfmend stop {run_id}`."
            )
        yield


def is_owned(folder: Path, run_id: str) -> bool:
    with _lock_file(folder, run_id) as file:
        return not _try_lock(file, fcntl.LOCK_SH)


def any_owned(folder: Path) -> bool:
    return any(is_owned(folder, file.name) for file in folder.glob("owners/*"))


def was_owned(folder: Path, run_id: str) -> bool:
    return (folder / "owners" / run_id).exists()


@contextmanager
def exclusively(path: Path) -> Iterator[None]:
    with open(path, "w", opener=private_opener) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)  # A child forked meanwhile shares the lock.


def _lock_file(folder: Path, run_id: str) -> IO[str]:
    (folder / "owners").mkdir(exist_ok=True)
    return (folder / "owners" / run_id).open("a+")  # On NFS, a shared lock needs read access.


def _try_lock(file: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
