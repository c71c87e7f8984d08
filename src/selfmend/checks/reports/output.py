"""Offers a command's output to the reader of each runner, in bounded memory."""

import re
from collections.abc import Sequence

from selfmend.checks.reports.cargo import CargoReader
from selfmend.checks.reports.go import GoReader
from selfmend.checks.reports.junit import PrintedJunitReader
from selfmend.checks.reports.node_spec import NodeSpecReader
from selfmend.checks.reports.python_totals import PytestTotals, UnittestTotals
from selfmend.checks.reports.report import Case, LogReader, Report
from selfmend.checks.reports.scrubber import Scrubber, plain
from selfmend.checks.reports.tap import TapReader

MAX_LINE = 4000
MAX_HELD = 200_000
LINES_BETWEEN_COUNTS = 5_000


class Output:
    def __init__(self, scrubber: Scrubber) -> None:
        self._totals: list[LogReader] = [PytestTotals(), UnittestTotals()]
        self._runners: list[LogReader] = [
            *(CargoReader(), GoReader()),
            *(NodeSpecReader(scrubber), TapReader(scrubber)),
        ]
        self._junit: LogReader = PrintedJunitReader()
        self._lines = 0

    def feed(self, line: str) -> None:
        """Offer a line to each reader in turn, until one claims it as its own runner's."""
        short = plain(line[:MAX_LINE]).rstrip()
        if not any(reader.feed(short) for reader in (*self._totals, *self._runners)):
            self._junit.feed(plain(line))
        self._lines += 1
        if self._lines % LINES_BETWEEN_COUNTS == 0:
            self._totals = [*map(_unless_full, self._totals)]
            self._runners = [*map(_unless_full, self._runners)]
            self._junit = _unless_full(self._junit)

    def reports(self, probed: Sequence[Report] = (), xml: Sequence[Report] = ()) -> list[Report]:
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


class _Full:
    """Stands in for a reader that can hold no more. What it had begun counts as unfinished."""

    held = 0

    def __init__(self, reader: LogReader) -> None:
        self._begun = [Report(one.runner, (), finished=False) for one in reader.reports()[:1]]

    def feed(self, line: str) -> bool:
        return False

    def reports(self) -> list[Report]:
        return self._begun


def _unless_full(reader: LogReader) -> LogReader:
    return _Full(reader) if reader.held > MAX_HELD else reader


def _last_word(case: Case) -> str:
    """What a runner's id for a test shares with the id in its JUnit XML of the same run."""
    return re.split(r"[:. ]", case.id)[-1]
