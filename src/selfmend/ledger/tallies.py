"""Running sums of outcomes by hour and by day: keeping them, and reading them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from math import inf
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from selfmend.ledger.database import upsert
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import tallies

HOUR, DAY = 3_600, 86_400

Facet = Literal["all", "issue", "error"]


class StoredOutcome(NamedTuple):
    """An outcome as it is stored: its redacted fields, and the signature of its error."""

    record: dict[str, Any]
    signature: str


class Subject(NamedTuple):
    """What is counted: all of a task type's outcomes, those with an issue, or with an error."""

    facet: Facet
    name: str
    task_type: str
    source: str


@dataclass(slots=True)
class OutcomeTally:
    outcomes: int = 0
    failures: int = 0
    quality: int = 0
    """The sum."""
    first: float = inf
    last: float = -inf
    sample: str = ""
    """The id of one outcome that has an error message, if any has."""

    def add(self, other: "OutcomeTally") -> None:
        self.outcomes += other.outcomes
        self.failures += other.failures
        self.quality += other.quality
        if other.first < self.first:
            self.first = other.first
        if other.last > self.last:
            self.last = other.last
        if other.sample > self.sample:
            self.sample = other.sample


def total(parts: Iterable[OutcomeTally]) -> OutcomeTally:
    whole = OutcomeTally()
    for part in parts:
        whole.add(part)
    return whole


def floor(time: float, span: int) -> int:
    return int(time // span) * span


def count(entries: Iterable[StoredOutcome]) -> Iterator[tuple[int, Subject, OutcomeTally]]:
    """What the entries add to each subject, hour by hour."""
    alike: defaultdict[tuple[Any, ...], OutcomeTally] = defaultdict(OutcomeTally)
    for record, signature in entries:
        at, sample = record["at"], record["id"] if signature else ""
        kind = (at // HOUR, record["task_type"], record["source"], signature, *record["issues"])
        alike[kind].add(OutcomeTally(1, not record["success"], record["quality"], at, at, sample))
    for (hour, task_type, source, signature, *issues), tally in alike.items():
        start = int(hour) * HOUR
        yield start, Subject("all", "", task_type, ""), tally
        for issue in issues:
            yield start, Subject("issue", issue, task_type, source), tally
        if signature:
            yield start, Subject("error", signature, "", source), tally


class Tallies:
    """A project's sums of outcomes. Every time that is passed in must fall on the hour."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def write(
        self, connection: sa.Connection, entries: Iterable[StoredOutcome], sign: int = 1
    ) -> None:
        sums: defaultdict[tuple[Any, ...], OutcomeTally] = defaultdict(OutcomeTally)
        for hour, (facet, *rest), tally in count(entries):
            sums[facet, HOUR, hour, *rest].add(tally)
            sums[facet, DAY, floor(hour, DAY), *rest].add(tally)
        names = tallies.c.keys()
        rows = []
        for key, tally in sorted(sums.items()):  # In one order, so that writers cannot deadlock.
            counts = (sign * tally.outcomes, sign * tally.failures, sign * tally.quality)
            row = (self._ledger.project, *key, *counts, tally.first, tally.last, tally.sample)
            rows.append(dict(zip(names, row, strict=True)))
        if rows:
            connection.execute(_adding(connection), rows)

    def between(
        self, facet: Facet, since: int, until: int | None = None, limit: int | None = None
    ) -> dict[Subject, OutcomeTally]:
        """The sums over a period. With a limit, those of the commonest subjects."""
        first_day = floor(since + DAY - 1, DAY)
        periods = [(HOUR, since, first_day), (DAY, first_day, until and floor(until, DAY))]
        if until is not None and until <= first_day:
            periods = [(HOUR, since, until)]
        elif until is not None:
            periods.append((HOUR, floor(until, DAY), until))
        rows = sa.union_all(*(self._rows(facet, *period) for period in periods)).subquery()
        query = _summed(rows, "name", "task_type", "source")
        if limit:
            query = query.order_by(sa.func.sum(rows.c.outcomes).desc(), rows.c.name).limit(limit)
        return {Subject(facet, *row[:3]): _tally(row[3:]) for row in self._ledger.read(query)}

    def series(
        self, span: int, since: int, task_type: str | None = None
    ) -> dict[int, OutcomeTally]:
        """All outcomes by the start of their hour or day, oldest first."""
        rows = self._rows("all", span, since)
        if task_type is not None:
            rows = rows.where(tallies.c.task_type == task_type)
        found = self._ledger.read(_summed(rows.subquery(), "start").order_by("start"))
        return {row[0]: _tally(row[1:]) for row in found}

    def sightings(self, issues: Collection[str], since: int) -> list[tuple[float, str, str]]:
        """Time, issue and source: the first and last of each hour, oldest first."""
        rows = self._rows("issue", HOUR, since).where(tallies.c.name.in_(issues)).subquery()
        found = self._ledger.read(_summed(rows, "name", "source", "start"))
        return sorted({(at, row.name, row.source) for row in found for at in row[-3:-1]})

    def _rows(
        self, facet: Facet, span: int, since: int, until: int | None = None
    ) -> sa.Select[Any]:
        column = tallies.c
        query = tallies.select().where(column.project == self._ledger.project, column.outcomes > 0)
        query = query.where(column.facet == facet, column.span == span, column.start >= since)
        return query if until is None else query.where(column.start < until)


def _summed(rows: sa.Subquery, *by: str) -> sa.Select[Any]:
    sums = map(sa.func.sum, rows.c["outcomes", "failures", "quality"])
    ends = (sa.func.min(rows.c.first), sa.func.max(rows.c.last), sa.func.max(rows.c.sample))
    return sa.select(*rows.c[by], *sums, *ends).group_by(*rows.c[by])


def _tally(row: tuple[Any, ...]) -> OutcomeTally:
    outcomes, failures, quality, first, last, sample = row
    return OutcomeTally(int(outcomes), int(failures), int(quality), first, last, sample)


def _adding(connection: sa.Connection) -> sa.Executable:
    insert = upsert(connection, tallies)
    old, new = tallies.c, insert.excluded
    changes = {
        **{name: old[name] + new[name] for name in ("outcomes", "failures", "quality")},
        "first": sa.case((new.first < old.first, new.first), else_=old.first),
        "last": sa.case((new.last > old.last, new.last), else_=old.last),
        "sample": sa.case((new.sample > old.sample, new.sample), else_=old.sample),
    }
    return insert.on_conflict_do_update(index_elements=list(tallies.primary_key), set_=changes)
