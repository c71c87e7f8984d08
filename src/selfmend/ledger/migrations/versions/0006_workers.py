"""What machines that share a ledger pass to each other."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def _run_id() -> sa.Column[str]:
    return sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id"), primary_key=True)


def _number() -> sa.Column[int]:
    return sa.Column("number", sa.Integer, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.create_table(
        "writers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "objects",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("project", "name")),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "leases",
        _run_id(),
        sa.Column("node", sa.Text, primary_key=True),
        sa.Column("ticket", sa.Text, nullable=False, unique=True),
        sa.Column("terms", sa.Text, nullable=False),
        sa.Column("job", sa.JSON, nullable=False),
        sa.Column("token", sa.BigInteger, nullable=False),
        sa.Column("notes", sa.Integer, nullable=False),
    )
    op.create_table(
        "notes",
        _run_id(),
        sa.Column("ticket", sa.Text, primary_key=True),
        _number(),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "key")),
        sa.Column("value", sa.JSON),
    )
    op.create_table(
        "reservations",
        _run_id(),
        _number(),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("until", "cost_usd")),
        sa.Column("tokens", sa.BigInteger, nullable=False),
    )
