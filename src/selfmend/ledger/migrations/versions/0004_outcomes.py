"""What tasks came to, for tuning."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "outcomes",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("project", "id")),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("task_type", sa.Text, nullable=False),
        sa.Column("trial", sa.Text),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("signature", "record")),
    )
    op.create_index("outcomes_by_time", "outcomes", ["project", "at"])
    tried = sa.text("trial IS NOT NULL")
    op.create_index(
        "outcomes_by_trial", "outcomes", ["trial"], sqlite_where=tried, postgresql_where=tried
    )
    op.create_table(
        "tallies",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("project", "facet")),
        sa.Column("span", sa.Integer, primary_key=True),
        sa.Column("start", sa.BigInteger, primary_key=True),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("name", "task_type", "source")),
        *(
            sa.Column(name, sa.BigInteger, nullable=False)
            for name in ("outcomes", "failures", "quality")
        ),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("first", "last")),
        sa.Column("sample", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
