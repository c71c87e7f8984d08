"""A project's runs: creating, finding and reading them."""

import secrets
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from selfmend.core.ending import Ending, Status
from selfmend.core.errors import UsageError
from selfmend.core.secrets import Redactor
from selfmend.ledger import database, ownership
from selfmend.ledger.codec import Codec, as_record
from selfmend.ledger.tables import metadata
from selfmend.ledger.tables.runs import runs


@dataclass(frozen=True)
class RunRecord:
    id: str
    kind: str
    title: str
    status: Status
    spec: Mapping[str, Any]
    """All that `resume` needs to start the run again."""
    ending: Ending | None
    started_at: float
    seconds: float
    """The time that counts against the limit."""


class Ledger:
    def __init__(self, project: Path, folder: Path, redactor: Redactor, url: str | None) -> None:
        self.root = project
        self.folder = folder
        self.codec = Codec(redactor)
        self.project = self.codec.text(str(project))
        self._connection = database.connect(folder, url)
        self._inserts: dict[sa.Table, str] = {}
        self._turn = threading.RLock()

    def close(self) -> None:
        database.disconnect(self._connection)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        connection = self._connection
        with self._turn, database.explained(connection.engine), connection.begin():
            yield connection

    def read(self, query: sa.Executable) -> list[Any]:
        with self.transaction() as connection:
            return list(connection.execute(query).all())

    def append(self, rows: Mapping[sa.Table, Sequence[Mapping[str, object]]]) -> None:
        """Insert whole rows, their JSON already text, in one transaction.

        Every step of a plan waits for this, so it goes to the driver with SQL compiled once.
        """
        connection = self._connection
        with self._turn, database.explained(connection.engine):
            driver = connection.connection
            try:
                cursor = driver.cursor()
                for table, batch in rows.items():
                    cursor.executemany(self._insert(table), batch)
                driver.commit()
            except BaseException as error:
                driver.rollback()
                if isinstance(error, connection.dialect.loaded_dbapi.Error):
                    raise DBAPIError(None, None, error) from error
                raise

    def _insert(self, table: sa.Table) -> str:
        if table not in self._inserts:
            dialect = self._connection.dialect
            named = type(dialect)(paramstyle="named") if dialect.positional else dialect  # type: ignore[call-arg]
            self._inserts[table] = str(table.insert().compile(dialect=named))
        return self._inserts[table]

    @contextmanager
    def create(self, kind: str, title: str, spec: Mapping[str, Any]) -> Iterator[str]:
        """Add a run, and own it for the length of the block."""
        run_id = secrets.token_hex(5)
        row = {
            "id": run_id,
            "project": self.project,
            "kind": kind,
            "title": self.codec.text(title),
            "status": "running",
            "spec": self.codec.encode(spec),
            "started_at": time.time(),
            "seconds": 0,
            "stop_requested": False,
        }
        with self.own(run_id):
            with self.transaction() as connection:
                connection.execute(runs.insert(), row)
            yield run_id

    @contextmanager
    def own(self, run_id: str) -> Iterator[None]:
        with ownership.own(self.folder, run_id):
            yield

    def update(self, run_id: str, **columns: object) -> None:
        values = self.codec.encode(columns)
        with self.transaction() as connection:
            connection.execute(runs.update().where(runs.c.id == run_id), values)

    def delete(self, run_id: str) -> None:
        with self.transaction() as connection:
            for table in reversed(metadata.sorted_tables):
                if any(key.references(runs) for key in table.foreign_keys):
                    connection.execute(table.delete().where(table.c.run_id == run_id))
            connection.execute(runs.delete().where(runs.c.id == run_id))

    def stop_requested(self, run_id: str) -> bool:
        query = sa.select(runs.c.stop_requested).where(runs.c.id == run_id)
        return any(row.stop_requested for row in self.read(query))

    def recent(self, limit: int | None = None) -> list[RunRecord]:
        """The newest first."""
        return [self._record(row) for row in self.read(self._newest.limit(limit))]

    def find(self, reference: str) -> RunRecord:
        """The run with this id or unique prefix, or the `last` one."""
        reference = self.codec.text(reference).strip().lower()
        if reference == "last":
            rows = self.read(self._newest.limit(1))
        else:
            matching = runs.c.id.startswith(reference, autoescape=True)
            rows = self.read(self._newest.where(matching).limit(5)) if reference else []
        if len(rows) > 1:
            ids = ", ".join(row.id for row in rows)
            raise UsageError(f"{reference!r} starts several runs' ids ({ids}). Give more of it.")
        if not rows:
            raise UsageError(
                f"There is no run {reference!r} in {self.project}. "
                "`selfmend runs` lists them, and --dir names another project."
            )
        return self._record(rows[0])

    @property
    def _newest(self) -> sa.Select[Any]:
        return runs.select().where(runs.c.project == self.project).order_by(-runs.c.started_at)

    def _record(self, row: Any) -> RunRecord:
        status = row.status
        if status == "running" and not ownership.is_owned(self.folder, row.id):
            # Read again: the owner may have finished since the row was fetched.
            (row,) = self.read(runs.select().where(runs.c.id == row.id)) or (row,)
            status = "crashed" if row.status == "running" else row.status
        ending = as_record(Ending, row.ending) if row.ending else None
        spec = self.codec.decode(row.spec)
        return RunRecord(
            row.id, row.kind, row.title, status, spec, ending, row.started_at, row.seconds
        )
