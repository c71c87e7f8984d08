"""Changes to the policy and to workflows."""

from sqlalchemy import JSON, Column, Double, Index, Table, Text

from selfmend.ledger.tables.base import metadata

changes = Table(
    "changes",
    metadata,
    Column("project", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("diff", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("result", Text, nullable=False),
    Column("run_id", Text),  # No foreign key: a change outlives the run that made it.
    Column("evidence", JSON, nullable=False),
    Column("details", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("moved_at", Double, nullable=False),
    Index("changes_by_subject", "project", "subject"),
)

starting_policies = Table(
    "starting_policies",
    metadata,
    Column("project", Text, primary_key=True),
    Column("task_type", Text, primary_key=True),
    Column("policy", JSON, nullable=False),
)
