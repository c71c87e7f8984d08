"""Reads the `spec` reporter of `node --test`, the default from Node 23."""

import re
from collections import deque

from selfmend.checks.reports.nesting import Entry, as_node_test, flatten
from selfmend.checks.reports.report import Excerpt, Report, numbered
from selfmend.checks.reports.scrubber import Scrubber
from selfmend.core.check import TestOutcome

PASSED, FAILED, SKIPPED, GROUP, PENDING, TOTAL = "\u2714\u2716\ufe63\u25b6\u26a0\u2139"
_RESULT = re.compile(
    rf"( *)([{PASSED}{FAILED}{SKIPPED}{GROUP}{PENDING}]) (.*) \([\d.]{{1,20}}ms\)( # .*)?$"
)


class NodeSpecReader:
    def __init__(self, scrubber: Scrubber) -> None:
        self.scrubber = scrubber
        self.sessions: list[list[Entry]] = []
        self.entries: list[Entry] = []
        self.printed: deque[str] = deque(maxlen=25)
        self.failures: dict[str, deque[Entry]] = {}
        """Those of the last session, by name."""
        self.unexplained: dict[str, deque[Entry]] = {}
        """The same, while the list of errors that follows the totals is being read."""
        self.error: Excerpt | None = None

    @property
    def held(self) -> int:
        return len(self.entries) + sum(1 + len(entries) for entries in self.sessions)

    def feed(self, line: str) -> bool:
        if result := _RESULT.match(line):
            self._add(*result.groups(""))
        elif line.startswith(f"{TOTAL} duration_ms "):
            self._end_session()
        elif line == f"{FAILED} failing tests:" and self.sessions:
            self.unexplained = self.failures
        elif self.error is not None and not line[:1].strip():
            self.error.add(line[2:])
            return True
        else:
            self.error = None
            self.printed.append(line)
        return False

    def _end_session(self) -> None:
        self.failures = {}
        for entry in self.entries:
            if entry.outcome == "failed":
                self.failures.setdefault(entry.name, deque()).append(entry)
        self.sessions.append(self.entries)
        self.entries = []

    def _add(self, indent: str, mark: str, name: str, directive: str) -> None:
        self.error = None
        if self.unexplained and not self.entries and mark in (FAILED, PENDING):
            waiting = self.unexplained.get(name)
            self.error = waiting.popleft().details if waiting else Excerpt()
            return
        self.unexplained = {}
        outcome: TestOutcome = "skipped" if directive else "failed" if mark == FAILED else "passed"
        printed, reason = "\n".join(self.printed), directive[3:].removeprefix("SKIP")
        self.entries.append(Entry(len(indent), name, outcome, printed=printed, reason=reason))
        self.printed.clear()

    def reports(self) -> list[Report]:
        return [
            Report("node", numbered(as_node_test(case, self.scrubber) for case in flatten(entries)))
            for entries in self.sessions
        ]
