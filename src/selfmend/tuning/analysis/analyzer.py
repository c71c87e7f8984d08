"""Reads the recorded outcomes for health, patterns and correlations."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.tallies import HOUR, Tallies, total
from selfmend.tuning.analysis.patterns import Pattern, find_patterns
from selfmend.tuning.analysis.window import health, read_window, success_rate
from selfmend.tuning.config import Config
from selfmend.tuning.outcomes.observer import Observer, store_of

CLOSE_SECONDS = 3_600
RELATED = {
    ("context_loss", "session_reset"): "context_management",
    ("context_loss", "hydration_fail"): "session_recovery",
    ("cost_overrun", "wrong_model_tier"): "model_routing",
    ("empty_response", "tool_error"): "tool_reliability",
    ("overloaded", "rate_limit"): "provider_capacity",
    ("network", "timeout"): "connectivity",
}
RELATED_ISSUES = frozenset(issue for pair in RELATED for issue in pair)


@dataclass(frozen=True)
class OutcomeAnalysis:
    days: float
    outcomes: int
    health: float | None
    success_rate: float | None
    mean_quality: float | None
    patterns: list[Pattern]
    correlations: list[dict[str, Any]]


class Analyzer:
    def __init__(self, config: Config | None = None, observer: Observer | None = None) -> None:
        self.config = config or (observer.config if observer else Config())
        self.observer = observer or Observer(self.config)
        self._store = store_of(self.observer)

    def analyze(self, days: float | None = None) -> list[Pattern]:
        """The patterns of the analysis window or the last `days`, the greatest impact first."""
        with self._store.open() as ledger:
            outcomes = Outcomes(ledger)
            window = read_window(outcomes, self._since(days))
            return find_patterns(window, self.config.recurrence_threshold, outcomes.find)

    def health_score(self, days: float | None = None) -> float:
        """From 0 to 1. With no outcomes it is 1."""
        with self._store.open() as ledger:
            score = health(total(Tallies(ledger).series(HOUR, self._since(days)).values()))
        return 1.0 if score is None else score

    def cross_source_correlations(self, days: float | None = None) -> list[dict[str, Any]]:
        with self._store.open() as ledger:
            return correlate(Tallies(ledger).sightings(RELATED_ISSUES, self._since(days)))

    def report(self, days: float | None = None) -> OutcomeAnalysis:
        """Health, patterns and correlations together. With no outcomes, the rates are `None`."""
        since = self._since(days)
        with self._store.open() as ledger:
            outcomes = Outcomes(ledger)
            window = read_window(outcomes, since)
            whole, count = window.whole, window.whole.outcomes
            return OutcomeAnalysis(
                days or self.config.analysis_window_days,
                count,
                health(whole),
                success_rate(whole),
                round(whole.quality / count, 2) if count else None,
                find_patterns(window, self.config.recurrence_threshold, outcomes.find),
                correlate(outcomes.tallies.sightings(RELATED_ISSUES, since)),
            )

    def _since(self, days: float | None) -> int:
        days = self.config.analysis_window_days if days is None else days
        return self._store.window_start(days)


def correlate(sightings: Iterable[tuple[float, str, str]]) -> list[dict[str, Any]]:
    """Related issues that different sources met within an hour, which suggests one cause.

    Each sighting is a time, an issue and a source. They come oldest first.
    """
    latest: dict[str, dict[str, float]] = {issue: {} for issue in RELATED_ISSUES}
    involved: dict[tuple[str, str], set[str]] = {pair: set() for pair in RELATED}
    for at, issue, source in sightings:
        latest[issue][source] = at
        for pair, sources in involved.items():
            if issue in pair:
                partners = latest[pair[0] if issue == pair[1] else pair[1]]
                close = {other for other, then in partners.items() if at - then <= CLOSE_SECONDS}
                if close - {source}:
                    sources.update(close, [source])
    return [
        {"issues": list(pair), "correlation": RELATED[pair], "sources": sorted(sources)}
        for pair, sources in involved.items()
        if sources
    ]
