"""Carries what one project's runs have learnt to another project, as if they had been its own."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import interventions, solutions

Learnt = Mapping[str, Sequence[Mapping[str, Any]]]
"""Rows by their table."""
_TABLES = (interventions, solutions)


def learnt_by(ledger: Ledger, run_id: str) -> Learnt:
    """Its verified fixes, and how its techniques did. None of it holds a secret."""
    return {
        table.name: [
            row._asdict() | {"record": ledger.codec.shown(row.record)}
            for row in ledger.read(table.select().filter_by(run_id=run_id))
        ]
        for table in _TABLES
    }


def teach(ledger: Ledger, learnt: Iterable[Learnt]) -> None:
    """Give the oldest first. They replace whatever an earlier call gave this project."""
    owner, runs, now = f"taught to {ledger.project}", list(learnt), time.time()

    def write(connection: sa.Connection) -> None:
        for table in _TABLES:
            connection.execute(table.delete().filter_by(run_id=owner))
            own = {"run_id": owner, "project": ledger.project}
            rows = [
                {**row, **own, "node": f"{number} {row['node']}", "at": now - len(runs) + number}
                for number, run in enumerate(runs)
                for row in run.get(table.name, ())
            ]
            if rows:
                connection.execute(table.insert(), rows)

    ledger.transact(write)
