"""Decides whether a commit is a task, by running the check without its fix and with it, twice."""

import posixpath
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from selfmend.bench.history import Commit
from selfmend.bench.past import Past, PastProject, Snapshots
from selfmend.bench.tasks import BenchTask
from selfmend.checks.command import Command
from selfmend.checks.grading import COUNTS_ONLY
from selfmend.checks.reports.report import NOT_RUN
from selfmend.code.paths import is_test
from selfmend.core.check import Verdict
from selfmend.core.errors import CheckError, UsageError
from selfmend.core.job import Job
from selfmend.core.text import clip
from selfmend.core.waivers import Waivers
from selfmend.refinement import targeting
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import Round
from selfmend.workspace.concurrency import in_thread

SLOW_SECONDS = 10
"""From here on, it pays to try a commit's own test files before the whole check."""
NOTHING_FAILS = "no test fails without the fix"
STAYS_RED = "the check fails with the real fix too"
UNSTEADY = "a second run gave another result"
CANNOT_RUN = "the check cannot run there"
IMPORTS_COPY = "It needs the installed copy of your package. Install that with `pip install -e .`."
HEAD = "HEAD"
_FILE_IN_ID = re.compile(r"^(?:tap\[)?([\w./-]+\.\w+)::")


@dataclass(frozen=True)
class Dropped:
    reason: str
    detail: str = ""


@dataclass(frozen=True)
class Calibration:
    """What the check does on the newest commit, under the conditions that tasks get."""

    seconds: float
    test_files: tuple[str, ...]
    """Those that its tests' ids name."""
    needs_copies: bool
    """Its tools use an installed copy of the project, so only agents go without that."""
    trouble: str
    """What it said, if no test passed, or it failed though no test did."""


class Validator:
    def __init__(self, run: RunContext, past: Past, folder: Path) -> None:
        self._run, self._past, self._folder = run, past, folder
        self._check = Command(str(run.settings.check))

    async def calibrate(self) -> Calibration:
        """Raises `CheckError` if the check cannot start, or lacks what the sandbox withholds."""
        head = await in_thread(self._past.snapshot, self._past.history.head)
        has_copies, began = bool(self._past.copies_within), time.monotonic()
        with self._working_on([head], with_copies=True) as run:
            verdict = await run.preflight.baseline(HEAD, self._check, head)
        seconds, needs_copies = time.monotonic() - began, False
        if has_copies:
            with self._working_on([head], with_copies=False) as run:
                bare = await run.checks.run(HEAD, self._check, head, verdict)
            needs_copies = bare.passed < verdict.passed or _passed(bare) < _passed(verdict)
        files = sorted({file for test in verdict.tests for file in _FILE_IN_ID.findall(test)})
        is_sound = verdict.passed or (_passed(verdict) and _failed(verdict))
        trouble = "" if is_sound else clip(verdict.feedback, 600)
        if needs_copies and any("node_modules" not in one for one in self._past.copies_within):
            trouble = IMPORTS_COPY
        return Calibration(seconds, tuple(filter(is_test, files)), needs_copies, trouble)

    async def validate(self, commit: Commit, calibration: Calibration) -> BenchTask | Dropped:
        both = await in_thread(self._past.snapshots, commit.id, commit.parents[0])
        narrowed = await in_thread(self._narrowed, commit, both, calibration)
        with self._working_on([*both, *narrowed], with_copies=calibration.needs_copies) as run:
            try:
                dropped = await self._screen(run, commit, narrowed)
                return dropped or await self._validate(run, commit, both)
            except CheckError as error:
                return Dropped(CANNOT_RUN, clip(str(error), 600))

    async def _validate(
        self, run: RunContext, commit: Commit, both: Snapshots
    ) -> BenchTask | Dropped:
        node = commit.id[:12]
        if (before := await self._every_test(run, node, both.task)).passed:
            return Dropped(NOTHING_FAILS)
        began = time.monotonic()
        after = await self._every_test(run, node, both.fixed)
        seconds, mended = time.monotonic() - began, _mended(before, after)
        if not (after.passed or (mended and _failed(after))):
            return Dropped(STAYS_RED, clip(after.feedback, 600))
        if before.tests and not _failed(before):  # A linter or a coverage limit, say.
            return Dropped(NOTHING_FAILS)
        # The second time, both are judged just as an agent's attempt will be.
        targets = () if after.passed else mended
        try:
            baseline = await self._baseline(run, node, both.task, before, targets)
        except UsageError as error:
            return Dropped(STAYS_RED, clip(str(error), 600))
        if baseline.passed or _passed(baseline).intersection(mended):
            return Dropped(UNSTEADY)
        if not (again := await run.checks.run(node, self._check, both.fixed, baseline)).passed:
            is_flaky = not _passed(again).issuperset(mended)
            return Dropped(UNSTEADY if is_flaky else STAYS_RED, clip(again.feedback, 600))
        files, lines = tuple(commit.source), sum(commit.source.values())
        about = (commit.id, commit.parents[0], commit.date, clip(commit.subject, 200))
        return BenchTask(*about, files, lines, mended, targets, round(seconds, 2))

    async def _baseline(
        self, run: RunContext, node: str, task: str, first: Verdict, targets: Sequence[str]
    ) -> Verdict:
        if not targets:
            return await run.checks.run(node, self._check, task, None, waivers={})
        job = Job(node, "", self._check, run.settings.for_job(target=targets), must_fail_first=True)
        return await targeting.waive(run, job, Round(node, 1, "", task, task, task), task, first)

    def _narrowed(self, commit: Commit, both: Snapshots, calibration: Calibration) -> list[str]:
        """Both snapshots with no test files but the commit's, which narrows any runner."""
        files = self._past.project.store.files(both.fixed)
        suites = {p for p in files if p in calibration.test_files or is_test(posixpath.basename(p))}
        others = suites.difference(commit.tests)
        # A fixture or a helper that has changed may matter to any test.
        if calibration.seconds < SLOW_SECONDS or not (others and suites.issuperset(commit.tests)):
            return []
        return [self._past.without(snapshot, others) for snapshot in both]

    async def _screen(
        self, run: RunContext, commit: Commit, narrowed: Sequence[str]
    ) -> Dropped | None:
        """Why the commit's own test files already rule it out, if they do."""
        if not narrowed:
            return None
        try:
            before = await self._every_test(run, commit.id[:12], narrowed[0])
        except CheckError:  # The command may name one of the other files.
            return None
        return Dropped(NOTHING_FAILS) if _passed(before) and not _failed(before) else None

    async def _every_test(self, run: RunContext, node: str, snapshot: str) -> Verdict:
        waivers = {self._check.cmd: Waivers(keep_going=True)}
        return await run.checks.run(node, self._check, snapshot, None, waivers=waivers)

    @contextmanager
    def _working_on(self, snapshots: Sequence[str], *, with_copies: bool) -> Iterator[RunContext]:
        """The bench's own run, with its checks in a project that has these snapshots."""
        project, run = PastProject(self._past, self._folder, snapshots), self._run
        if with_copies:
            project.kept_from_checks = ()
        with closing(project.store):
            yield RunContext(run.log, run.settings, run.redactor, lambda: project)


def _passed(verdict: Verdict) -> set[str]:
    return set(verdict.tests_that("passed"))


def _failed(verdict: Verdict) -> set[str]:
    return set(verdict.tests_that("failed"))


def _mended(before: Verdict, after: Verdict) -> tuple[str, ...]:
    """The tests that the fix makes pass, with those of any file that it lets load."""
    if COUNTS_ONLY in (*before.notes, *after.notes):
        return ()
    failed = {test.removesuffix(NOT_RUN) for test in _failed(before)}
    unloaded = not failed.issubset(after.tests)
    passed = after.tests_that("passed")
    return tuple(t for t in passed if t in failed or (unloaded and t not in before.tests))
