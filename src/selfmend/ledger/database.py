"""One connection to the ledger's database, which threads use in turn."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from selfmend.ledger.ownership import exclusively
from selfmend.ledger.schema import LedgerError, bring_up_to_date

T = TypeVar("T")
Work = Callable[[sa.Connection], T]
"""The body of a transaction. It may be called again, so it must touch only the database."""
Rows = Mapping[sa.Table, Sequence[Mapping[str, object]]]

BUSY_SECONDS = 60


class Database:
    """A SQLite file. `Postgres` adds what a server that several machines share needs."""

    def __init__(self, engine: sa.Engine, folder: Path) -> None:
        self._engine, self._folder = engine, folder
        self._turn = threading.RLock()
        self._inserts: dict[sa.Table, str] = {}
        self._open()

    @property
    def place(self) -> str:
        return str(self._engine.url.database)

    def close(self) -> None:
        self._connection.close()
        self._engine.dispose()

    def look(self, work: Work[T]) -> T:
        """A transaction that only reads."""
        with self._turn, self._explained(), self._connection.begin():
            return work(self._connection)

    def transact(self, work: Work[T]) -> T:
        """A transaction that takes effect once or not at all."""
        return self.look(work)

    def append(self, rows: Rows) -> None:
        """Insert whole rows, their JSON already text, in one transaction.

        Every step of a plan waits for this, so it goes to the driver with SQL compiled once.
        """
        with self._turn, self._explained():
            driver = self._connection.connection
            try:
                cursor = driver.cursor()
                for table, batch in rows.items():
                    cursor.executemany(self._insert(table), batch)
                driver.commit()
            except BaseException:
                driver.rollback()
                raise

    @contextmanager
    def holding(self, name: str, *, alone: bool) -> Iterator[None]:
        """A lock that other machines see. A file has no other machines."""
        yield

    def is_held(self, name: str) -> bool:
        return False

    def _open(self) -> None:
        sa.event.listen(self._engine, "connect", _configure)
        # SQLite refuses, rather than queues, a second process that switches a new file to WAL.
        with self._explained(), exclusively(self._folder / "ledger.lock"):
            self._connection = self._engine.connect()
            try:
                with self._connection.begin():
                    bring_up_to_date(self._connection, self.place)
            except BaseException:
                self.close()
                raise

    def _insert(self, table: sa.Table) -> str:
        if table not in self._inserts:
            named = sqlite.dialect(paramstyle="named")
            self._inserts[table] = str(table.insert().compile(dialect=named))
        return self._inserts[table]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            raise LedgerError(
                f"The ledger at {self.place} cannot be used: {getattr(error, 'orig', error)}. "
                "Free some disk space or restore the file, or set SELFMEND_HOME to start another; "
                "it was not reset."
            ) from error


def upsert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert:
    """An insert that takes ON CONFLICT. SQLite's and PostgreSQL's have the same methods."""
    dialect = import_module(f"sqlalchemy.dialects.{connection.dialect.name}")
    statement: sqlite.Insert = dialect.insert(table)
    return statement


def put(connection: sa.Connection, table: sa.Table, row: Mapping[str, object]) -> None:
    """Insert a row, in place of any that has its key."""
    insert, key = upsert(connection, table), table.primary_key.columns
    rest = {name: insert.excluded[name] for name in row if name not in key}
    connection.execute(insert.on_conflict_do_update(index_elements=list(key), set_=rest), row)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in (f"busy_timeout={BUSY_SECONDS * 1000}", "journal_mode=WAL", "synchronous=FULL"):
        connection.execute(f"PRAGMA {pragma}")
