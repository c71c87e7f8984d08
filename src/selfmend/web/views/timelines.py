"""Health, runs and spend over time, on the server's clock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from selfmend.api.browsing import Period
from selfmend.api.outcomes import HealthPoint
from selfmend.core.text import plural
from selfmend.web.views.charts import Bar, Chart, Dot, Tick, round_top
from selfmend.web.views.wording import compact, dollars, tone

HOUR, DAY = 3_600, 86_400
MAX_LABELS = 7
MAX_DOTS = 40
_OUTCOMES = {
    "good": "succeeded",
    "bad": "failed",
    "warn": "unfinished or unchecked",
    "busy": "live",
}


@dataclass(frozen=True)
class Timeline:
    since: float
    span: int
    count: int

    @classmethod
    def of(cls, days: int) -> Self:
        """By the hour for one day, and else by the day, up to the one that has begun."""
        hour = datetime.now().replace(minute=0, second=0, microsecond=0)
        if days == 1:
            return cls(hour.timestamp() - 23 * HOUR, HOUR, 24)
        return cls((hour.replace(hour=0) - timedelta(days - 1)).timestamp(), DAY, days)

    def health(self, history: Sequence[HealthPoint]) -> Chart:
        chart, dots = self._chart("Health over time, from 0 to 1", 1, "{:g}".format), []
        for point in history:
            start = datetime.fromisoformat(point.start).astimezone()
            x = 100 * (start.timestamp() - self.since) / (self.span * self.count)
            if point.health is not None and 0 <= x <= 100:
                said = f"{point.health:.2f} from {plural(point.outcomes, 'outcome')}"
                title = f"{start:%b %-d, %H:%M}: {said}"
                dots.append(Dot(round(x, 2), chart.y(point.health), "busy", title))
        chart.join(dots)
        chart.dots = (
            dots if len(dots) <= MAX_DOTS else [dot._replace(tone="hidden") for dot in dots]
        )
        return chart

    def runs(self, periods: Sequence[Period]) -> Chart:
        most = max(2, *(period.statuses.total() for period in periods))
        chart = self._chart("Runs over time, by how they ended", round_top(most), compact)
        for number, period in enumerate(periods):
            below = 0
            for colour, word in _OUTCOMES.items():
                count = sum(n for status, n in period.statuses.items() if tone(status) == colour)
                self._stack(chart, number, below, count, colour, f"{count:,} {word}")
                below += count
        return chart

    def spend(self, periods: Sequence[Period]) -> Chart:
        """Dollars; or tokens, or else calls, where nothing had a price."""
        for unit in ("cost_usd", "tokens", "calls"):
            if any(amounts := [getattr(period.usage, unit) or 0 for period in periods]):
                break
        priced = unit == "cost_usd"
        top = round_top(max(0 if priced else 2, *amounts))
        label = "${:g}".format if priced else compact
        chart = self._chart("Cost" if priced else unit.capitalize(), top, label)
        for number, amount in enumerate(amounts):
            said = dollars(amount) if priced else f"{amount:,} {unit}"
            self._stack(chart, number, 0, amount, "busy", said)
        return chart

    def _chart(self, summary: str, top: float, label: Callable[[float], str]) -> Chart:
        shown = range(self.count - 1, -1, self.count // -(MAX_LABELS if self.count < 10 else 5))
        columns = [Tick(round(100 * (n + 0.5) / self.count, 2), self._name(n)) for n in shown]
        return Chart(summary, top, label, columns)

    def _stack(
        self, chart: Chart, number: int, below: float, amount: float, colour: str, said: str
    ) -> None:
        if amount:
            slot, top = 100 / self.count, chart.y(below + amount)
            box = (round(slot * (number + 0.2), 2), top, round(slot * 0.6, 2), chart.y(below) - top)
            chart.bars.append(Bar(*box, colour, f"{self._name(number)}: {said}"))

    def _name(self, number: int) -> str:
        middle = datetime.fromtimestamp(self.since + (number + 0.5) * self.span)
        if self.span == HOUR:
            return f"{middle:%H}:00"
        return f"{middle:%a}" if self.count <= MAX_LABELS else f"{middle:%b %-d}"
