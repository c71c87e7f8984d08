"""Weighs a trial's tasks: pairs them, tests the pairs, and puts the result into words. Pure."""

from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean
from typing import Literal, get_args

from selfmend.core.durations import format_duration
from selfmend.core.paired import Bet, PairedVerdict
from selfmend.core.text import plural
from selfmend.tuning.policies.tweaks import Goal, Sample

Measure = Literal["success", "quality", "cost", "time"]
Pair = tuple[Sequence[Sample], Sequence[Sample]]
"""Tasks under the old policy and under the new, from the same moment."""

HARM_ALPHA = 0.05
"""The significance level for harm. A needless rollback is cheap, so trials do not share it."""
SUCCESS_MARGIN = 0.05
"""To win on anything else, a change must be shown to lose less success than this."""
QUALITY_MARGIN = 0.25
"""Every change must be shown to lose less quality than this, in points from 1 to 5."""
QUALITY_TOLERANCE = 0.05
"""And its mean quality, as measured, may be lower by no more than this."""
_QUALITY_RANGE = 4
_MEASURES: tuple[Measure, ...] = get_args(Measure)
_FINDINGS: dict[Measure, dict[PairedVerdict, str]] = {
    "success": {"better": "more tasks passed", "worse": "fewer tasks passed"},
    "quality": {"better": "quality rose", "worse": "quality fell"},
    "cost": {"better": "it cost less", "worse": "it cost more"},
    "time": {"better": "it took less time", "worse": "it took longer"},
}


@dataclass(frozen=True)
class ArmTotals:
    tasks: int
    successes: int
    mean_quality: float | None
    mean_cost_usd: float | None
    mean_duration_ms: float | None

    def __str__(self) -> str:
        quality, cost, ms = self.mean_quality, self.mean_cost_usd, self.mean_duration_ms
        parts = [
            f"{self.successes:,} of {plural(self.tasks, 'task')} passed",
            "quality unknown" if quality is None else f"quality {quality:.2f}",
            "cost unknown" if cost is None else f"cost ${cost:.{6 if 0 < cost < 1e-3 else 4}f}",
            "time unknown" if ms is None else f"time {_time(ms)}",
        ]
        return ", ".join(parts)


@dataclass(frozen=True)
class Evidence:
    verdict: PairedVerdict
    decided_by: Measure | None
    pairs: int
    old: ArmTotals
    new: ArmTotals

    @property
    def finding(self) -> str:
        return _FINDINGS[self.decided_by][self.verdict] if self.decided_by else ""

    @property
    def figures(self) -> str:
        return f"With it, {self.new}; without it, {self.old} (means for a task)."


def neighbours(samples: Iterable[Sample]) -> Iterator[Pair]:
    """Pair each streak of one arm with the task that ends it.

    A fair coin decides which arm comes first, so a service that recovers or decays favours
    neither. Pairing each arm's nth task would let the two drift apart in time.
    """
    streak: list[Sample] = []
    for sample in samples:
        if not streak or streak[0].arm == sample.arm:
            streak.append(sample)
        else:
            yield (streak, [sample]) if sample.arm == "new" else ([sample], streak)
            streak = []


def weigh(pairs: Iterable[Pair], goal: Goal, alpha: float) -> Evidence:
    """Reads pairs until they give a verdict. The test stays valid however often it is repeated."""
    test, count = _Test(goal, alpha), 0
    verdict: PairedVerdict = "undecided"
    decided_by = None
    for pair in pairs:
        test.add(pair)
        count += 1
        if decided_by := test.harm() or test.gain():
            verdict = "worse" if test.harm() else "better"
            break
    old, new = (
        ArmTotals(
            len(test.success.values[side]),
            round(sum(test.success.values[side])),
            *(test.measures[name].mean(side) for name in _MEASURES[1:]),
        )
        for side in (0, 1)
    )
    return Evidence(verdict, decided_by, count, old, new)


class _Comparison:
    """The bets on a measure of which more is better, and whose values span `width`."""

    def __init__(self, width: float = 1.0, margin: float = 0.0) -> None:
        self._width = width
        self.better, self.worse, self.as_good = Bet(), Bet(), Bet(-margin / width)
        self.values: tuple[list[float], list[float]] = [], []
        """Those of the old arm, and of the new."""

    def bet(self, old: list[float], new: list[float]) -> None:
        if old and new and (gain := self._gain(old, new)) is not None:
            self.better.add(gain)
            self.worse.add(-gain)
            self.as_good.add(gain)

    def note(self, old: list[float], new: list[float]) -> None:
        self.values[0].extend(old)
        self.values[1].extend(new)

    def mean(self, side: int) -> float | None:
        return fmean(self.values[side]) if self.values[side] else None

    @property
    def improvement(self) -> float:
        """How much better the new arm's mean is."""
        old, new = self.mean(0), self.mean(1)
        return 0.0 if old is None or new is None else new - old

    def _gain(self, old: list[float], new: list[float]) -> float | None:
        return (fmean(new) - fmean(old)) / self._width


class _Saving(_Comparison):
    """The bets on cost or time. A bet needs a bound, so each amount counts up to a cap."""

    def __init__(self) -> None:
        super().__init__()
        self._earlier: list[float] = []
        self._total = 0.0

    def bet(self, old: list[float], new: list[float]) -> None:
        super().bet(old, new)
        for amount in (*old, *new):
            insort(self._earlier, amount)
            self._total += amount

    @property
    def improvement(self) -> float:
        return -super().improvement

    def _gain(self, old: list[float], new: list[float]) -> float | None:
        if not 0 < self._total < inf:
            return None
        # Above most tasks, but near their mean. Only earlier pairs set it, so the bet stays fair.
        count = len(self._earlier)
        cap = max(self._earlier[count * 95 // 100], 2 * self._total / count)
        before, after = (fmean([min(amount, cap) for amount in side]) for side in (old, new))
        return (before - after) / cap


class _Test:
    def __init__(self, goal: Goal, alpha: float) -> None:
        self.success = _Comparison(margin=SUCCESS_MARGIN)
        self.quality = _Comparison(_QUALITY_RANGE, QUALITY_MARGIN)
        comparisons = (self.success, self.quality, _Saving(), _Saving())
        self.measures = dict(zip(_MEASURES, comparisons, strict=True))
        self._alpha = alpha
        self._aims = _MEASURES if goal == "any" else (goal,)
        # A change that may win on anything is free to pay for a gain with cost or time.
        self._guarded = [one for one in _MEASURES if one in ("success", "quality", goal)]
        self._ratings: set[tuple[bool, float]] = set()

    def add(self, pair: Pair) -> None:
        for name, comparison in self.measures.items():
            known = ([getattr(one, name) for one in side] for side in pair)
            old, new = ([value for value in side if value is not None] for side in known)
            comparison.note(old, new)
            if name in self._aims or name in self._guarded:
                comparison.bet(old, new)
        rated = (one for side in pair for one in side)
        self._ratings.update((one.success, one.quality) for one in rated if one.quality)

    def harm(self) -> Measure | None:
        harmed = (one for one in self._guarded if self.measures[one].worse.won(HARM_ALPHA))
        return next(harmed, None)

    def gain(self) -> Measure | None:
        """What has improved, with nothing lost. Several aims share the level between them."""
        for name in self._aims:
            aim = self.measures[name]
            won = aim.better.won(self._alpha / len(self._aims))
            held = name == "success" or self.success.as_good.won(self._alpha)
            if won and held and aim.improvement > 0 and self._quality_holds():
                return name
        return None

    def _quality_holds(self) -> bool:
        # Where nobody rates the tasks, quality only repeats success and needs no test of its own.
        unrated = len(self._ratings) == len({success for success, _ in self._ratings})
        shown = unrated or self.quality.as_good.won(self._alpha)
        return shown and self.quality.improvement >= -QUALITY_TOLERANCE


def _time(milliseconds: float) -> str:
    if milliseconds < 1_000:
        return f"{milliseconds:.0f} ms"
    seconds = milliseconds / 1_000
    return f"{seconds:.2f} s" if seconds < 60 else format_duration(seconds)
