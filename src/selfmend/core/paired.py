"""Is the new way better than the old? A test that stays valid however often it is read.

It bets on each pair. Where neither side is better the bets are fair, and by Ville's inequality
a fair bettor's wealth ever reaches 1 / alpha with a probability of at most alpha.
"""

import math
from typing import Literal

from selfmend.core.errors import UsageError

PairedVerdict = Literal["better", "worse", "undecided"]

# The best stake depends on the size of the effect, which is unknown, so wealth is split over these.
_STAKES = (0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9)
_MAX_LOG_WEALTH = 700.0


class Bet:
    """Evidence that values between -1 and 1 have a mean above `floor`."""

    def __init__(self, floor: float = 0.0) -> None:
        self._floor = floor
        self._log_wealth = [0.0] * len(_STAKES)
        self.evidence = 1.0
        """The most wealth so far. Its inverse is a p-value."""

    def add(self, value: float) -> None:
        gain = (value - self._floor) / (1 + self._floor)
        if not gain:
            return
        stakes = zip(self._log_wealth, _STAKES, strict=True)
        self._log_wealth = [wealth + math.log1p(stake * gain) for wealth, stake in stakes]
        total = sum(math.exp(min(wealth, _MAX_LOG_WEALTH)) for wealth in self._log_wealth)
        self.evidence = max(self.evidence, total / len(_STAKES))

    def won(self, alpha: float) -> bool:
        return self.evidence >= 1 / alpha


class PairedTest:
    """Compares scores from 0 to 1, a pair at a time. Its first decision is final.

    If the new way is no better, the chance that `verdict` ever says "better" is at most `alpha`,
    and likewise for "worse".
    """

    def __init__(self, alpha: float = 0.05) -> None:
        if not isinstance(alpha, int | float) or not 0 < alpha < 1:
            raise UsageError(f"alpha must be a number between 0 and 1, not {alpha!r}.")
        self.alpha = alpha
        self.pairs = 0
        self.verdict: PairedVerdict = "undecided"
        self._better, self._worse = Bet(), Bet()

    def add(self, old: float, new: float) -> None:
        """Add the two ways' scores on one task. `True` and `False` count as 1 and 0."""
        difference = _score("new", new) - _score("old", old)
        self.pairs += 1
        if self.verdict != "undecided":
            return
        self._better.add(difference)
        self._worse.add(-difference)
        if self._better.won(self.alpha):
            self.verdict = "better"
        elif self._worse.won(self.alpha):
            self.verdict = "worse"

    def __repr__(self) -> str:
        return f"PairedTest(alpha={self.alpha}, pairs={self.pairs}, verdict={self.verdict!r})"


def alpha_for(alpha: float, earlier: int, promoted: int) -> float:
    """A test's share of `alpha`, after so many earlier tests and promotions.

    The shares add up to `alpha`, and each promotion earns more (the e-LOND rule). So the expected
    share of false promotions among all promotions stays within `alpha`, however long it goes on.
    """
    return alpha * min(1, (promoted + 1) / ((earlier + 1) * (earlier + 2)))


def _score(name: str, value: float) -> float:
    try:
        if 0 <= value <= 1:
            return float(value)
    except TypeError:
        pass
    raise UsageError(f"{name} must be a score from 0 to 1, not {value!r}. Scale it first.")
