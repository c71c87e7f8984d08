"""Reads the recorded outcomes for health, patterns and correlations."""

from dataclasses import dataclass
from typing import Any

from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.tallies import HOUR, Tallies, total
from selfmend.tuning.analysis.correlations import RELATED_ISSUES, correlate
from selfmend.tuning.analysis.patterns import Pattern, find_patterns
from selfmend.tuning.analysis.window import health, read_window, success_rate
from selfmend.tuning.config import Config
from selfmend.tuning.observing.observer import Observer, store_of


@dataclass(frozen=True)
class Analysis:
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

    def report(self, days: float | None = None) -> Analysis:
        """All of these at once. What cannot be known without outcomes is `None`."""
        since = self._since(days)
        with self._store.open() as ledger:
            outcomes = Outcomes(ledger)
            window = read_window(outcomes, since)
            whole, count = window.whole, window.whole.outcomes
            return Analysis(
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
