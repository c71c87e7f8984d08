"""Where outcomes wait for the ledger: a file that any thread or process adds to without a lock.

A line may be delivered twice, never lost. The ledger stores each id once.
"""

import os
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from selfmend.tuning.outcomes.outcome import new_id

BATCH_BYTES = 2**21
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT


class _Appender:
    """A file that is open for appending, and is closed once no thread refers to it."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor, self.inode = descriptor, os.fstat(descriptor).st_ino
        weakref.finalize(self, os.close, descriptor).atexit = False


class Inbox:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = str(folder / "inbox.jsonl")
        self._file: _Appender | None = None

    def put(self, record: dict[str, Any]) -> int:
        """Appends a record, and returns the size of the inbox in bytes."""
        line = b"\n" + to_json(record)  # It starts a line of its own even after a torn write.
        while True:
            file = self._file = self._file or _Appender(os.open(self._path, _APPEND, 0o600))
            if os.write(file.descriptor, line) < len(line):
                raise OSError(f"the disk that holds {self._folder} is full")
            # If the file was taken meanwhile, its taker may have read it before our write.
            try:
                named = os.stat(self._path)  # noqa: PTH116
                if named.st_ino == file.inode:
                    return named.st_size
            except FileNotFoundError:
                pass
            self._file = None

    def take(self) -> Iterator[list[dict[str, Any]]]:
        """Yields all waiting records in batches. A file is deleted after its last batch."""
        with suppress(FileNotFoundError):
            Path(self._path).rename(self._folder / f"inbox-{new_id()}.jsonl")
        for path in sorted(self._folder.glob("inbox-*.jsonl")):
            try:
                file = path.open("rb")
            except FileNotFoundError:  # Another reader has stored it.
                continue
            with file:
                while lines := file.readlines(BATCH_BYTES):
                    yield [*filter(None, map(_record, lines))]
            path.unlink(missing_ok=True)


def _record(line: bytes) -> dict[str, Any] | None:
    try:
        record = from_json(line)
    except ValueError:
        return None
    return record if isinstance(record, dict) else None
