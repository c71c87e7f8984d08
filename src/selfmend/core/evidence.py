"""What earlier runs have shown."""

import math
from dataclasses import astuple, dataclass

Place = tuple[str, str]
"""A file's path, and the name of a definition in it."""


@dataclass(frozen=True)
class Tally:
    """A technique's record. Fractions arise where results are weighed by their relevance."""

    issued: float = 0
    verified: float = 0
    """Those after which the task's own check passed."""
    calls: float = 0
    cost: float = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __mul__(self, weight: float) -> "Tally":
        return Tally(*(amount * weight for amount in astuple(self)))


@dataclass(frozen=True)
class Precedent:
    """A fix that passed its check."""

    task: str
    signatures: tuple[str, ...]
    """The signatures of the failures that were seen before it passed."""
    solution: str
    symptoms: str = ""
    """The first failures that its task began with."""
    places: tuple[Place, ...] = ()
    """What it changed."""
    notes: tuple[str, ...] = ()
    """How the project was built and tested."""


def wilson(successes: int, trials: int, z: float = 1.96) -> tuple[float, float]:
    """The 95% interval of a proportion."""
    centre = (successes + z * z / 2) / (trials + z * z)
    reach = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return max(0.0, centre - reach), min(1.0, centre + reach)
