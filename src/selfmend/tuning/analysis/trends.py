"""Whether something has become more or less common. Rates are compared, never counts."""

from math import sqrt
from typing import Literal

Trend = Literal["new", "stable", "increasing", "decreasing"]

CLEAR = 1.96
"""Standard errors by which two rates must differ: 1 steady pattern in 20 does so by chance."""


def trend(before: int, out_of_before: int, after: int, out_of_after: int) -> Trend:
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
