"""Format 1. It is never edited: a change to the tables is a new migration."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    _runs()
    _plans()
    _interventions()
    _outcomes()
    _changes()
    _workers()


def _runs() -> None:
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


def _plans() -> None:
    op.create_table(
        "memories",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("project", "key")),
        sa.Column("value", sa.JSON),
    )
    op.create_table(
        "artifacts",
        _run_id(),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("node", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "answers",
        _run_id(),
        _number(),
        sa.Column("node", sa.Text, nullable=False),
        sa.Column("text", sa.JSON, nullable=False),
    )


def _interventions() -> None:
    texts = ("project", "task_key", "kind", "trouble", "agent")
    op.create_table(
        "interventions",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("run_id", "node")),
        _number(),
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


def _outcomes() -> None:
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


def _changes() -> None:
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


def _workers() -> None:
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


def _run_id() -> sa.Column[str]:
    return sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id"), primary_key=True)


def _number(name: str = "number") -> sa.Column[int]:
    return sa.Column(name, sa.Integer, primary_key=True, autoincrement=False)
