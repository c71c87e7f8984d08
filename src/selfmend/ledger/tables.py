"""The ledger's tables. Every change here needs a migration and a new `REVISION`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

REVISION = "0001"
metadata = MetaData()


def _run_id(*, primary_key: bool = False) -> Column[str]:
    return Column("run_id", Text, ForeignKey("runs.id"), nullable=False, primary_key=primary_key)


runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("project", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("spec", JSON, nullable=False),
    Column("ending", JSON),
    Column("started_at", Double, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("stop_requested", Boolean, nullable=False),
    Index("runs_by_project", "project", "started_at"),
)

calls = Table(
    "calls",
    metadata,
    _run_id(primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("node", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("seconds", Double),
    Column("input_tokens", BigInteger),
    Column("output_tokens", BigInteger),
    Column("budgeted_tokens", BigInteger, nullable=False),
    Column("cost_usd", Double),
    Column("failure", Text),
    Column("prompt", Text, nullable=False),
    Column("reply", Text),
)

attempts = Table(
    "attempts",
    metadata,
    _run_id(primary_key=True),
    Column("node", Text, primary_key=True),
    Column("iteration", Integer, primary_key=True, autoincrement=False),
    Column("finished_at", Double, nullable=False),
    Column("record", JSON, nullable=False),
)

journal = Table(
    "journal",
    metadata,
    _run_id(primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("key", Text, nullable=False),
    Column("value", JSON),
    sqlite_with_rowid=False,
)

events = Table(
    "events",
    metadata,
    _run_id(primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("type", Text, nullable=False),
    Column("data", JSON, nullable=False),
    sqlite_with_rowid=False,
)
