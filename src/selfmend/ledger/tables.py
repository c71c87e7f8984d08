"""The ledger's tables. Every change to them needs a migration and a new `REVISION`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

REVISION = "0001"

metadata = MetaData()


def run_id() -> Column[str]:
    """The first column of a table whose rows are deleted with their run."""
    return Column("run_id", Text, ForeignKey("runs.id"), primary_key=True)


# Runs, and what each one records as it goes.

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

# What plans keep beyond their journal.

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

# Changes of approach, and the fixes that were verified. Both outlive their runs.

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

# What tasks came to, for tuning.

_IN_A_TRIAL = text("trial IS NOT NULL")

outcomes = Table(
    "outcomes",
    metadata,
    Column("project", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("task_type", Text, nullable=False),
    Column("trial", Text),
    Column("signature", Text, nullable=False),
    Column("record", Text, nullable=False),
    Index("outcomes_by_time", "project", "at"),
    Index("outcomes_by_trial", "trial", sqlite_where=_IN_A_TRIAL, postgresql_where=_IN_A_TRIAL),
)

# Sums by hour and by day, written with the outcomes, so that no analysis has to read those.
tallies = Table(
    "tallies",
    metadata,
    Column("project", Text, primary_key=True),
    Column("facet", Text, primary_key=True),
    Column("span", Integer, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("task_type", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("outcomes", BigInteger, nullable=False),
    Column("failures", BigInteger, nullable=False),
    Column("quality", BigInteger, nullable=False),
    Column("first", Double, nullable=False),
    Column("last", Double, nullable=False),
    Column("sample", Text, nullable=False),
    sqlite_with_rowid=False,
)

# Changes to the policy and to workflows.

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

# What machines that share a ledger pass to each other.

# The number of each connection's last commit to a server.
writers = Table(
    "writers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("number", BigInteger, nullable=False),
)

# The git objects of snapshots, compressed, by their hash.
objects = Table(
    "objects",
    metadata,
    Column("project", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

leases = Table(
    "leases",
    metadata,
    run_id(),
    Column("node", Text, primary_key=True),
    Column("ticket", Text, nullable=False, unique=True),
    Column("terms", Text, nullable=False),
    Column("job", JSON, nullable=False),
    Column("token", BigInteger, nullable=False),
    Column("notes", Integer, nullable=False),
)

notes = Table(
    "notes",
    metadata,
    run_id(),
    Column("ticket", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("value", JSON),
)

reservations = Table(
    "reservations",
    metadata,
    run_id(),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("until", Double, nullable=False),
    Column("cost_usd", Double, nullable=False),
    Column("tokens", BigInteger, nullable=False),
)
