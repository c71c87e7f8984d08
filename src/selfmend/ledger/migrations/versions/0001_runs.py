"""Runs with their calls, attempts, journal and events."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _run_id() -> sa.Column[str]:
    return sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id"), primary_key=True)


def _number(name: str = "number") -> sa.Column[int]:
    return sa.Column(name, sa.Integer, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("project", "kind", "title")),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("spec", sa.JSON, nullable=False),
        sa.Column("ending", sa.JSON),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("started_at", "seconds")),
        sa.Column("stop_requested", sa.Boolean, nullable=False),
    )
    op.create_index(
        "runs_by_project", "runs", ["project", "started_at", "status", "kind", "id", "title"]
    )
    op.create_index("runs_by_status", "runs", ["project", "status", "started_at"])
    op.create_table(
        "calls",
        _run_id(),
        _number(),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("node", "role", "agent")),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("seconds", sa.Double),
        *(sa.Column(name, sa.BigInteger) for name in ("input_tokens", "output_tokens")),
        sa.Column("budgeted_tokens", sa.BigInteger, nullable=False),
        sa.Column("cost_usd", sa.Double),
        sa.Column("failure", sa.Text),
        sa.Column("prompt", sa.Text, nullable=False),
        sa.Column("reply", sa.Text),
    )
    op.create_index("calls_spend", "calls", ["run_id", "input_tokens", "output_tokens", "cost_usd"])
    op.create_table(
        "attempts",
        _run_id(),
        sa.Column("node", sa.Text, primary_key=True),
        _number("iteration"),
        sa.Column("finished_at", sa.Double, nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
    )
    op.create_table(
        "journal",
        _run_id(),
        _number(),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("value", sa.JSON),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "events",
        _run_id(),
        _number(),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("data", sa.JSON, nullable=False),
        sqlite_with_rowid=False,
    )
