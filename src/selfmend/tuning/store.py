"""Finds the ledger that a `Config` means, and opens it with the inbox's outcomes moved in."""

import logging
import os
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from selfmend.core.errors import UsageError
from selfmend.core.secrets import Redactor
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.outcomes import Outcomes, oldest_kept
from selfmend.ledger.privacy import make_private_folder
from selfmend.ledger.tallies import DAY, HOUR, floor
from selfmend.tuning.config import Config, require_positive
from selfmend.tuning.outcomes.columns import OWN_SCALE, Layout
from selfmend.tuning.outcomes.intake import FileIntake, Source, entry_of, import_rows
from selfmend.tuning.outcomes.outcome import new_id
from selfmend.tuning.outcomes.records import Records
from selfmend.tuning.readers import read_rows
from selfmend.workspace.state import home_folder, make_state_folder, state_folder

OWN_FOLDER = ".selfmend"
BATCH_BYTES = 2**21
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT

log = logging.getLogger("selfmend")


def _is_data_folder(folder: Path) -> bool:
    """Whether rsi-loop wrote this folder. An outcomes.jsonl alone may be any project's."""
    names = ("outcomes.jsonl", "proposals", "patterns.json", "rsi_data")
    outcomes, proposals, patterns, nested = map(os.path.exists, (folder / name for name in names))
    return outcomes and (proposals or patterns) and not nested


class OutcomeStore:
    """Where a project's outcomes are kept. It can be shared by threads and across a fork."""

    def __init__(self, config: Config) -> None:
        self.config = config
        root = Path(config.project).expanduser() / Path(config.data_dir or "").expanduser()
        root = root.resolve()
        self.inherited = root if config.data_dir or _is_data_folder(root) else root / "rsi_data"
        """Where rsi-loop would have kept its files. That folder is only ever read."""
        own, theirs = root / OWN_FOLDER, self.inherited / "outcomes.jsonl"
        if os.path.isdir(own) or (config.data_dir and not os.path.exists(theirs)):  # noqa: PTH110, PTH112
            # Its rows do not name its path, so the folder can be moved.
            self.folder, self._project, self._url = own, Path(), None
        else:
            self.folder, self._project = state_folder(root, home_folder()), root
            self._url = os.environ.get("SELFMEND_DB")
        self.inbox = Inbox(self.folder)

    @cached_property
    def records(self) -> Records:
        return Records(Redactor(os.environ))

    def make_folder(self) -> None:
        try:
            if self.folder.name == OWN_FOLDER:
                make_private_folder(self.folder)
            else:
                make_state_folder(self.folder, self._project)
        except OSError as error:
            raise UsageError(
                f"{self.folder} cannot be made: {error.strerror}. "
                "Set data_dir or SELFMEND_HOME to a writable folder."
            ) from error

    @contextmanager
    def open(self) -> Iterator[Ledger]:
        self.make_folder()
        with closing(Ledger(self._project, self.folder, Redactor(os.environ), self._url)) as ledger:
            outcomes = Outcomes(ledger)
            self._inherit(outcomes)
            for batch in self.inbox.take():
                outcomes.add(map(entry_of, batch))
            outcomes.forget(oldest_kept(self.config.retention_days))
            yield ledger

    def add_rows(self, outcomes: Outcomes, source: Source, *, dry_run: bool = False) -> FileIntake:
        oldest = oldest_kept(self.config.retention_days)
        return import_rows(source, outcomes, self.records, oldest, dry_run=dry_run)

    def window_start(self, days: float | None) -> int:
        """The start of the hour that was `days` ago."""
        days = self.config.analysis_window_days if days is None else days
        require_positive("days", days)
        return floor(max(0, time.time() - days * DAY), HOUR)

    def _inherit(self, outcomes: Outcomes) -> None:
        theirs, note = self.inherited / "outcomes.jsonl", self.folder / "inherited"
        if not theirs.is_file():
            return
        seen = theirs.stat()
        version = f"{seen.st_size} {seen.st_mtime_ns}"
        if not seen.st_size or (note.is_file() and note.read_text() == version):
            return
        source = Source(partial(read_rows, theirs), theirs.name, Layout(quality_scale=OWN_SCALE))
        for problem in self.add_rows(outcomes, source).problems:
            log.warning("%s, line %d, was left out: %s.", theirs, problem.line, problem.reason)
        note.write_text(version)


class _Appender:
    """A file that is open for appending, and is closed once no thread refers to it."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor, self.inode = descriptor, os.fstat(descriptor).st_ino
        weakref.finalize(self, os.close, descriptor).atexit = False


class Inbox:
    """Where outcomes wait for the ledger: a file that any thread or process adds to with no lock.

    A line may be delivered twice, never lost. The ledger stores each id once.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = str(folder / "inbox.jsonl")
        self._file: _Appender | None = None

    def put(self, record: dict[str, Any]) -> int:
        """Appends a record, and returns the size of the inbox in bytes."""
        line = b"\n" + to_json(record)  # It starts a line of its own even after a torn write.
        while True:
            file = self._file = self._file or self._open()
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

    def _open(self) -> _Appender:
        file = _Appender(os.open(self._path, _APPEND, 0o600))
        make_private_folder(self._folder)
        return file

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
