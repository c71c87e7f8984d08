"""What plans keep beyond their journal."""

from sqlalchemy import JSON, Column, Integer, LargeBinary, Table, Text

from selfmend.ledger.tables.base import metadata, run_id

memories = Table(
    "memories",
    metadata,
    Column("project", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", JSON),
)

artifacts = Table(
    "artifacts",
    metadata,
    run_id(),
    Column("name", Text, primary_key=True),
    Column("node", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

answers = Table(
    "answers",
    metadata,
    run_id(),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("node", Text, nullable=False),
    Column("text", JSON, nullable=False),
)
