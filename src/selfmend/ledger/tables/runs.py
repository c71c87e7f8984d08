"""Runs, and what each one records as it goes."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, Table, Text

from selfmend.ledger.tables.base import metadata, run_id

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
    # It holds all that lists filter by, so that they read no `spec`.
    Index("runs_by_project", "project", "started_at", "status", "kind", "id", "title"),
    Index("runs_by_status", "project", "status", "started_at"),
)

calls = Table(
    "calls",
    metadata,
    run_id(),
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
    # Sums over many runs read this alone, and none of the prompts.
    Index("calls_spend", "run_id", "input_tokens", "output_tokens", "cost_usd"),
)

attempts = Table(
    "attempts",
    metadata,
    run_id(),
    Column("node", Text, primary_key=True),
    Column("iteration", Integer, primary_key=True, autoincrement=False),
    Column("finished_at", Double, nullable=False),
    Column("record", JSON, nullable=False),
)

journal = Table(
    "journal",
    metadata,
    run_id(),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("key", Text, nullable=False),
    Column("value", JSON),
    sqlite_with_rowid=False,
)

events = Table(
    "events",
    metadata,
    run_id(),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("type", Text, nullable=False),
    Column("data", JSON, nullable=False),
    sqlite_with_rowid=False,
)
