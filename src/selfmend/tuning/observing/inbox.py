"""Where outcomes wait for the ledger: a file that any thread or process adds to without a lock.

A line may be delivered twice, never lost. The ledger stores each id once.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from selfmend.tuning.observing.outcome import new_id

BATCH_BYTES = 2**20


class Inbox:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = str(folder / "inbox.jsonl")

    def put(self, record: dict[str, Any]) -> int:
        """Returns the bytes that now wait."""
        line = b"\n" + to_json(record)  # It starts a line of its own even after a torn write.
        while True:
            file = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                if os.write(file, line) < len(line):
                    raise OSError(f"the disk that holds {self._folder} is full")
                written = os.fstat(file)
                # If the file was taken meanwhile, its taker may have read it before our write.
                with suppress(FileNotFoundError):
                    if os.stat(self._path).st_ino == written.st_ino:  # noqa: PTH116
                        return written.st_size
            finally:
                os.close(file)

    def take(self) -> Iterator[list[dict[str, Any]]]:
        """All that waits, in batches. A file goes only after its last batch has been dealt with."""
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
