"""Opens the ledger's database and brings its tables up to date."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from selfmend.core.errors import SelfmendError, UsageError
from selfmend.ledger.tables import REVISION, metadata

MIGRATIONS = Path(__file__).with_name("migrations")
BUSY_SECONDS = 60

_versions = sa.Table(
    "alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)


class LedgerError(SelfmendError):
    """The ledger cannot be read or written. It is never reset to get past that."""


def connect(folder: Path, url: str | None) -> sa.Connection:
    """A connection to `url`, or else to the SQLite file in `folder`."""
    try:
        engine = sa.create_engine(
            url or sa.URL.create("sqlite", database=str(folder / "ledger.db"))
        )
    except (ArgumentError, ImportError) as error:
        raise UsageError(f"SELFMEND_DB is not a usable database URL: {error}") from error
    if engine.dialect.name == "sqlite":
        sa.event.listen(engine, "connect", _configure_sqlite)
    # SQLite refuses, rather than queues, a second process that switches a new file to WAL.
    with explained(engine), (folder / "ledger.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        connection = engine.connect()
        try:
            _bring_up_to_date(connection)
        except BaseException:
            disconnect(connection)
            raise
    return connection


def disconnect(connection: sa.Connection) -> None:
    connection.close()
    connection.engine.dispose()


@contextmanager
def explained(engine: sa.Engine) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        raise LedgerError(
            f"The ledger at {engine.url.database} cannot be used: {error.orig}. Free some disk "
            "space or restore the file, or set SELFMEND_HOME to start another; it was not reset."
        ) from error


def upsert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert:
    """An insert that takes ON CONFLICT. SQLite's and PostgreSQL's have the same methods."""
    dialect = import_module(f"sqlalchemy.dialects.{connection.dialect.name}")
    statement: sqlite.Insert = dialect.insert(table)
    return statement


def migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in (f"busy_timeout={BUSY_SECONDS * 1000}", "journal_mode=WAL", "synchronous=FULL"):
        connection.execute(f"PRAGMA {pragma}")


def _bring_up_to_date(connection: sa.Connection) -> None:
    with connection.begin():
        exists = sa.inspect(connection).has_table(_versions.name)
        found = connection.scalar(sa.select(_versions.c.version_num)) if exists else None
        if found == REVISION:
            return
        if found and found > REVISION:
            raise LedgerError(
                f"The ledger at {connection.engine.url.database} was written by a newer selfmend "
                f"(format {found}; this one reads up to {REVISION}). Upgrade selfmend to open it."
            )
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # The driver starts none for DDL.
        if found:
            migrate(connection)
        else:
            metadata.create_all(connection)
            _versions.create(connection, checkfirst=True)
            connection.execute(_versions.insert().values(version_num=REVISION))
