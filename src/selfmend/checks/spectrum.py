"""Finds the functions that failing tests run and passing tests do not: the fault is likely there.

It takes a run of its own. A profiler changes timing and the lives of objects, so no verdict may
come from a run that had one.
"""

import asyncio
import math
from collections import ChainMap, Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from selfmend.checks.reports.collector import Collector
from selfmend.checks.reports.report import RunnerReport
from selfmend.checks.reports.scrubber import Scrubber
from selfmend.code.paths import is_test
from selfmend.core.check import Location, Workdir

MAX_FUNCTIONS = 100


@dataclass(frozen=True)
class Called:
    """A function of the project that failing tests called."""

    place: Location
    suspicion: float
    """Its share of the highest Ochiai score."""
    call: str = ""
    """Its first call in a failing test, with the arguments."""
    result: str = ""

    def __str__(self) -> str:
        return (
            f"`{self.call}` returned {self.result}" if self.result else f"`{self.call}` is called"
        )


@dataclass(frozen=True)
class Spectrum:
    functions: tuple[Called, ...] = ()
    """The most suspect first."""


async def take_spectrum(commands: Sequence[str], workdir: Workdir, timeout: float) -> Spectrum:
    """Run the commands with calls traced. Empty unless one runs pytest or unittest."""
    with closing(await asyncio.to_thread(Collector, workdir, timeout, reach=True)) as collector:
        for command in commands:
            await collector.run(command)
        return _rank(await asyncio.to_thread(collector.reports), collector.scrubber)


def _rank(reports: Sequence[RunnerReport], scrubber: Scrubber) -> Spectrum:
    tests = sum((report.reach.tests for report in reports), Counter())
    calls = ChainMap(*(report.reach.calls for report in reports))
    scores = {
        place: failing / math.sqrt(failing + tests[place, "passed"])
        for (place, outcome), failing in tests.items()
        if outcome == "failed" and not is_test(place.path)
    }
    best = sorted(scores, key=lambda place: (-scores[place], place.path, place.line))
    functions = (
        Called(place, scores[place] / scores[best[0]], *map(scrubber.clean, calls.get(place, ())))
        for place in best[:MAX_FUNCTIONS]
    )
    return Spectrum(tuple(functions))
