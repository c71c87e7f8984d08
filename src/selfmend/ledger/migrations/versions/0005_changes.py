"""Changes to the policy and to workflows."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    texts = ("kind", "subject", "reason", "diff", "status", "result")
    op.create_table(
        "changes",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("project", "id")),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
        sa.Column("run_id", sa.Text),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("evidence", "details")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("created_at", "moved_at")),
    )
    op.create_index("changes_by_subject", "changes", ["project", "subject"])
    op.create_table(
        "starting_policies",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("project", "task_type")),
        sa.Column("policy", sa.JSON, nullable=False),
    )
