"""Finds the functions that failing tests run and passing tests do not: the fault is likely there.

It takes a run of its own. A profiler changes timing and the lives of objects, so no verdict may
come from a run that had one.
"""

import asyncio
import heapq
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from selfmend.checks.integrity.paths import is_test
from selfmend.checks.reports.collector import Collector
from selfmend.checks.reports.report import Report
from selfmend.checks.reports.scrubber import Scrubber
from selfmend.core.check import Location, Workdir

MAX_FUNCTIONS = 100


@dataclass(frozen=True)
class Spectrum:
    suspects: tuple[tuple[Location, float], ...] = ()
    """Where each function starts, and its share of the highest Ochiai score."""


async def take_spectrum(commands: Sequence[str], workdir: Workdir, timeout: float) -> Spectrum:
    """Empty unless a command runs pytest or unittest."""
    scrubber = Scrubber(workdir.path, workdir.roots, workdir.scratch)
    collector = await asyncio.to_thread(Collector, workdir, scrubber, timeout, reach=True)
    with closing(collector):
        for command in commands:
            await workdir.run(collector.keeping_probe(command), timeout=timeout, env=collector.env)
        return _rank(await asyncio.to_thread(collector.reports))


def _rank(reports: Sequence[Report]) -> Spectrum:
    failing = sum((report.run_by_failing for report in reports), Counter())
    passing = sum((report.run_by_passing for report in reports), Counter())
    scores = {
        place: count / math.sqrt(count + passing[place])
        for place, count in sorted(failing.items(), key=lambda one: (one[0].path, one[0].line))
        if not is_test(place.path)
    }
    best = heapq.nlargest(MAX_FUNCTIONS, scores, key=scores.__getitem__)
    return Spectrum(tuple((place, round(scores[place] / scores[best[0]], 3)) for place in best))
