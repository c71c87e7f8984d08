"""Decides, from pairs of measurements, whether a change has improved a number.

The two versions of a pair run back to back, in an order that a coin decides. If they are alike,
each pair's difference is as likely to be positive as negative, however the machine drifts and
whatever shape its noise has. That is all that Wilcoxon's signed-rank test assumes.

The search looks after every pair and tries many candidates, so its winner may only have been
lucky. The proof takes new pairs, and looks at them only at set counts, whose risks add up.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, combinations_with_replacement
from statistics import median, stdev

Pair = tuple[float, float]
"""The old version's value, and the new one's."""

STEADY_RUNS, NOISE_RUNS = 3, 6
MAX_SEARCH_PAIRS = 24
CLEAR = 3
"""A difference of so many standard deviations of the noise needs few pairs."""
SEARCH_ALPHA, INTERVAL_ALPHA = 0.01, 0.025
PROOF_ALPHAS = {8: 0.004, 20: 0.005, 60: 0.025}
"""When the final test looks, by its count of pairs, and each look's chance of a false gain."""
LARGEST = 1e100
"""No arithmetic overflows on values up to this."""


@dataclass(frozen=True)
class Measurement:
    """A metric's value on two versions. At the baseline, both are the original."""

    before: float
    after: float
    low: float | None = None
    high: float | None = None
    """The 95% interval of `after / before`. Unset if `before` is 0, or the pairs are too few."""
    pairs: int = 0
    noise: float = 0.0
    """The standard deviation of one run, at the baseline."""
    unit: float = 1.0
    """What 1 is in seconds or bytes, where the metric prints a unit."""
    kept: bool = False
    """The candidate passed every other check, and beat the best before it."""
    final: bool = False
    """It was taken afresh, against the original."""


@dataclass(frozen=True)
class Proof:
    """A final test."""

    earlier: int = 0
    """How many final tests the job has had. Each quarters the next one's chance of a false gain."""


def noise_of(values: Sequence[float]) -> float | None:
    """The standard deviation of the original's runs, or `None` while more are needed."""
    if len(values) >= STEADY_RUNS and len(set(values)) == 1:
        return 0.0
    if len(values) < NOISE_RUNS:
        return None
    return stdev(values[1:]) or stdev(values)  # The first run fills caches.


def is_better(
    pairs: Sequence[Pair], noise: float, *, maximize: bool, proof: Proof | None = None
) -> bool | None:
    """Whether the new version is better, or `None` while more pairs are needed."""
    gains = _changes(pairs) if maximize else [-change for change in _changes(pairs)]
    if proof:
        return _is_proven(gains, proof, exact=not noise and _is_steady(pairs))
    count, lost = len(gains), sum(gain <= 0 for gain in gains)
    beyond_noise = all(abs(new - old) >= CLEAR * noise for old, new in pairs)
    if beyond_noise and lost == count >= (2 if noise else 1):
        return False
    if beyond_noise and not lost and count >= (3 if noise else 2):
        return True
    if _interval(gains, SEARCH_ALPHA)[0] > 0:
        return True
    return False if lost >= max(3, count / 2) or count >= MAX_SEARCH_PAIRS else None


def summarise(pairs: Sequence[Pair]) -> Measurement:
    """The old version's median, and that moved by the Hodges-Lehmann estimate of the change."""
    before, changes = median(old for old, _ in pairs), _changes(pairs)
    shifts = (median(_walsh_averages(changes)), *_interval(changes, INTERVAL_ALPHA))
    if _is_steady(pairs):
        after, *ends = [pairs[0][1]] * 3
    elif _are_positive(pairs):
        after, *ends = (before * math.exp(s) if math.isfinite(s) else s for s in shifts)
    else:
        after, *ends = (before + shift for shift in shifts)
    ratios = sorted(end / before for end in ends) if before else [math.inf]
    low, high = ratios if all(map(math.isfinite, ratios)) else (None, None)
    return Measurement(before, after, low, high, len(pairs))


def _is_proven(gains: Sequence[float], proof: Proof, *, exact: bool) -> bool | None:
    # Each further pair halves the smallest chance that the test can resolve.
    count = len(gains) - 2 * proof.earlier
    if exact:
        return gains[0] > 0 if count >= STEADY_RUNS else None
    if count not in PROOF_ALPHAS:
        return None
    if _interval(gains, PROOF_ALPHAS[count] / 4**proof.earlier)[0] > 0:
        return True
    hopeless = count > min(PROOF_ALPHAS) and median(gains) <= 0
    return False if hopeless or count == max(PROOF_ALPHAS) else None


def _is_steady(pairs: Sequence[Pair]) -> bool:
    return len(set(pairs)) <= 1


def _are_positive(pairs: Sequence[Pair]) -> bool:
    return all(min(pair) > 1 / LARGEST for pair in pairs)


def _changes(pairs: Sequence[Pair]) -> list[float]:
    """Logarithms of ratios where they exist, since a busy machine slows both sides by a factor."""
    if _are_positive(pairs):
        return [math.log(new / old) for old, new in pairs]
    return [new - old for old, new in pairs]


def _walsh_averages(values: Sequence[float]) -> list[float]:
    return sorted((a + b) / 2 for a, b in combinations_with_replacement(values, 2))


def _interval(values: Sequence[float], alpha: float) -> tuple[float, float]:
    """Bounds on the values' centre, each of which is wrong with a chance of at most `alpha`."""
    if not (rank := _critical_rank(len(values), alpha)):
        return -math.inf, math.inf
    averages = _walsh_averages(values)
    return averages[rank - 1], averages[-rank]


@cache
def _critical_rank(count: int, alpha: float) -> int:
    """How many of the lowest sums of signed ranks have, together, a chance of at most `alpha`."""
    ways = [1]
    for rank in range(1, count + 1):
        ways = [a + b for a, b in zip(ways + [0] * rank, [0] * rank + ways, strict=True)]
    return sum(total <= alpha * 2**count for total in accumulate(ways))
