"""The sums of the analysis window, in an earlier and a later half."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import get_args

from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.tallies import HOUR, Facet, OutcomeTally, StoredOutcome, Subject, count, total

MAX_HALVED_EXACTLY = 2_000
"""A larger window is halved on the hour, so that only its tallies are read."""
MAX_ERRORS = 5_000
"""The commonest signatures of each half, counted by source, that are grouped."""

Sums = dict[Subject, OutcomeTally]


@dataclass(frozen=True)
class Window:
    whole: OutcomeTally
    earlier: Sums
    later: Sums


def read_window(outcomes: Outcomes, since: int) -> Window:
    hours = outcomes.tallies.series(HOUR, since)
    whole = total(hours.values())
    if whole.outcomes <= MAX_HALVED_EXACTLY:
        entries = list(outcomes.entries(since))
        times = [entry.record["at"] for entry in entries]
        starts = [n for n, at in enumerate(times) if not n or at != times[n - 1]]
        half = min(starts, key=lambda n: abs(2 * n - len(times)), default=0)
        return Window(whole, _sums(entries[:half]), _sums(entries[half:]))
    running = accumulate((tally.outcomes for tally in hours.values()), initial=0)
    before = dict(zip(hours, running, strict=False))
    middle = min(before, key=lambda hour: abs(2 * before[hour] - whole.outcomes))
    return Window(whole, _stored(outcomes, since, middle), _stored(outcomes, middle, None))


def success_rate(tally: OutcomeTally) -> float | None:
    return round(1 - tally.failures / tally.outcomes, 3) if tally.outcomes else None


def health(tally: OutcomeTally) -> float | None:
    """The success rate times the mean quality out of 5."""
    if not tally.outcomes:
        return None
    return round((1 - tally.failures / tally.outcomes) * (tally.quality / tally.outcomes / 5), 3)


def _sums(entries: Iterable[StoredOutcome]) -> Sums:
    sums: defaultdict[Subject, OutcomeTally] = defaultdict(OutcomeTally)
    for _, subject, tally in count(entries):
        sums[subject].add(tally)
    return sums


def _stored(outcomes: Outcomes, since: int, until: int | None) -> Sums:
    sums: Sums = {}
    for facet in get_args(Facet):
        limit = MAX_ERRORS if facet == "error" else None
        sums |= outcomes.tallies.between(facet, since, until, limit)
    return sums
