"""Lists a project's runs, and sums them by period."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from selfmend.api.documents import timestamp
from selfmend.api.home import open_home
from selfmend.core.ending import Status
from selfmend.core.usage import Usage
from selfmend.ledger.listing import RunListing, RunRow
from selfmend.ledger.listing import Wanted as Wanted

Kind = Literal["fix", "optimize", "verify", "bench", "plan", "run", "build"]


@dataclass(frozen=True)
class Listed:
    run_id: str
    kind: str
    title: str
    status: Status
    started_at: str
    seconds: float
    usage: Usage


@dataclass(frozen=True)
class Page:
    runs: list[Listed]
    total: int
    """The count of runs on all pages."""


@dataclass
class Period:
    start: float
    statuses: Counter[Status]
    usage: Usage = Usage()
    unpriced_calls: int = 0


def page(directory: Path, wanted: Wanted, limit: int, offset: int = 0) -> Page:
    """One page of the runs that match, the newest first."""
    with open_home(directory) as home:
        listing = RunListing(home.ledger)
        return Page([*map(_listed, listing.page(wanted, limit, offset))], listing.count(wanted))


def periods(directory: Path, since: float, span: float, count: int) -> list[Period]:
    """Runs and their spend, by when they started. The last period has no end."""
    found = [Period(since + number * span, Counter()) for number in range(count)]
    with open_home(directory) as home:
        for part in RunListing(home.ledger).sums(since, span):
            period = found[min(part.period, count - 1)]
            period.statuses[part.status] += part.runs
            period.unpriced_calls += part.unpriced_calls
            period.usage = (period.usage + part.usage).leaving_out(period.unpriced_calls)
    return found


def _listed(row: RunRow) -> Listed:
    started, seconds = timestamp(row.started_at), round(row.seconds, 2)
    return Listed(row.id, row.kind, row.title, row.status, started, seconds, row.usage)
