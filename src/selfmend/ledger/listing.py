"""Many runs at once, with what they spent."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from selfmend.core.ending import Status
from selfmend.core.usage import Usage
from selfmend.ledger import search
from selfmend.ledger.calls import count_unpriced
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import calls, journal, runs


@dataclass(frozen=True)
class Wanted:
    """A filter on runs. Empty fields match all."""

    statuses: Collection[str] = ()
    kind: str = ""
    text: str = ""
    """Part of a title, a task or a plan's source, in any letter case, or the start of an id."""
    also: Collection[str] = ()
    """The ids of runs that count as having one of the statuses."""


@dataclass(frozen=True)
class RunRow:
    usage: Usage
    id: str
    kind: str
    title: str
    status: Status
    started_at: float
    seconds: float


@dataclass(frozen=True)
class Sum:
    """The count and usage of the runs that started in one period and have one status."""

    period: int
    status: Status
    runs: int
    usage: Usage
    unpriced_calls: int


class RunListing:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        dead = [run.id for run in ledger.unended() if run.status == "crashed"]
        self._status = sa.case((runs.c.id.in_(dead), "crashed"), else_=runs.c.status)
        self._searched: tuple[Wanted | None, list[str]] = None, []

    def count(self, wanted: Wanted) -> int:
        if wanted.text.strip():
            return len(self.ids(wanted))
        return int(self._ledger.read(self._select(wanted, sa.func.count()))[0][0])

    def ids(self, wanted: Wanted) -> list[str]:
        """The newest first."""
        query = self._select(wanted, runs.c.id).order_by(runs.c.started_at.desc())
        if not (text := self._ledger.codec.text(wanted.text).strip()):
            return [row.id for row in self._ledger.read(query)]
        if self._searched[0] != wanted:  # A page and its count need only one search.
            self._searched = wanted, search.matching(self._ledger, query, text)
        return self._searched[1]

    def progress(self, wanted: Wanted) -> list[Any]:
        """Each run's id, and then values that differ once it is resumed, applied or undone."""
        entries = sa.select(sa.func.max(journal.c.number)).where(journal.c.run_id == runs.c.id)
        columns = runs.c.id, self._status, runs.c.seconds, entries.scalar_subquery()
        return self._ledger.read(self._select(wanted, *columns).order_by(runs.c.started_at.desc()))

    def not_applying(self, wanted: Wanted, among: int) -> list[str]:
        """Of the `among` newest wanted runs, those that were told to leave the files alone."""
        newest = self._select(wanted, runs.c.id, runs.c.spec).order_by(runs.c.started_at.desc())
        rows = self._ledger.read(newest.limit(among))  # SQL's JSON functions fail on a NUL.
        return [row.id for row in rows if row.spec.get("settings", {}).get("apply") is False]

    def page(self, wanted: Wanted, limit: int, offset: int = 0) -> list[RunRow]:
        """A page of the wanted runs, the newest first."""
        names, times = runs.c["id", "kind", "title"], runs.c["started_at", "seconds"]
        newest = self._select(wanted, *names, self._status.label("status"), *times)
        if wanted.text.strip():
            newest, offset = newest.where(runs.c.id.in_(self.ids(wanted)[offset:][:limit])), 0
        page = newest.order_by(runs.c.started_at.desc()).limit(limit).offset(offset).subquery()
        query = _with_spend(sa.select(page), page).group_by(*page.c)
        rows = self._ledger.read(query.order_by(page.c.started_at.desc()))
        return [RunRow(Usage(*row[-5:-1]).leaving_out(row[-1]), *row[:-5]) for row in rows]

    def sums(self, since: float, span: float) -> list[Sum]:
        """Totals for each period of `span` seconds, of which number 0 starts at `since`."""
        recent = self._select(Wanted(), runs.c.started_at, self._status.label("status"))
        # Grouped in the order of the index, so that the calls need no sorting.
        in_order = runs.c["started_at", "status", "kind", "id"]
        each = _with_spend(recent.where(runs.c.started_at >= since), runs).group_by(*in_order)
        start, status, *counts, cost, unpriced = each.subquery().c
        period = sa.func.floor((start - since) / span).label("period")
        spend = (*map(_whole_sum, counts), sa.func.sum(cost), _whole_sum(unpriced))
        query = sa.select(period, status, sa.func.count(), *spend).group_by("period", status)
        return [
            Sum(int(r[0]), r[1], r[2], Usage(*r[3:-1]), r[-1]) for r in self._ledger.read(query)
        ]

    def _select(self, wanted: Wanted, *columns: Any) -> sa.Select[Any]:
        """By all but the text, which `ids` compares."""
        query = sa.select(*columns).where(runs.c.project == self._ledger.project)
        if wanted.statuses:
            query = query.where(self._status.in_(wanted.statuses) | runs.c.id.in_(wanted.also))
        if wanted.kind:
            query = query.where(runs.c.kind == self._ledger.codec.text(wanted.kind))
        return query


def _with_spend(query: sa.Select[Any], chosen: sa.FromClause) -> sa.Select[Any]:
    """Adds the fields of a `Usage`, and the count of unpriced calls. The caller groups by run."""
    count, tokens = sa.func.count(calls.c.run_id), calls.c["input_tokens", "output_tokens"]
    # The index holds no `failure`, so rows are read only for a run in which some cost is missing.
    own = calls.alias()
    from_rows = sa.select(count_unpriced(own)).where(own.c.run_id == chosen.c.id).scalar_subquery()
    unpriced = sa.case((sa.func.count(calls.c.cost_usd) == count, 0), else_=from_rows)
    spend = (count, *map(_whole_sum, tokens), sa.func.sum(calls.c.cost_usd), unpriced)
    return query.add_columns(*spend).outerjoin_from(chosen, calls, calls.c.run_id == chosen.c.id)


def _whole_sum(column: sa.ColumnElement[int]) -> sa.ColumnElement[int]:
    return sa.cast(sa.func.sum(column), sa.BigInteger).label(None)  # PostgreSQL's is a decimal.
