"""A project's outcomes. Each id is stored once, and counted in the tallies as it is."""

import time
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from selfmend.ledger.damage import unreadable
from selfmend.ledger.database import insert_new, take_out
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import outcomes, tallies
from selfmend.ledger.tallies import DAY, StoredOutcome, Tallies, floor

PAGE = 5_000
MAX_OUTCOMES = 5_000_000


def oldest_kept(retention_days: float | None) -> int:
    """Outcomes are forgotten a whole UTC day at a time."""
    return floor(max(0, time.time() - retention_days * DAY), DAY) if retention_days else 0


class Outcomes:
    def __init__(self, ledger: Ledger) -> None:
        self.tallies = Tallies(ledger)
        self._ledger = ledger
        self._ours = outcomes.c.project == ledger.project

    def add(self, entries: Iterable[StoredOutcome], *, replace: bool = False) -> int:
        """Store those whose ids are new, all or none. Returns how many that was."""
        by_id: dict[str, StoredOutcome] = {}
        for entry in entries:
            by_id.setdefault(entry.record["id"], entry)
        if not by_id:
            return 0
        rows = [*map(self._row, by_id.values())]

        def store(connection: sa.Connection) -> int:
            if replace:
                old = take_out(connection, _STORED, self._ours & outcomes.c.id.in_(by_id))
                self.tallies.write(connection, map(_entry, old), sign=-1)
            added = insert_new(connection, outcomes.c.id, rows)
            self.tallies.write(connection, (by_id[id_] for id_ in added))
            return len(added)

        return self._ledger.transact(store)

    def find(self, ids: Collection[str]) -> dict[str, dict[str, Any]]:
        query = sa.select(outcomes.c.id, outcomes.c.record).where(self._ours)
        rows = self._ledger.read(query.where(outcomes.c.id.in_(ids)))
        return {row.id: _record(row) for row in rows}

    def entries(
        self, since: float = 0, *, task_type: str | None = None, trial: str | None = None
    ) -> Iterator[StoredOutcome]:
        """Oldest first, read a page at a time."""
        # For a trial, the sum keeps SQLite from walking through all outcomes by the index of times.
        at = outcomes.c.at if trial is None else outcomes.c.at + 0
        query = sa.select(*_STORED, outcomes.c.at, outcomes.c.id).where(self._ours)
        query = query.order_by(at, outcomes.c.id).limit(PAGE)
        if task_type is not None:
            query = query.where(outcomes.c.task_type == task_type)
        if trial is not None:
            query = query.where(outcomes.c.trial == trial)
        after = ""
        while True:
            unread = (at > since) | (outcomes.c.id > after)
            rows = self._ledger.read(query.where(at >= since, unread))
            yield from map(_entry, rows)
            if len(rows) < PAGE:
                return
            since, after = rows[-1].at, rows[-1].id

    def latest(self, task_type: str, since: float, limit: int) -> list[dict[str, Any]]:
        """The newest records of one task type, oldest first."""
        wanted = (self._ours, outcomes.c.at >= since, outcomes.c.task_type == task_type)
        query = sa.select(outcomes.c.record).where(*wanted).order_by(outcomes.c.at.desc())
        return [_record(row) for row in self._ledger.read(query.limit(limit))][::-1]

    def forget(self, before: float) -> None:
        """Delete the whole days before a time, and the oldest days beyond `MAX_OUTCOMES`."""
        days, cutoff, kept = self.tallies.series(DAY, 0), floor(before, DAY), 0
        for start, tally in reversed(days.items()):
            if kept >= MAX_OUTCOMES:
                cutoff = max(cutoff, start + DAY)
            kept += tally.outcomes
        if days and min(days) < cutoff:
            ours = tallies.c.project == self._ledger.project
            self._ledger.write(
                outcomes.delete().where(self._ours, outcomes.c.at < cutoff),
                tallies.delete().where(ours, tallies.c.start < cutoff),
            )

    def _row(self, entry: StoredOutcome) -> tuple[Any, ...]:
        """In the order of the table's columns."""
        record, signature = entry
        about = (record["id"], record["at"], record["task_type"], record.get("trial"))
        return self._ledger.project, *about, signature, to_json(record).decode()


_STORED = (outcomes.c.record, outcomes.c.signature)


def _entry(row: Any) -> StoredOutcome:
    return StoredOutcome(_record(row), row.signature)


def _record(row: Any) -> Any:
    try:
        return from_json(row.record)
    except ValueError as error:
        raise unreadable("an outcome") from error
