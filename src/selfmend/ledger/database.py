"""One connection to the ledger's database, which threads use in turn."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError
from sqlalchemy.util import LRUCache

from selfmend.core.text import first_line
from selfmend.ledger import FILE_NAME, damage
from selfmend.ledger.damage import LedgerError
from selfmend.ledger.mounts import is_on_network
from selfmend.ledger.ownership import exclusively
from selfmend.ledger.privacy import make_private, private_opener
from selfmend.ledger.schema import bring_up_to_date

T = TypeVar("T")
Work = Callable[[sa.Connection], T]
"""The body of a transaction. It may be called again, so it must touch only the database."""
Rows = Mapping[sa.Table, Sequence[Mapping[str, object]]]

BUSY_SECONDS = 60
ROWS_AT_ONCE = 500
MAX_COMPILED = 1000
OLDEST_SQLITE = (3, 32)
"""It takes 32,766 values in a statement. Upserts came with 3.24, and FILTER on sums with 3.30."""
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


@lru_cache(maxsize=16)
def engine_for(url: sa.URL) -> sa.Engine:
    """An engine that keeps no connection, so a fork is safe. All files share their compiled SQL."""
    own = sa.create_engine(url, poolclass=sa.NullPool, connect_args={"check_same_thread": False})
    sa.event.listen(own, "connect", _configure)
    dialect, compiled = _shared_compiler()
    return sa.Engine(own.pool, dialect, url, execution_options={"compiled_cache": compiled})


@cache
def _shared_compiler() -> tuple[sa.Dialect, Mapping[Any, Any]]:
    """A dialect and its cache of compiled statements, which are valid for that dialect alone."""
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
        return connection.dialect, LRUCache(MAX_COMPILED)


class Database:
    """A SQLite file. `Postgres` adds what a server that several machines share needs."""

    def __init__(self, engine: sa.Engine, folder: Path) -> None:
        self._engine, self._folder = engine, folder
        self._turn = threading.RLock()
        self._open()

    @property
    def place(self) -> str:
        return str(self._engine.url.database)

    def close(self) -> None:
        self._connection.close()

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
                    cursor.executemany(_insert_sql(table), batch)
                driver.commit()
            except BaseException:
                driver.rollback()
                raise

    @contextmanager
    def holding(self, name: str, *, alone: bool) -> Iterator[None]:
        """Hold a lock that other machines see. For a SQLite file this does nothing."""
        yield

    def is_held(self, name: str) -> bool:
        return False

    def scan(self) -> None:
        """Read every page, and raise if one is damaged."""
        self.look(lambda connection: damage.scan(connection, self.place))

    def _open(self) -> None:
        _require_recent_sqlite()
        file = Path(self.place)
        ours = file == self._folder / FILE_NAME
        # SQLite refuses, rather than queues, a second process that switches a new file to WAL.
        with self._explained(), exclusively(self._folder / "ledger.lock"):
            damage.require_whole(file, may_be_empty=not ours)
            if ours and not file.exists():
                damage.create(file)
            with suppress(OSError):  # SQLite gives its -wal and -shm files the same mode.
                open(os.path.realpath(file), "x", opener=private_opener).close()
            self._connection = self._engine.connect()
            try:
                with self._connection.begin():
                    damage.scan_once(self._connection, file)
                    _choose_journal(self._connection, file)
                    bring_up_to_date(self._connection, self.place)
            except BaseException:
                self.close()
                raise
            # Only now is it known to be a ledger, and not some other file of the user's.
            for suffix in ("", "-wal", "-shm"):
                make_private(Path(f"{os.path.realpath(file)}{suffix}"))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise damage.damaged(self.place, "some of its text is garbled") from error
        except (DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            if getattr(cause, "sqlite_errorname", "").startswith(_DAMAGE):
                raise damage.damaged(self.place, cause) from error
            raise LedgerError(
                f"The ledger at {self.place} cannot be used: {first_line(str(cause), 200)}. "
                "It was not reset. Free some disk space or restore the file, "
                "or set SELFMEND_HOME to start another."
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


def take_out(
    connection: sa.Connection, columns: Sequence[sa.Column[Any]], which: sa.ColumnElement[bool]
) -> Sequence[Any]:
    """Delete rows, and return these columns of them."""
    first = columns[0]
    delete = first.table.delete().where(which)
    if connection.dialect.name != "sqlite":
        return connection.execute(delete.returning(*columns)).all()
    # SQLite has RETURNING only from 3.35. A write that changes nothing keeps other writers out.
    connection.execute(first.table.update().where(sa.false()).values({first: first}))
    rows = connection.execute(sa.select(*columns).where(which)).all()
    connection.execute(delete)
    return rows


def insert_new(
    connection: sa.Connection, key: sa.Column[str], rows: list[tuple[Any, ...]]
) -> Sequence[str]:
    """Insert the rows that `key`'s table lacks, and return their keys. Values are not converted."""
    table = key.table
    if connection.dialect.name != "sqlite":
        insert = upsert(connection, table).on_conflict_do_nothing().returning(key)
        named = [dict(zip(table.c.keys(), row, strict=True)) for row in rows]
        return connection.scalars(insert, named).all()
    # Straight to the driver, since SQLAlchemy's work on a row takes longer than SQLite's. Many rows
    # to a statement, since the driver hands the GIL over for each, which slows the other threads.
    marks, added = f"({','.join('?' * len(table.c))})", 0
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        sql = f"INSERT INTO {table.name} ({','.join(table.c.keys())}) VALUES "
        sql += f"{','.join([marks] * len(some))} ON CONFLICT DO NOTHING"
        added += connection.exec_driver_sql(sql, tuple(chain.from_iterable(some))).rowcount
    if added == len(rows):
        position = table.c.keys().index(key.name)
        return [row[position] for row in rows]
    return connection.scalars(sa.select(key).order_by(sa.text("rowid DESC")).limit(added)).all()


@cache
def _insert_sql(table: sa.Table) -> str:
    return str(table.insert().compile(dialect=sqlite.dialect(paramstyle="named")))


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    # EXTRA is FULL in WAL mode. With a rollback journal, it makes the last commit durable too.
    for pragma in (f"busy_timeout={BUSY_SECONDS * 1000}", "synchronous=EXTRA"):
        connection.execute(f"PRAGMA {pragma}").fetchall()


def _choose_journal(connection: sa.Connection, file: Path) -> None:
    """WAL is quicker, but its shared memory does not reach from one machine to another.

    Only a new file gets it: a disk that is local here may be mounted by other machines.
    """
    if is_on_network(file):
        connection.exec_driver_sql("PRAGMA journal_mode=DELETE").all()
    elif connection.exec_driver_sql("PRAGMA page_count").scalar_one() <= 1:
        connection.exec_driver_sql("PRAGMA journal_mode=WAL").all()


def _require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise LedgerError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and selfmend needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later. Install selfmend with a Python that "
            "brings its own, as `uv tool install --managed-python` does."
        )
