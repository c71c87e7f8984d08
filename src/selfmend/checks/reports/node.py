"""Reads what `node --test` prints: its `spec` reporter, and TAP, which other runners print too."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from selfmend.checks.reports.files import read_bounded
from selfmend.checks.reports.report import LOADING, CaseResult, FirstLines, RunnerReport, numbered
from selfmend.checks.reports.scrubber import Scrubber
from selfmend.core.check import TestOutcome

_SCRIPT = re.compile(r"\.[cm]?[jt]s$")
_DECLARES_TESTS = re.compile(rb"(?<![\w.])(?:test|it|describe|suite)(?:\.\w{1,9})?\(")
MAX_DEPTH = 50
MAX_GROUP_NAME = 500

_POINT = re.compile(r"( *)(not )?ok(?: (\d{1,9}))?(?: -)?(?: (.*))?$")
_DIRECTIVE = re.compile(r"(?:^| )# ?(?:skip\S*|(?=todo))", re.IGNORECASE)
_TIME = re.compile(r" # time=[\d.]{1,20}m?s(?: \{)?$")
_PLAN = re.compile(r"1\.\.(\d{1,9})(?: ?#.*)?$")
_NOISE = re.compile(r"(?:duration_ms|failureType|type|code|operator|location):|---$|\.\.\.$")
_ERROR_KEYS = ("tapCaught:", "expired:")
_STACK_TITLE = re.compile(r"\w{0,99}Error\b.{0,99}?: ")
_VALUE_BELOW = re.compile(r"(?m)^(expected:|actual:)\n +")

PASSED, FAILED, SKIPPED, GROUP, PENDING, TOTAL = "\u2714\u2716\ufe63\u25b6\u26a0\u2139"
_RESULT = re.compile(
    rf"( *)([{PASSED}{FAILED}{SKIPPED}{GROUP}{PENDING}]) (.*) \([\d.]{{1,20}}ms\)( # .*)?$"
)


@dataclass
class ResultLine:
    """A line that gives a test's or a group's result. A group's line follows its tests'."""

    depth: int
    name: str
    outcome: TestOutcome
    details: FirstLines = field(default_factory=FirstLines)
    has_block: bool = False
    printed: str = ""
    """What came just before it, which is where a file that crashed has its error."""
    reason: str = ""
    is_error: bool = False
    """It is no test, but an exception or a timeout of its group, under the error's own words."""


def flatten(entries: list[ResultLine]) -> list[CaseResult]:
    """The tests within groups. A group counts as a test only where it failed by itself."""
    open_groups: list[tuple[int, list[CaseResult]]] = []
    for entry in _without_errors(entries):
        depth = min(entry.depth, MAX_DEPTH)
        inner: list[CaseResult] = []
        start = len(open_groups)
        while start and open_groups[start - 1][0] > depth:
            start -= 1
        for _, members in open_groups[start:]:
            inner += [replace(case, id=f"{entry.name}::{case.id}") for case in members]
        del open_groups[start:]
        explained = any(case.outcome == "failed" for case in inner)
        if not inner or (entry.outcome == "failed" and not explained):
            inner.append(
                CaseResult(entry.name, entry.outcome, _message(entry), reason=entry.reason)
            )
        open_groups.append((depth, inner))
    return [case for _, members in open_groups for case in members]


def _without_errors(entries: list[ResultLine]) -> Iterator[ResultLine]:
    """The tests and groups. An error becomes its group's message, since a fix makes it vanish."""
    error: ResultLine | None = None
    for entry in entries:
        if entry.is_error and entry.depth:
            error = error or entry
        elif error and entry.depth < error.depth:
            details = FirstLines()
            details.lines = [error.name, *error.details.lines]
            yield replace(entry, outcome="failed", details=details)
            error = None
        else:
            yield entry
    if error:
        yield error


def _message(entry: ResultLine) -> str:
    if entry.outcome != "failed":
        return ""
    return (_SCRIPT.search(entry.name) and entry.printed) or str(entry.details)


def _node_report(lines: list[ResultLine], scrubber: Scrubber, ended: bool = True) -> RunnerReport:
    return RunnerReport("node", numbered(_as_test(one, scrubber) for one in flatten(lines)), ended)


def _as_test(case: CaseResult, scrubber: Scrubber) -> CaseResult:
    """Node reports a file as a test when it crashed, and as a passed one when it ran none."""
    name = scrubber.relative(case.id)
    path = scrubber.find(name) if _SCRIPT.search(name) else None
    source = read_bounded(scrubber.folder / path) if path else b""
    if b"node:test" in source and _DECLARES_TESTS.search(source):
        message = case.message if case.outcome == "failed" else "It ran none of its tests."
        return CaseResult("node" + LOADING, "failed", f"{path}: {message}")
    return replace(case, id=f"node::{path or name}")


class TapReader:
    """Reads the Test Anything Protocol, which `node --test` prints before Node 23."""

    def __init__(self, scrubber: Scrubber) -> None:
        self.scrubber = scrubber
        self.entries: list[ResultLine] = []
        self.comments: deque[str] = deque(maxlen=25)
        self.planned: int | None = None
        self.announced = self.from_node = self.bailed = self.in_block = self.in_stack = False
        self.top_level = 0
        self.margin: int | None = None
        """Where the keys of the present YAML block start."""

    @property
    def held(self) -> int:
        return len(self.entries)

    def feed(self, line: str) -> bool:
        text = line.strip()
        if self.in_block or (text == "---" and line != text and self.entries):
            self._add_detail(line, text)
        elif point := _POINT.match(line):
            self._add_point(point)
        elif plan := _PLAN.match(line):
            self.planned = (self.planned or 0) + int(plan[1])
        elif text.startswith("#"):
            self._add_comment(text)
        else:
            self.announced |= line.startswith("TAP version ")
            self.bailed |= text.startswith("Bail out!")
            return False
        return self.announced

    def _add_point(self, point: re.Match[str]) -> None:
        indent, negated, number, rest = point.groups("")
        rest = _TIME.sub("", rest)
        directive = _DIRECTIVE.search(rest)
        outcome: TestOutcome = "skipped" if directive else "failed" if negated else "passed"
        name = re.sub(r"\\([#\\])", r"\1", rest[: directive.start()] if directive else rest)
        printed = "\n".join(self.comments)
        reason = rest[directive.end() :].strip() if directive else ""
        entry = ResultLine(len(indent), name or number, outcome, printed=printed, reason=reason)
        self.entries.append(entry)
        self.comments.clear()
        self.top_level += not indent

    def _add_comment(self, text: str) -> None:
        if text.startswith("# Subtest: "):
            return
        self.from_node |= text.startswith("# duration_ms ")
        self.comments.append(text[2:])
        last = self.entries[-1] if self.entries else None
        if last and last.outcome == "failed" and not last.has_block:
            last.details.add(text[2:])

    def _add_detail(self, line: str, text: str) -> None:
        entry = self.entries[-1]
        entry.has_block = True
        self.from_node |= text.startswith("duration_ms: ")
        indent = len(line) - len(text)
        if not self.in_block:
            self.margin = None
        elif text and self.margin is None:
            self.margin = indent  # tape indents a block's keys further than its dashes.
        own_level = self.margin is None or indent <= self.margin
        self.in_block = not (own_level and text == "...")
        if own_level and text:
            self.in_stack = text.startswith("stack:")
            entry.is_error |= entry.outcome == "failed" and text.startswith(_ERROR_KEYS)
        if self.in_stack and not own_level:
            if not _STACK_TITLE.match(text):
                entry.details.add(f"  at {text.removeprefix('at ')}")
        elif text and not self.in_stack and not (own_level and _NOISE.match(text)):
            entry.details.add(line[self.margin :].removesuffix(" |-"))

    def reports(self) -> list[RunnerReport]:
        if not self.announced and (self.planned is None or not self.entries):
            return []
        finished = self.planned == self.top_level and not self.bailed
        if self.from_node:
            return [_node_report(self.entries, self.scrubber, finished)]
        cases = flatten(self.entries)
        tests = (
            replace(case, id=self._id(case.id), message=_VALUE_BELOW.sub(r"\1 ", case.message))
            for case in cases
        )
        ran = (case.id[:MAX_GROUP_NAME] for case in cases if case.outcome != "skipped")
        groups = {name[: end.start()] for name in ran for end in re.finditer("::", name)}
        scopes = tuple(map(self._id, sorted(groups)))
        return [RunnerReport("TAP", numbered(tests), finished, scopes)]

    def _id(self, name: str) -> str:
        # A description may change with the result, so it is written as a parameter, which may.
        return f"tap[{self.scrubber.clean(name)}]"


class NodeSpecReader:
    """Reads the `spec` reporter, the default from Node 23."""

    def __init__(self, scrubber: Scrubber) -> None:
        self.scrubber = scrubber
        self.sessions: list[list[ResultLine]] = []
        self.entries: list[ResultLine] = []
        self.printed: deque[str] = deque(maxlen=25)
        self.failures: dict[str, deque[ResultLine]] = {}
        """Those of the last session, by name."""
        self.unexplained: dict[str, deque[ResultLine]] = {}
        """The same, while the list of errors that follows the totals is being read."""
        self.error: FirstLines | None = None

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
            self.error = waiting.popleft().details if waiting else FirstLines()
            return
        self.unexplained = {}
        outcome: TestOutcome = "skipped" if directive else "failed" if mark == FAILED else "passed"
        printed, reason = "\n".join(self.printed), directive[3:].removeprefix("SKIP")
        self.entries.append(ResultLine(len(indent), name, outcome, printed=printed, reason=reason))
        self.printed.clear()

    def reports(self) -> list[RunnerReport]:
        return [_node_report(entries, self.scrubber) for entries in self.sessions]
