"""The durable record of runs: tables, migrations and queries."""

FILE_NAME = "ledger.db"
"""The SQLite file in a project's state folder."""
