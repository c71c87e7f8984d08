"""What machines that share a ledger pass to each other."""

from sqlalchemy import JSON, BigInteger, Column, Double, Integer, LargeBinary, Table, Text

from selfmend.ledger.tables.base import metadata, run_id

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
