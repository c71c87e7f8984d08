"""Reads the Test Anything Protocol, which `node --test` also prints before Node 23."""

import re
from collections import deque
from dataclasses import replace

from selfmend.checks.reports.nesting import Entry, as_node_test, flatten
from selfmend.checks.reports.report import Report, numbered
from selfmend.checks.reports.scrubber import Scrubber
from selfmend.core.check import TestOutcome

_POINT = re.compile(r"( *)(not )?ok(?: (\d{1,9}))?(?: -)?(?: (.*))?$")
_DIRECTIVE = re.compile(r"(?:^| )# ?(?:skip\S*|(?=todo))", re.IGNORECASE)
_PLAN = re.compile(r"1\.\.(\d{1,9})(?: ?#.*)?$")
_NOISE = re.compile(r"(?:duration_ms|failureType|type|code|operator|location):|---$|\.\.\.$")
_STACK_TITLE = re.compile(r"\w{0,99}Error\b.{0,99}?: ")
_VALUE_BELOW = re.compile(r"(?m)^(expected:|actual:)\n +")


class TapReader:
    def __init__(self, scrubber: Scrubber) -> None:
        self.scrubber = scrubber
        self.entries: list[Entry] = []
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
        directive = _DIRECTIVE.search(rest)
        outcome: TestOutcome = "skipped" if directive else "failed" if negated else "passed"
        name = re.sub(r"\\([#\\])", r"\1", rest[: directive.start()] if directive else rest)
        printed = "\n".join(self.comments)
        reason = rest[directive.end() :].strip() if directive else ""
        entry = Entry(len(indent), name or number, outcome, printed=printed, reason=reason)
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
        if self.in_stack and not own_level:
            if not _STACK_TITLE.match(text):
                entry.details.add(f"  at {text.removeprefix('at ')}")
        elif text and not self.in_stack and not (own_level and _NOISE.match(text)):
            entry.details.add(line[self.margin :].removesuffix(" |-"))

    def reports(self) -> list[Report]:
        if not self.announced and (self.planned is None or not self.entries):
            return []
        finished = self.planned == self.top_level and not self.bailed
        cases = flatten(self.entries)
        if self.from_node:
            tests = (as_node_test(case, self.scrubber) for case in cases)
            return [Report("node", numbered(tests), finished)]
        # A description may change with the result, so it is written as a parameter, which may.
        tests = (
            replace(
                case,
                id=f"tap[{self.scrubber.clean(case.id)}]",
                message=_VALUE_BELOW.sub(r"\1 ", case.message),
            )
            for case in cases
        )
        return [Report("TAP", numbered(tests), finished)]
