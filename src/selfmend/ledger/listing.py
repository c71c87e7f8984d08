"""Many runs at once, with what they spent."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from selfmend.core.ending import Status
from selfmend.core.usage import Usage
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables.runs import calls, runs


@dataclass(frozen=True)
class Wanted:
    statuses: Collection[str] = ()
    kind: str = ""
    text: str = ""
    """Part of a title, in any letter case, or the start of an id."""


@dataclass(frozen=True)
class Row:
    id: str
    kind: str
    title: str
    status: Status
    started_at: float
    seconds: float
    usage: Usage


@dataclass(frozen=True)
class Sum:
    """Of the runs that started in one period and have one status."""

    period: int
    status: Status
    runs: int
    usage: Usage


class Listing:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        dead = [run.id for run in ledger.unended() if run.status == "crashed"]
        self._status = sa.case((runs.c.id.in_(dead), "crashed"), else_=runs.c.status)

    def count(self, wanted: Wanted) -> int:
        return int(self._ledger.read(self._select(wanted, sa.func.count()))[0][0])

    def page(self, wanted: Wanted, limit: int, offset: int = 0) -> list[Row]:
        """The newest first."""
        names, times = runs.c["id", "kind", "title"], runs.c["started_at", "seconds"]
        newest = self._select(wanted, *names, self._status.label("status"), *times)
        page = newest.order_by(runs.c.started_at.desc()).limit(limit).offset(offset).subquery()
        query = _with_spend(page, *page.c).order_by(page.c.started_at.desc())
        return [Row(*row[:6], Usage(*row[6:])) for row in self._ledger.read(query)]  # type: ignore[call-arg]

    def sums(self, since: float, span: float) -> list[Sum]:
        """In periods of `span` seconds, of which the one that starts at `since` is number 0."""
        period = sa.func.floor((runs.c.started_at - since) / span).label("period")
        chosen = self._select(Wanted(), runs.c.id, period, self._status.label("status"))
        recent = chosen.where(runs.c.started_at >= since).cte().prefix_with("MATERIALIZED")
        query = _with_spend(recent, recent.c.period, recent.c.status)
        rows = self._ledger.read(query.add_columns(sa.func.count(recent.c.id.distinct())))
        return [Sum(int(row.period), row.status, row[-1], Usage(*row[2:-1])) for row in rows]

    def _select(self, wanted: Wanted, *columns: Any) -> sa.Select[Any]:
        query = sa.select(*columns).where(runs.c.project == self._ledger.project)
        clean = self._ledger.codec.text
        if wanted.statuses:
            query = query.where(self._status.in_(wanted.statuses))
        if wanted.kind:
            query = query.where(runs.c.kind == clean(wanted.kind))
        if text := clean(wanted.text).strip():
            titled = runs.c.title.icontains(text, autoescape=True)
            query = query.where(titled | runs.c.id.startswith(text.lower(), autoescape=True))
        return query


def _with_spend(chosen: sa.FromClause, *by: Any) -> sa.Select[Any]:
    counts = calls.c["input_tokens", "output_tokens"]
    tokens = (sa.cast(sa.func.sum(column), sa.BigInteger) for column in counts)
    spend = (sa.func.count(calls.c.run_id), *tokens, sa.func.sum(calls.c.cost_usd))
    joined = chosen.outerjoin(calls, calls.c.run_id == chosen.c.id)
    return sa.select(*by, *spend).select_from(joined).group_by(*by)
