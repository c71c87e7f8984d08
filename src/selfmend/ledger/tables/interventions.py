"""Changes of approach, and the fixes that were verified. Both outlive their runs."""

from sqlalchemy import JSON, Boolean, Column, Double, Index, Integer, Table, Text

from selfmend.ledger.tables.base import metadata

_SUMMED = ("technique", "kind", "trouble", "agent", "project", "verified", "calls", "cost_usd")

interventions = Table(
    "interventions",
    metadata,
    Column("run_id", Text, primary_key=True),
    Column("node", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("project", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("task_key", Text, nullable=False),
    Column("technique", Text),
    Column("kind", Text, nullable=False),
    Column("trouble", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("progressed", Boolean),
    Column("verified", Boolean, nullable=False),
    Column("calls", Integer, nullable=False),
    Column("cost_usd", Double),
    Column("record", JSON, nullable=False),
    Index("interventions_by_task", "task_key"),
    Index("interventions_results", *_SUMMED),
)

solutions = Table(
    "solutions",
    metadata,
    Column("run_id", Text, primary_key=True),
    Column("node", Text, primary_key=True),
    Column("project", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("record", JSON, nullable=False),
    Index("solutions_by_project", "project", "at"),
)
