"""The review's own runs of the tests, within its share of time. No verdict comes from them."""

import asyncio
import json
import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from selfmend.checks.comparison import compare
from selfmend.checks.reports.collector import Collector
from selfmend.checks.reports.files import read_bounded
from selfmend.checks.review.change import Change
from selfmend.code.imports import imports_of
from selfmend.code.sources import ProjectFiles
from selfmend.core.check import Workdir
from selfmend.core.errors import CheckError

MIN_SECONDS = 10.0
WHOLE_CHECKS = 2
ENDING_SECONDS = 0.25
"""Kept back for ending a run that is cut short."""
MAX_SLOWDOWN = 10
MAX_SELECTED = 200
MAX_VISITED = 2_000
CopyOf = Callable[[str], AbstractAsyncContextManager[Workdir]]


@dataclass(frozen=True)
class Observation:
    """What one run showed."""

    passed: bool
    events: list[dict[str, Any]] = field(default_factory=list)
    """From `probe/changes.py`, in every Python process."""
    scripts: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """By changed file, V8's coverage of it in every Node process."""


class Runs:
    """Runs some of a change's tests on any snapshot, until the time is used up."""

    def __init__(self, copy_of: CopyOf, check_seconds: float) -> None:
        """`check_seconds` is how long the whole check takes."""
        self._copy_of, self._check_seconds = copy_of, check_seconds
        self.seconds = max(MIN_SECONDS, WHOLE_CHECKS * check_seconds)
        self._deadline = time.monotonic() + self.seconds - ENDING_SECONDS
        self.unexamined: dict[str, None] = {}
        """What the review had to leave, in order."""

    def skip(self, what: str) -> None:
        self.unexamined[what] = None

    def seconds_left(self, spare_checks: int = 0) -> float:
        return self._deadline - time.monotonic() - spare_checks * self._check_seconds

    @contextmanager
    def in_full(self) -> Iterator[None]:
        """For runs that can stop a delivery: neither earlier work nor a busy machine cuts them out.

        The check's time was measured on the machine as it is, so only the minimum is stretched.
        """
        slowdown = min(os.getloadavg()[0] / (os.cpu_count() or 1), MAX_SLOWDOWN)
        usual = self._deadline
        self._deadline = time.monotonic() + max(self.seconds, MIN_SECONDS * slowdown)
        try:
            yield
        finally:
            self._deadline = usual

    async def output(self, snapshot: str, command: str) -> str:
        with suppress(CheckError):
            async with self._copy_of(snapshot) as copy:
                return (await copy.run(command, timeout=max(self.seconds_left(), 1))).stdout
        return ""

    async def observe(
        self,
        change: Change,
        snapshot: str,
        tests: Collection[str],
        watch: Mapping[str, object] | None = None,
        *,
        spare_checks: int = 0,
    ) -> Observation | None:
        """A run of these tests, or of all for none. `None` if there is no time for it."""
        parts = change.verdict.parts or (change.verdict,)
        tests = tests if len(tests) <= MAX_SELECTED else ()
        is_whole = not (tests and any(part.suite_seconds for part in parts))
        if self.seconds_left(spare_checks) <= self._check_seconds * is_whole:
            return None
        try:
            async with self._copy_of(snapshot) as copy:
                if (seconds := self.seconds_left(spare_checks)) > 0:
                    return await _observe(change, copy, tests, watch, seconds)
        except CheckError:  # The project cannot be set up with these files.
            return Observation(passed=False)
        return None

    async def reaching(self, change: Change) -> frozenset[str]:
        """The tests whose files import a changed one, however indirectly. None if not known."""
        passing = change.verdict.tests_that("passed")
        files = {test.partition("::")[0] for test in passing}
        if len(files) < 2 or not all(file in change.paths for file in files):
            return frozenset()
        with suppress(CheckError):
            async with self._copy_of(change.snapshot) as copy:
                changed = {file.path for file in change.files}
                found = await asyncio.to_thread(_importers, copy.path, files, changed)
                reach = (test for test in passing if test.partition("::")[0] in found)
                return change.fixed_tests.union(reach)
        return frozenset()


async def _observe(
    change: Change,
    copy: Workdir,
    tests: Collection[str],
    watch: Mapping[str, object] | None,
    seconds: float,
) -> Observation | None:
    deadline, passed = time.monotonic() + seconds, True
    # With its own limit far off, the probe does not take a test that is cut short for a hang.
    with closing(await asyncio.to_thread(Collector, copy, 10 * seconds, only=tests)) as collector:
        (folder := collector.folder / "review").mkdir()
        if watch:
            (folder / "watch.json").write_text(json.dumps(watch))
            collector.env |= {"SELFMEND_REVIEW": "1", "NODE_V8_COVERAGE": str(folder)}
        for command in change.commands:
            collector.timeout = max(deadline - time.monotonic(), 0.1)
            done = await collector.run(command, on_line=collector.output.feed)
            if done.timed_out:
                return None
            passed &= done.exit_code == 0 or bool(change.verdict.waived)
        cases = compare(await asyncio.to_thread(collector.reports), None)
        passed &= all(
            case.outcome != "failed" or case.id in change.verdict.waived for case in cases
        )
        return await asyncio.to_thread(_read, folder, passed, change, copy)


def _read(folder: Path, passed: bool, change: Change, copy: Workdir) -> Observation:
    seen = Observation(passed)
    urls = {(root / one.path).as_uri(): one.path for root in copy.roots for one in change.code}
    for path in sorted(folder.glob("*.events")):
        for line in read_bounded(path).splitlines():
            with suppress(ValueError):
                seen.events.append(dict(json.loads(line)))
    for path in folder.glob("coverage-*.json"):
        with suppress(ValueError, LookupError, TypeError):
            for script in json.loads(read_bounded(path))["result"]:
                if script["url"] in urls:
                    seen.scripts.setdefault(urls[script["url"]], []).append(script)
    return seen


def _importers(folder: Path, tests: set[str], changed: set[str]) -> set[str]:
    sources, waiting = ProjectFiles(folder), list(tests)
    imports: dict[str, set[str]] = {}
    while waiting:
        if len(imports) > MAX_VISITED:
            return tests
        if (path := waiting.pop()) not in imports:
            imports[path] = {one.path for one in imports_of(sources, path)}
            waiting += imports[path]
    reach = set(changed)
    while more := {path for path in imports.keys() - reach if imports[path] & reach}:
        reach |= more
    return reach & tests
