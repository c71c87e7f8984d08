"""Lists a project's runs, sums them by period, and finds those that wait for a person."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from selfmend.api.advice import as_it_stands
from selfmend.api.documents import timestamp
from selfmend.api.home import Home, open_home
from selfmend.api.results import questions_of
from selfmend.core.ending import WAITING, Status
from selfmend.core.usage import Usage
from selfmend.ledger.listing import RunListing, RunRow
from selfmend.ledger.listing import Wanted as Wanted
from selfmend.ledger.log import RunLog
from selfmend.workflow.questions import Question

STALLED: tuple[Status, ...] = (*WAITING, "crashed")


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


@dataclass(frozen=True)
class WaitingRun:
    run: Listed
    why: str
    questions: tuple[Question, ...]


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


def waiting(directory: Path, limit: int) -> tuple[Sequence[WaitingRun], int]:
    """Live runs that have a question, then the newest stalled ones; and the count of all such."""
    with open_home(directory) as home:
        listing, stalled = RunListing(home.ledger), Wanted(STALLED)
        live = (_waiting(home, row) for row in listing.page(Wanted(["running"]), limit))
        asking = [one for one in live if one.questions]
        newest = [_waiting(home, row) for row in listing.page(stalled, limit)]
        return [*asking, *newest], len(asking) + listing.count(stalled)


def _waiting(home: Home, row: RunRow) -> WaitingRun:
    log = RunLog(home.ledger, row.id)
    ending = log.record().ending
    questions, why = questions_of(log), "Its process died. It can be resumed."
    if ending:
        why = as_it_stands(log, ending, asks=bool(questions)).recommendation
    return WaitingRun(_listed(row), why, questions)


def _listed(row: RunRow) -> Listed:
    started, seconds = timestamp(row.started_at), round(row.seconds, 2)
    return Listed(row.id, row.kind, row.title, row.status, started, seconds, row.usage)
