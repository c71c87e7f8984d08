"""The durable record of runs: tables, migrations and queries."""
