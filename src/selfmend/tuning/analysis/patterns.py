"""Finds the issues and error groups that recur in the analysis window, with their trends."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass, field, fields
from math import sqrt
from typing import Any, Literal, NamedTuple, Self

from selfmend.core.text import clip, first_line
from selfmend.ledger.tallies import OutcomeTally
from selfmend.tuning.analysis.window import Window
from selfmend.tuning.grouping import merge
from selfmend.tuning.outcomes.advice import ERROR_GROUP, SEVERE, advice_for
from selfmend.tuning.outcomes.outcome import iso_time

Trend = Literal["new", "stable", "increasing", "decreasing"]

CLEAR = 1.96
"""Standard errors by which two rates must differ: 1 steady pattern in 20 does so by chance."""

MAX_PATTERNS = 200
MAX_SAMPLES = 3
ACROSS_TASKS = "mixed"
Lookup = Callable[[Collection[str]], Mapping[str, Mapping[str, Any]]]
"""The stored outcomes that have these ids."""


def trend(before: int, out_of_before: int, after: int, out_of_after: int) -> Trend:
    """Whether something has become more or less common. Rates are compared, never counts."""
    if not before or before + after < 2:
        return "new"
    if not out_of_after:
        return "stable"
    pooled = (before + after) / (out_of_before + out_of_after)
    noise = sqrt(max(0, pooled * (1 - pooled)) * (1 / out_of_before + 1 / out_of_after))
    change = after / out_of_after - before / out_of_before
    if abs(change) <= CLEAR * noise:
        return "stable"
    return "increasing" if change > 0 else "decreasing"


@dataclass
class Pattern:
    id: str = ""
    """The same in every analysis, whatever the counts."""
    category: str = "other"
    task_type: str = "unknown"
    issue: str = "other"
    frequency: int = 0
    impact_score: float = 0.0
    """Its share of all outcomes, times the quality that they fell short of 5 by."""
    failure_rate: float = 0.0
    description: str = ""
    sample_errors: list[str] = field(default_factory=list)
    suggested_action: str = ""
    sources: list[str] = field(default_factory=list)
    first_seen: str = ""
    last_seen: str = ""
    recurring: bool = False
    trend: Trend = "new"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(**{each.name: data[each.name] for each in fields(cls) if each.name in data})


class _Key(NamedTuple):
    task_type: str | None
    """None for an error group."""
    name: str


@dataclass
class _Occurrences:
    tally: OutcomeTally = field(default_factory=OutcomeTally)
    halves: list[int] = field(default_factory=lambda: [0, 0])
    sources: set[str] = field(default_factory=set)
    samples: set[tuple[float, str]] = field(default_factory=set)

    @property
    def shortfall(self) -> int:
        return 5 * self.tally.outcomes - self.tally.quality

    @property
    def newest_samples(self) -> list[str]:
        return [id_ for _, id_ in sorted(self.samples, reverse=True)[: 2 * MAX_SAMPLES]]


def find_patterns(window: Window, recurrence_threshold: int, lookup: Lookup) -> list[Pattern]:
    """The window's patterns, the greatest impact first."""
    found, totals = _gather(window)
    keys = [key for key in found if found[key].tally.outcomes >= (1 if key.name in SEVERE else 2)]
    keys.sort(key=lambda key: (-found[key].shortfall, key.task_type is None, str(key)))
    keys = keys[:MAX_PATTERNS]
    records = lookup([id_ for key in keys for id_ in found[key].newest_samples])
    patterns = []
    for key in keys:
        evidence = found[key]
        (before, after), out_of = evidence.halves, [half[key.task_type] for half in totals]
        errors = (records.get(id_, {}).get("error_message") for id_ in evidence.newest_samples)
        samples = [*dict.fromkeys(filter(None, errors))][:MAX_SAMPLES]
        pattern = _described(key, evidence, samples)
        pattern.impact_score = round(evidence.shortfall / max(1, window.whole.outcomes), 4)
        pattern.trend = trend(before, out_of[0], after, out_of[1])
        pattern.recurring = pattern.frequency >= recurrence_threshold
        patterns.append(pattern)
    return patterns


def _gather(window: Window) -> tuple[dict[_Key, _Occurrences], list[Counter[str | None]]]:
    """The evidence for each candidate, and each half's count of outcomes by task type."""
    halves = (window.earlier, window.later)
    groups = merge(sorted({one.name for half in halves for one in half if one.facet == "error"}))
    found: defaultdict[_Key, _Occurrences] = defaultdict(_Occurrences)
    totals: list[Counter[str | None]] = [Counter(), Counter()]
    for index, half in enumerate(halves):
        for (facet, name, task_type, source), tally in half.items():
            if facet == "all":
                totals[index].update({task_type: tally.outcomes, None: tally.outcomes})
                continue
            evidence = found[
                _Key(None, groups[name]) if facet == "error" else _Key(task_type, name)
            ]
            evidence.tally.add(tally)
            evidence.halves[index] += tally.outcomes
            evidence.sources.add(source)
            if tally.sample:
                evidence.samples.add((tally.last, tally.sample))
    return found, totals


def _described(key: _Key, evidence: _Occurrences, samples: list[str]) -> Pattern:
    tally, grouped = evidence.tally, key.task_type is None
    advice = ERROR_GROUP if grouped else advice_for(key.name, has_errors=bool(samples))
    what = first_line(key.name, 200) if grouped else f"{key.name} in {key.task_type}"
    return Pattern(
        id=hashlib.sha256(repr(tuple(key)).encode()).hexdigest()[:10],
        category=advice.category,
        task_type=key.task_type or ACROSS_TASKS,
        issue=advice.category if grouped else key.name,
        frequency=tally.outcomes,
        failure_rate=round(tally.failures / tally.outcomes, 3),
        description=what,
        sample_errors=[clip(sample, 1_000) for sample in samples],
        suggested_action=advice.action,
        sources=sorted(evidence.sources),
        first_seen=iso_time(tally.first),
        last_seen=iso_time(tally.last),
    )
