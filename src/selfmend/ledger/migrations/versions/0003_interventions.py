"""Changes of approach, and the fixes that were verified."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    texts = ("project", "task_key", "kind", "trouble", "agent")
    op.create_table(
        "interventions",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("run_id", "node")),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("technique", sa.Text),
        sa.Column("progressed", sa.Boolean),
        sa.Column("verified", sa.Boolean, nullable=False),
        sa.Column("calls", sa.Integer, nullable=False),
        sa.Column("cost_usd", sa.Double),
        sa.Column("record", sa.JSON, nullable=False),
    )
    op.create_index("interventions_by_task", "interventions", ["task_key"])
    summed = ["technique", "kind", "trouble", "agent", "project", "verified", "calls", "cost_usd"]
    op.create_index("interventions_results", "interventions", summed)
    op.create_table(
        "solutions",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("run_id", "node")),
        sa.Column("project", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
    )
    op.create_index("solutions_by_project", "solutions", ["project", "at"])
