"""Interventions: those of one task, and what all of them have shown."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from selfmend.core.evidence import Tally
from selfmend.core.text import clip
from selfmend.core.usage import Usage
from selfmend.ledger.codec import as_record
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import interventions as table

T = TypeVar("T")
MAX_AGENT_CHARS = 400
"""An agent's name is indexed, and a `cmd:` may be longer than PostgreSQL can index."""
_PARTIAL = "cost_is_partial"
"""A key that is true in a record whose cost leaves out calls of unknown price."""


@dataclass(frozen=True)
class Results:
    """How one technique has done, with one agent, on one kind of failure."""

    technique: str | None
    kind: str
    trouble: str
    agent: str
    tally: Tally
    priced: bool

    def is_of(self, agent: str) -> bool:
        return clip(self.agent, MAX_AGENT_CHARS) == clip(agent, MAX_AGENT_CHARS)


class Interventions(Generic[T]):
    """One node's interventions, numbered from 1, as records of type `T`."""

    def __init__(self, ledger: Ledger, run_id: str, node: str, record: type[T]) -> None:
        self._ledger, self._record = ledger, record
        self._key = {"run_id": run_id, "node": node}
        self._own = sa.and_(table.c.run_id == run_id, table.c.node == node)

    def all(self) -> dict[int, T]:
        query = sa.select(table.c.number, table.c.record).where(self._own).order_by(table.c.number)
        rows, unpack = self._ledger.read(query), self._ledger.codec.unpack
        return {row.number: as_record(self._record, unpack(row.record)) for row in rows}

    def add(self, record: T, usage: Usage, *, agent: str, **columns: str | None) -> None:
        row: dict[str, Any] = {
            **self._key,
            **self._ledger.codec.encode(columns),
            "agent": clip(self._ledger.codec.text(agent), MAX_AGENT_CHARS),
            "record": self._ledger.codec.pack(record),
            "number": len(self.all()) + 1,
            "project": self._ledger.project,
            "at": time.time(),
            "verified": False,
            "calls": usage.calls,
            "cost_usd": usage.cost_usd,
        }
        self._ledger.insert(table, row)

    def settle(self, number: int, usage: Usage, *, progressed: bool, verified: bool) -> None:
        """Store an intervention's spend and result so far."""
        row = (self._own, table.c.number == number)
        spent: dict[str, Any] = {"calls": usage.calls, "cost_usd": usage.cost_usd}
        if usage.cost_is_partial:
            ((record,),) = self._ledger.read(sa.select(table.c.record).where(*row))
            spent["record"] = {**record, _PARTIAL: True}
        update = table.update().where(*row)
        self._ledger.write(update.values(progressed=progressed, verified=verified, **spent))


def mark_undone(ledger: Ledger, run_id: str, rounds: Collection[tuple[str, int]]) -> None:
    """Of the run's verified interventions, take the credit from those in these nodes' rounds."""
    for row in ledger.read(table.select().filter_by(run_id=run_id)):
        if row.verified or row.record.get("undone"):
            undone = (row.node, row.record["round"]) in rounds
            own = table.update().filter_by(run_id=run_id, node=row.node, number=row.number)
            ledger.write(own.values(verified=not undone, record={**row.record, "undone": undone}))


def fruitless(ledger: Ledger, task_key: str) -> set[str]:
    """The techniques that have had a turn at this task, in any run, and brought no progress."""
    barren = (table.c.task_key == task_key, table.c.progressed.is_(False))
    return {row.technique for row in ledger.read(sa.select(table.c.technique).where(*barren))}


def with_unpriced_calls(ledger: Ledger) -> set[tuple[str | None, str]]:
    """Each technique and kind of failure for which the project has made a call of unknown price."""
    paid = (table.c.project == ledger.project, table.c.calls > 0)
    query = sa.select(*table.c["technique", "trouble"]).where(*paid).distinct()
    unknown = query.where(table.c.cost_usd.is_(None))
    # Searched as text, since PostgreSQL's JSON operators refuse a record that holds a NUL.
    is_marked = sa.cast(table.c.record, sa.Text).contains(f'"{_PARTIAL}": true', autoescape=True)
    partial = query.where(table.c.cost_usd.is_not(None), is_marked)
    return {(row.technique, row.trouble) for row in ledger.read(sa.union(unknown, partial))}


def results(ledger: Ledger, *, of_all_projects: bool) -> list[Results]:
    groups = table.c["technique", "kind", "trouble", "agent"]
    counts = (sa.func.count(), sa.func.count().filter(table.c.verified))
    sums = (sa.func.sum(table.c.calls), sa.func.sum(table.c.cost_usd))
    query = sa.select(*groups, *counts, *sums).group_by(*groups)
    if not of_all_projects:
        query = query.where(table.c.project == ledger.project)
    return [
        Results(name, kind, trouble, agent, Tally(issued, won, calls, cost or 0), cost is not None)
        for name, kind, trouble, agent, issued, won, calls, cost in ledger.read(query)
    ]
