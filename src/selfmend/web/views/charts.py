"""A chart's marks, placed in percent of its box, so that its text keeps its size on any screen."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import cycle
from string import ascii_uppercase
from typing import NamedTuple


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

    @property
    def rows(self) -> list[Tick]:
        return [Tick(self.y(value), self.label(value)) for value in (0, self.top / 2, self.top)]

    @property
    def keys(self) -> dict[str, str]:
        """A letter for each kind of flag, which is all that there is room for above it."""
        return dict(zip(dict.fromkeys(flag.label for flag in self.flags), cycle(ascii_uppercase)))

    def y(self, value: float) -> float:
        return round(100 - 100 * value / self.top, 2)

    def join(self, dots: Iterable[Dot]) -> None:
        self.lines.append(" ".join(f"{dot.x},{dot.y}" for dot in dots))


def round_top(highest: float) -> float:
    """A round number at or above it, whose half is round too."""
    if highest <= 0:
        return 1
    unit = 10.0 ** math.floor(math.log10(highest))
    return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= highest)
