"""Makes the ledger's tables, or brings them up to date."""

import re
from pathlib import Path

import sqlalchemy as sa

from selfmend.ledger.damage import LedgerError
from selfmend.ledger.tables import REVISION, metadata

MIGRATIONS = Path(__file__).with_name("migrations")

_versions = sa.Table(
    "alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)


def bring_up_to_date(connection: sa.Connection, place: str) -> None:
    """Create or migrate the tables. The caller has begun a transaction and holds a lock."""
    present = sa.inspect(connection).get_table_names()
    versioned = _versions.name in present
    found = connection.scalar(sa.select(_versions.c.version_num)) if versioned else None
    if found == REVISION:
        return
    if found or metadata.tables.keys() & present:
        _require_older(str(found or "none"), place)
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # The driver starts none for DDL.
    if found:
        migrate(connection)
    else:
        metadata.create_all(connection, checkfirst=False)
        _versions.create(connection, checkfirst=True)
        connection.execute(_versions.insert().values(version_num=REVISION))


def migrate(connection: sa.Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


def _require_older(found: str, place: str) -> None:
    if not re.fullmatch("(?!0000)[0-9]{4}", found):
        raise LedgerError(
            f"The ledger at {place} has no format that selfmend knows ({found[:40]!r}), so it is "
            "damaged or holds another program's tables. It was not reset. "
            "Restore it from a backup, or give selfmend its own database."
        )
    if found > REVISION:
        raise LedgerError(
            f"The ledger at {place} was written by a newer selfmend (format {int(found)}; this "
            f"one reads up to {int(REVISION)}). It was not reset. Upgrade selfmend to open it."
        )
