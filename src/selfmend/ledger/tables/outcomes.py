"""What tasks came to, for tuning."""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, Table, Text, text

from selfmend.ledger.tables.base import metadata

_IN_A_TRIAL = text("trial IS NOT NULL")

outcomes = Table(
    "outcomes",
    metadata,
    Column("project", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("task_type", Text, nullable=False),
    Column("trial", Text),
    Column("signature", Text, nullable=False),
    Column("record", Text, nullable=False),
    Index("outcomes_by_time", "project", "at"),
    Index("outcomes_by_trial", "trial", sqlite_where=_IN_A_TRIAL, postgresql_where=_IN_A_TRIAL),
)

# Sums by hour and by day, written with the outcomes, so that no analysis has to read those.
tallies = Table(
    "tallies",
    metadata,
    Column("project", Text, primary_key=True),
    Column("facet", Text, primary_key=True),
    Column("span", Integer, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("task_type", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("outcomes", BigInteger, nullable=False),
    Column("failures", BigInteger, nullable=False),
    Column("quality", BigInteger, nullable=False),
    Column("first", Double, nullable=False),
    Column("last", Double, nullable=False),
    Column("sample", Text, nullable=False),
    sqlite_with_rowid=False,
)
