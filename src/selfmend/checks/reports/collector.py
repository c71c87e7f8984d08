"""Gathers the reports of one run of a command, from probes, from its output and from files."""

import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from selfmend.checks.diagnostics.reader import DiagnosticReader
from selfmend.checks.reports import shims
from selfmend.checks.reports.cargo import CargoReader
from selfmend.checks.reports.files import read_bounded
from selfmend.checks.reports.go import GoReader
from selfmend.checks.reports.junit import PrintedJunitReader, written_reports, xml_files
from selfmend.checks.reports.node import NodeSpecReader, TapReader
from selfmend.checks.reports.probe_results import read_events, read_jest, read_progress
from selfmend.checks.reports.python_totals import PytestTotals, UnittestTotals
from selfmend.checks.reports.report import CaseResult, LogReader, RunnerReport
from selfmend.checks.reports.scrubber import Scrubber, plain
from selfmend.core.check import Completed, Workdir

PROBE = Path(__file__).parent / "probe"
RUNAWAY_BYTES = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 4
_SETS_PATH = re.compile(
    r"((?:^|[;&|(])\s{0,9}(?:env |export )?(?:\w{1,99}=\S{0,999} ){0,9}?PYTHONPATH=)(?=\S)"
)
_CARGO_TEST = re.compile(r"\bcargo test\b(?![^;&|]{0,999}--no-fail-fast)")

MAX_LINE = 4000
MAX_HELD = 200_000
LINES_BETWEEN_COUNTS = 5_000


class Collector:
    """Installs the probe, which reports from inside test runners, and gathers one run's results."""

    def __init__(
        self, workdir: Workdir, timeout: float, *, reach: bool = False, only: Collection[str] = ()
    ) -> None:
        self.workdir, self.timeout = workdir, timeout
        self.scrubber = Scrubber(workdir.path, workdir.roots, workdir.scratch)
        self.folder = Path(tempfile.mkdtemp(prefix="probe-", dir=workdir.scratch))
        self.output = Output(self.scrubber)
        self.old_xml = xml_files(workdir.path)
        self.env = self._install(workdir, timeout, reach, only)

    def _install(
        self, workdir: Workdir, timeout: float, reach: bool, only: Collection[str]
    ) -> dict[str, str]:
        """Put the probes in place, and return the variables that make runners load them."""
        package = self.folder / "selfmend_probe"
        # Its bytecode too, which spares each run a compilation, but none that is being written.
        shutil.copytree(PROBE, package, ignore=shutil.ignore_patterns("*.pyc.*"))
        (package / "sitecustomize.txt").rename(self.folder / "sitecustomize.py")
        (self.folder / "results").mkdir()
        preload = json.dumps(str(package / "node.cjs"), ensure_ascii=False)
        additions = {
            "PYTHONPATH": str(self.folder),
            "NODE_OPTIONS": f"--require {preload}",
            "GOFLAGS": shims.go_flags(only),
            "SELFMEND_PROBE": str(self.folder),
        }
        path = workdir.env.get("PATH", "")
        if shimmed := shims.install(self.folder / "shims", path, additions, only):
            additions["PATH"] = str(self.folder / "shims")
        settings = {
            "additions": additions,
            "roots": [str(root) for root in (workdir.path, *workdir.roots)],
            "deadline": time.time() + timeout,
            "memory": RUNAWAY_BYTES,
            "reach": reach,
            "only": sorted(only),
            # Seconds left for the other tests when one that hangs is stopped.
            "reserve": min(timeout / 4, max(timeout / 10, 3)),
        }
        (self.folder / "settings.json").write_text(json.dumps(settings))
        env = dict(additions)
        for name in env.keys() & {"PATH", "PYTHONPATH", *shims.READERS}:
            if workdir.env.get(name):
                env[name] += (":" if name.endswith("PATH") else " ") + workdir.env[name]
        for name in shims.used_by_make(workdir.path):
            if shims.READERS[name] in shimmed:
                del env[name]
        return env

    def keep_going(self, command: str) -> str:
        """Have runners go on after a failure, where they can. Returns the command to run."""
        (self.folder / "keep-going").touch()
        return _CARGO_TEST.sub("cargo test --no-fail-fast", command)

    async def run(self, command: str, on_line: Callable[[str], None] | None = None) -> Completed:
        """Run the command with the probe, which is kept on any PYTHONPATH that it sets."""
        command = _SETS_PATH.sub(r'\1"$SELFMEND_PROBE":', command)
        return await self.workdir.run(command, timeout=self.timeout, env=self.env, on_line=on_line)

    def reports(self) -> list[RunnerReport]:
        paths = sorted(self.folder.glob("results/*"))
        probed = [self._read(path) for path in paths if path.suffix != ".progress"]
        return self.output.reports(probed, written_reports(self.scrubber.folder, self.old_xml))

    def _read(self, path: Path) -> RunnerReport:
        if path.suffix == ".events":
            return read_events(read_bounded(path), self.scrubber)
        report = read_jest(path.suffix[1:], read_bounded(path), self.scrubber)
        if report.finished:
            return report
        progress = read_bounded(path.with_name(f"{path.name}.progress"))
        return read_progress(report.runner, progress, self.scrubber)

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class Output:
    """Passes a command's output to the reader of each runner, in bounded memory."""

    def __init__(self, scrubber: Scrubber) -> None:
        self._totals: list[LogReader] = [PytestTotals(), UnittestTotals()]
        self._runners: list[LogReader] = [
            *(CargoReader(), GoReader()),
            *(NodeSpecReader(scrubber), TapReader(scrubber)),
        ]
        self._junit: LogReader = PrintedJunitReader()
        self.diagnostics = DiagnosticReader()
        self._lines = 0

    def feed(self, line: str) -> None:
        """Offer a line to each reader in turn, until one claims it as its own runner's."""
        short = plain(line[:MAX_LINE]).rstrip()
        if not any(reader.feed(short) for reader in (*self._totals, *self._runners)):
            self._junit.feed(plain(line))
        self.diagnostics.feed(line)
        self._lines += 1
        if self._lines % LINES_BETWEEN_COUNTS == 0:
            self._totals = [*map(_unless_full, self._totals)]
            self._runners = [*map(_unless_full, self._runners)]
            self._junit = _unless_full(self._junit)

    def reports(
        self, probed: Sequence[RunnerReport] = (), xml: Sequence[RunnerReport] = ()
    ) -> list[RunnerReport]:
        """One report for each session, from the best source that has it."""
        printed = [report for reader in self._runners for report in reader.reports()]
        mochas = {len(report.cases) for report in probed if report.runner == "mocha"}
        # Mocha's own reporter may have printed the same session as TAP.
        reports = [
            *probed,
            *(r for r in printed if r.runner != "TAP" or len(r.cases) not in mochas),
        ]
        known = {_last_word(case) for report in reports for case in report.cases}
        junit = [*self._junit.reports(), *xml]
        junit = [report for report in junit if known.isdisjoint(map(_last_word, report.cases))]
        if junit:
            return reports + junit
        runners = {report.runner for report in reports}
        totals = (report for reader in self._totals for report in reader.reports())
        return reports + [report for report in totals if report.runner not in runners]


class _Overflowed:
    """Stands in for a reader that can hold no more. What it had begun counts as unfinished."""

    held = 0

    def __init__(self, reader: LogReader) -> None:
        self._begun = [RunnerReport(one.runner, (), finished=False) for one in reader.reports()[:1]]

    def feed(self, line: str) -> bool:
        return False

    def reports(self) -> list[RunnerReport]:
        return self._begun


def _unless_full(reader: LogReader) -> LogReader:
    return _Overflowed(reader) if reader.held > MAX_HELD else reader


def _last_word(case: CaseResult) -> str:
    """What a runner's id for a test shares with the id in its JUnit XML of the same run."""
    return re.split(r"[:. ]", case.id)[-1]
