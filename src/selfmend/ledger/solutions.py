"""A project's latest verified fixes."""

import time
from collections.abc import Collection

import sqlalchemy as sa

from selfmend.core.evidence import Precedent
from selfmend.ledger.codec import as_record
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import solutions

KEPT = 500


def remember(ledger: Ledger, run_id: str, node: str, precedent: Precedent) -> None:
    key = {"run_id": run_id, "node": node, "project": ledger.project}
    oldest_kept = _newest(ledger, solutions.c.at).offset(KEPT - 1).limit(1).scalar_subquery()
    ledger.write(
        solutions.delete().filter_by(**key),
        solutions.insert().values(**key, at=time.time(), record=ledger.codec.encode(precedent)),
        solutions.delete().filter_by(project=ledger.project).where(solutions.c.at < oldest_kept),
    )


def forget(ledger: Ledger, run_id: str) -> None:
    ledger.write(solutions.delete().filter_by(run_id=run_id))


def mark_undone(ledger: Ledger, run_id: str, nodes: Collection[str]) -> None:
    """Of the run's fixes, withhold those of these nodes and no others."""
    for row in ledger.read(solutions.select().filter_by(run_id=run_id)):
        record = {**row.record, "undone": row.node in nodes}
        own = solutions.update().filter_by(run_id=run_id, node=row.node)
        ledger.write(own.values(record=record))


def precedents(ledger: Ledger, *, of_runs: Collection[str] | None = None) -> tuple[Precedent, ...]:
    """The fixes, the newest first. They go into prompts, so their secrets stay redacted."""
    query = _newest(ledger, solutions.c.record)
    rows = ledger.read(query if of_runs is None else query.where(solutions.c.run_id.in_(of_runs)))
    return tuple(as_record(Precedent, row.record) for row in rows if not row.record.get("undone"))


def _newest(ledger: Ledger, column: sa.ColumnElement[object]) -> sa.Select[object]:
    own = sa.select(column).where(solutions.c.project == ledger.project)
    return own.order_by(solutions.c.at.desc())
