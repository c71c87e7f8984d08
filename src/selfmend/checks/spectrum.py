"""Finds the functions that failing tests run and passing tests do not: the fault is likely there.

It takes runs of its own. A profiler changes timing and the lives of objects, so no verdict may
come from a run that had one.
"""

import asyncio
import math
import re
from collections import ChainMap, Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

from selfmend.checks.coverage import count_calls
from selfmend.checks.reports.collector import Collector
from selfmend.checks.reports.report import CallCounts
from selfmend.code.paths import is_test
from selfmend.core.check import Location, Verdict, Workdir

MAX_FUNCTIONS = 300
_COVERED_FILE = re.compile(r"\.(?:[cm]?[jt]sx?|go)\b")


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


def has_spectrum(verdict: Verdict) -> bool:
    """Whether its failing tests are in a language that tells what they run."""
    return bool(verdict.tests) and (_is_python(verdict) or _has_coverage(verdict))


async def take_spectrum(
    commands: Sequence[str], workdir: Workdir, timeout: float, verdict: Verdict
) -> Spectrum:
    """Run again the commands that gave this verdict, to see what their tests call."""
    if not _is_python(verdict):
        return _rank([await count_calls(commands, workdir, timeout, verdict)], verdict, str)
    with closing(await asyncio.to_thread(Collector, workdir, timeout, reach=True)) as collector:
        for command in commands:
            await collector.run(command)
        reports = await asyncio.to_thread(collector.reports)
        return _rank([report.reach for report in reports], verdict, collector.scrubber.clean)


def _is_python(verdict: Verdict) -> bool:
    return any(place.path.endswith(".py") for fault in verdict.faults for place in fault.trace)


def _has_coverage(verdict: Verdict) -> bool:
    faults = (fault for fault in verdict.faults if not fault.is_diagnostic)
    names = (name for f in faults for name in (f.subject, *(place.path for place in f.trace)))
    return any(map(_COVERED_FILE.search, names))


def _rank(counts: Sequence[CallCounts], verdict: Verdict, clean: Callable[[str], str]) -> Spectrum:
    failed = [pair for one in counts for pair in one.failing.items()]
    # Showing a call's arguments can use up an iterator, and so fail a test that passes otherwise.
    failing = Counter(
        place for test, places in failed if verdict.tests.get(test) != "passed" for place in places
    )
    passing = sum((one.passing for one in counts), Counter())
    calls = ChainMap(*(one.calls for one in counts))
    scores = {
        place: count / math.sqrt(count + passing[place])
        for place, count in failing.items()
        if not is_test(place.path)
    }
    best = sorted(scores, key=lambda place: (-scores[place], place.path, place.line))
    functions = (
        Called(place, scores[place] / scores[best[0]], *map(clean, calls.get(place, ())))
        for place in best[:MAX_FUNCTIONS]
    )
    return Spectrum(tuple(functions))
