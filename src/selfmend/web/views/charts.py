"""The charts: a run's score or metric by attempt, and health, runs and spend over time.

Marks are placed in percent of the chart's box, so that text keeps its size on any screen.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import cycle, groupby
from string import ascii_uppercase
from typing import NamedTuple, Self

from selfmend.api.details import RunDetails
from selfmend.api.listings import Period
from selfmend.api.outcomes import HealthPoint
from selfmend.api.results import AttemptReport
from selfmend.core.text import figure, first_line, plural, two_places
from selfmend.web.views.wording import anchor, compact, dollars, tone, words

MAX_ATTEMPT_LABELS = 13
_SCORED = ("checked", "repeat")
HOUR, DAY = 3_600, 86_400
MAX_TIME_LABELS = 7
MAX_DOTS = 40
_OUTCOMES = {
    "good": "succeeded",
    "bad": "failed",
    "warn": "unfinished or unchecked",
    "busy": "live",
}


class Tick(NamedTuple):
    at: float
    label: str


class Dot(NamedTuple):
    x: float
    y: float
    tone: str
    title: str
    link: str = ""


class Bar(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    tone: str
    title: str


@dataclass
class Chart:
    summary: str
    """What it shows, for a reader who cannot see it."""
    top: float
    label: Callable[[float], str]
    columns: list[Tick] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    dots: list[Dot] = field(default_factory=list)
    bars: list[Bar] = field(default_factory=list)
    flags: list[Tick] = field(default_factory=list)
    bottom: float = 0

    @property
    def rows(self) -> list[Tick]:
        values = (self.bottom, (self.bottom + self.top) / 2, self.top)
        return [Tick(self.y(value), self.label(value)) for value in values]

    @property
    def keys(self) -> dict[str, str]:
        """A one-letter key for each kind of flag, since a full label would not fit."""
        return dict(zip(dict.fromkeys(flag.label for flag in self.flags), cycle(ascii_uppercase)))

    def y(self, value: float) -> float:
        return round(100 - 100 * (value - self.bottom) / (self.top - self.bottom), 2)

    def join(self, dots: Iterable[Dot]) -> None:
        self.lines.append(" ".join(f"{dot.x},{dot.y}" for dot in dots))


def round_top(highest: float) -> float:
    """A round number at or above `highest`, whose half is round too."""
    if highest <= 0:
        return 1
    unit = 10.0 ** math.floor(math.log10(highest))
    return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= highest)


def score_chart(details: RunDetails) -> Chart | None:
    """Each node's baseline and attempts in order, or `None` if there is too little to plot."""
    history, baselines = details.result.history, details.baselines
    if not any(one.kind in _SCORED and one.node not in details.metrics for one in history):
        return None
    nodes = [(node, [*its]) for node, its in groupby(history, lambda one: one.node)]
    slots = len(history) + sum(node in baselines for node, _ in nodes)
    if slots < 2:
        return None
    width, every = 100 / slots, -(-slots // MAX_ATTEMPT_LABELS)
    centres = (round((slot + 0.5) * width, 2) for slot in range(slots))
    best = two_places(max(one.score for one in history))
    chart = Chart(f"{plural(len(history), 'attempt')}, the best at {best}", 1, "{:g}".format)
    turns = {(turn.node, turn.after): turn.technique for turn in details.approach_changes}
    for node, attempts in nodes:
        line, labels = [], []
        if (start := baselines.get(node)) is not None:
            line.append(Dot(next(centres), chart.y(start), "quiet", f"At the start: {start:.2f}"))
            labels.append(Tick(line[0].x, "start"))
            chart.dots += line
        for attempt in attempts:
            dot = _dot(attempt, next(centres), chart.y(attempt.score), _link(attempt))
            chart.dots.append(dot)
            labels.append(Tick(dot.x, str(attempt.iteration)))
            if attempt.kind in _SCORED:
                line.append(dot)
            if technique := turns.get((node, attempt.iteration - 1)):
                chart.flags.append(Tick(round(dot.x - width / 2, 2), words(technique)))
        chart.join(line)
        if len(nodes) == 1:
            chart.columns = labels[::every]
        elif len(nodes) <= MAX_ATTEMPT_LABELS // 2:
            name = first_line(node.rpartition("/")[2], 12)
            chart.columns.append(Tick((labels[0].at + labels[-1].at) / 2, name))
    return chart


def metric_charts(details: RunDetails) -> dict[str, Chart]:
    """For each node with a metric, its measured attempts and a line for the best so far."""
    charts = {}
    for node, start in details.metrics.items():
        if own := [one for one in details.result.history if one.node == node]:
            latest = [one for one in own if one.round == own[-1].round]
            charts[node] = _metric_chart(start, latest)
    return charts


def _metric_chart(start: float, attempts: Sequence[AttemptReport]) -> Chart:
    values = [start, *(one.metric for one in attempts if one.metric is not None)]
    bottom = -round_top(-min(values)) if min(values) < 0 else 0
    top = round_top(max(values)) if max(values) > 0 or not bottom else 0
    summary = f"{plural(len(attempts), 'attempt')}, from {figure(start)} at the start"
    chart, width = Chart(summary, top, _axis_label, bottom=bottom), 100 / (len(attempts) + 1)
    best = Dot(round(width / 2, 2), chart.y(start), "quiet", f"At the start: {figure(start)}")
    steps, labels, chart.dots = [best], [Tick(best.x, "start")], [best]
    for slot, attempt in enumerate(attempts, 1):
        x = round((slot + 0.5) * width, 2)
        labels.append(Tick(x, str(attempt.iteration)))
        steps.append(best._replace(x=x))
        if attempt.metric is not None:
            colour = "good" if attempt.passed else "busy" if attempt.kept else "quiet"
            fate = "kept" if attempt.kept else "dropped"
            title = f"Attempt {attempt.iteration}: {figure(attempt.metric)}, {fate}"
            chart.dots.append(Dot(x, chart.y(attempt.metric), colour, title, _link(attempt)))
        if attempt.kept:
            steps.append(best := chart.dots[-1])
    chart.join(steps)
    chart.columns = labels[:: -(-len(labels) // MAX_ATTEMPT_LABELS)]
    return chart


def _link(attempt: AttemptReport) -> str:
    return f"#attempt-{anchor(attempt.node)}-{attempt.iteration}"


def _axis_label(value: float) -> str:
    return compact(value) if value >= 1_000 else f"{value:g}"


def _dot(attempt: AttemptReport, x: float, y: float, link: str) -> Dot:
    tone = "good" if attempt.passed else "busy" if attempt.kind == "checked" else "quiet"
    result = two_places(attempt.score) if attempt.kind == "checked" else attempt.kind
    return Dot(x, y, tone, f"{attempt.node}, attempt {attempt.iteration}: {result}", link)


@dataclass(frozen=True)
class Timeline:
    since: float
    span: int
    count: int

    @classmethod
    def of(cls, days: int) -> Self:
        """The last `days` on the server's clock: by the hour for one day, else by the day."""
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
        """A chart of dollars, or of tokens or calls if nothing had a price."""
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
        shown = range(
            self.count - 1, -1, self.count // -(MAX_TIME_LABELS if self.count < 10 else 5)
        )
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
        return f"{middle:%a}" if self.count <= MAX_TIME_LABELS else f"{middle:%b %-d}"
