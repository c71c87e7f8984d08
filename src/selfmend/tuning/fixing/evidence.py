"""What a trial's tasks show. Pure, and valid however often it is asked."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from selfmend.core.paired import Bet, PairedVerdict
from selfmend.tuning.fixing.tweaks import Details, Sample

HARM_ALPHA = 0.05
"""A needless rollback costs little, so this is not divided among trials."""
MARGIN = 0.05
"""To save cost or time, a change must be shown to lose less success than this."""


Pair = tuple[Sequence[Sample], Sequence[Sample]]
"""Tasks under the old policy and under the new, from the same moment."""


@dataclass(frozen=True)
class Tally:
    tasks: int
    successes: int
    mean_spent: float | None


@dataclass(frozen=True)
class Evidence:
    verdict: PairedVerdict
    pairs: int
    old: Tally
    new: Tally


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


def weigh(pairs: Iterable[Pair], details: Details) -> Evidence:
    """Read pairs until they decide."""
    saving = details.goal != "success"
    needed = succeeds, saves = Bet(-MARGIN if saving else 0.0), Bet()
    harms = fails, wastes = Bet(), Bet()
    read: list[Pair] = []
    verdict: PairedVerdict = "undecided"
    for old, new in pairs:
        read.append((old, new))
        gain = fmean(one.success for one in new) - fmean(one.success for one in old)
        succeeds.add(gain)
        fails.add(-gain)
        before, after = _mean_spent(old, details.ceiling), _mean_spent(new, details.ceiling)
        if saving and before is not None and after is not None:
            saves.add((before - after) / details.ceiling)
            wastes.add((after - before) / details.ceiling)
        if any(bet.won(HARM_ALPHA) for bet in harms):
            verdict = "worse"
        elif all(bet.won(details.alpha) for bet in (needed if saving else [succeeds])):
            verdict = "better"
        if verdict != "undecided":
            break
    old, new = ([sample for pair in read for sample in pair[side]] for side in (0, 1))
    return Evidence(verdict, len(read), _tally(old), _tally(new))


def _mean_spent(samples: Sequence[Sample], ceiling: float = float("inf")) -> float | None:
    known = [min(max(one.spent, 0), ceiling) for one in samples if one.spent is not None]
    return fmean(known) if known else None


def _tally(samples: Sequence[Sample]) -> Tally:
    return Tally(len(samples), sum(one.success for one in samples), _mean_spent(samples))
