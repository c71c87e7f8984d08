"""Finds, among many patches, the few that deserve the whole check. It never gives a verdict."""

import asyncio
import json
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from selfmend.checks.command import execute
from selfmend.checks.reports.collector import Collector
from selfmend.checks.reports.files import read_bounded
from selfmend.checks.reports.report import NOT_RUN
from selfmend.checks.selection import neighbours_first
from selfmend.code.lines import join_lines
from selfmend.code.mutation.patches import Hunk, Patch, patched
from selfmend.code.sources import ProjectFiles
from selfmend.code.syntax import is_python
from selfmend.code.units import Unit
from selfmend.core.check import TestOutcome, Verdict, Workdir

MAX_FORKED = 3_000
MAX_RUN = 20
"""Patches that get a run of the command each."""
RUN_PATIENCE = 4
"""How many times its seconds a screening may spend on such runs, since each takes so long."""
PATIENCE = 20
"""How many times its seconds a screening may last in all, on a busy machine or if a patch hangs."""
QUICK_SUITE_SECONDS = 10.0
_UNLIKELY = ("mutation", "removal", "guess")
"""Where others were tried in forks, these are not worth a run each."""
_RESULT = re.compile(rb"(?m)^(\d{1,9}) ([01])$")


@dataclass(frozen=True)
class Screened:
    survivors: Sequence[Patch]
    tried: int


@dataclass(frozen=True)
class Screening:
    command: str
    verdict: Verdict
    """The command's, on the files in `workdir`."""
    workdir: Workdir
    place: Callable[[Patch], Awaitable[None]]
    """Makes `workdir` hold those files with a patch."""
    seconds: float
    wanted: int

    async def run(self, sources: ProjectFiles, patches: Sequence[Patch]) -> Screened:
        """Try the patches in order: in forks of one pytest where that works, and else by runs."""
        swaps = await asyncio.to_thread(lambda: [_swaps(sources, p) for p in patches[:MAX_FORKED]])
        results = await self._in_forks(patches, swaps) if any(swaps) else None
        if results is None:
            results = await self._in_runs(dict(enumerate(patches)))
        else:
            first = min((at for at in results if results[at]), default=len(swaps))
            left = {
                at: patch
                for at, patch in enumerate(patches[:first])
                if not swaps[at] and patch.method not in _UNLIKELY
            }
            results |= await self._in_runs(left)
        return Screened([patches[at] for at in sorted(results) if results[at]], len(results))

    async def _in_runs(self, patches: Mapping[int, Patch]) -> dict[int, bool]:
        """Whether each patch that was tried survived. The first that does is enough."""
        results: dict[int, bool] = {}
        deadline = time.monotonic() + RUN_PATIENCE * self.seconds
        for at, patch in islice(patches.items(), MAX_RUN):
            await self.place(patch)
            results[at] = await self._passes()
            if results[at] or time.monotonic() > deadline:
                break
        return results

    async def _in_forks(
        self, patches: Sequence[Patch], swaps: Sequence[list[dict[str, object]]]
    ) -> dict[int, bool] | None:
        """Whether each patch that was tried survived, or `None` if no pytest could try any."""
        failing = self._tests("failed")
        order = {
            "failing": failing,
            "passing": neighbours_first(self._tests("passed"), failing),
            "seconds": self.seconds,
            "wanted": self.wanted,
            "patches": [
                {"number": at, "swaps": swap, "lines": _must_run(patches[at])}
                for at, swap in enumerate(swaps)
                if swap
            ],
        }
        timeout = PATIENCE * self.seconds
        with closing(await asyncio.to_thread(Collector, self.workdir, timeout)) as collector:
            (collector.folder / "screening.json").write_text(json.dumps(order))
            await collector.run(self.command)
            if not (said := read_bounded(collector.folder / "screened")):
                return None
        found = ((int(at), survived == b"1") for at, survived in _RESULT.findall(said))
        return {at: survived for at, survived in found if at < len(swaps)}

    async def _passes(self) -> bool:
        """The failing tests first. A slow suite's other tests are left to the whole check."""
        failing, passing = self._tests("failed"), self._tests("passed")
        timeout = self.seconds + 3 * self.verdict.suite_seconds
        passed: set[str] = set()
        for tests, only in ((failing, failing), (passing, [])):
            if not passed.issuperset(tests):
                run = await execute(self.command, self.workdir, timeout, only=only)
                passed |= {c.id for one in run.reports for c in one.cases if c.outcome == "passed"}
            if not passed.issuperset(tests):
                return False
            if self.verdict.suite_seconds > QUICK_SUITE_SECONDS:
                break
        return True

    def _tests(self, outcome: TestOutcome) -> list[str]:
        return [test for test in self.verdict.tests_that(outcome) if not test.endswith(NOT_RUN)]


def _swaps(sources: ProjectFiles, patch: Patch) -> list[dict[str, object]]:
    """The patch as new code for Python functions. Empty if it changes more than their bodies."""
    by_function: defaultdict[tuple[str, Unit], list[Hunk]] = defaultdict(list)
    for hunk in patch.hunks:
        unit = sources.unit_at(hunk.path, hunk.start - 1) if is_python(hunk.path) else None
        if not (
            unit and unit.kind == "function" and unit.header < hunk.start <= hunk.end <= unit.end
        ):
            return []
        by_function[hunk.path, unit].append(hunk)
    swaps: list[dict[str, object]] = []
    for (path, unit), hunks in by_function.items():
        lines = sources.cached(ProjectFiles.lines, path)
        code = join_lines(patched(unit.cut(lines), hunks, unit.start))
        if code[0].isspace():  # A method needs its class, for `super()` and private names.
            code = f"class {unit.owner.rpartition('.')[2] or '_'}:\n{code}"
        swaps.append({"path": path, "line": unit.start + 1, "name": unit.short_name, "code": code})
    return swaps


def _must_run(patch: Patch) -> list[tuple[str, int]]:
    """A mutant can mend only the tests that run one of its lines."""
    hunks = () if patch.method == "recombination" else patch.hunks
    return [(hunk.path, line + 1) for hunk in hunks for line in range(hunk.start, hunk.end)]
