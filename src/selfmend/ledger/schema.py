"""Makes the ledger's tables, or brings them up to date."""

from pathlib import Path

import sqlalchemy as sa

from selfmend.core.errors import SelfmendError
from selfmend.ledger.tables import REVISION, metadata

MIGRATIONS = Path(__file__).with_name("migrations")

_versions = sa.Table(
    "alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)


class LedgerError(SelfmendError):
    """The ledger cannot be read or written. It is never reset to get past that."""


def bring_up_to_date(connection: sa.Connection, place: str) -> None:
    """The caller has begun a transaction, and keeps others from doing this meanwhile."""
    exists = sa.inspect(connection).has_table(_versions.name)
    found = connection.scalar(sa.select(_versions.c.version_num)) if exists else None
    if found == REVISION:
        return
    if found and not (found.isdigit() and len(found) == len(REVISION)):
        raise LedgerError(
            f"{place} holds another program's tables. Give selfmend its own database."
        )
    if found and found > REVISION:
        raise LedgerError(
            f"The ledger at {place} was written by a newer selfmend "
            f"(format {found}; this one reads up to {REVISION}). Upgrade selfmend to open it."
        )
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
