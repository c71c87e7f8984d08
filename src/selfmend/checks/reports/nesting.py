"""Builds ids for output that lists a group's tests before the group itself."""

import re
from dataclasses import dataclass, field, replace

from selfmend.checks.reports.files import read_bounded
from selfmend.checks.reports.report import LOADING, Case, Excerpt
from selfmend.checks.reports.scrubber import Scrubber
from selfmend.core.check import TestOutcome

_SCRIPT = re.compile(r"\.[cm]?[jt]s$")
_DECLARES_TESTS = re.compile(rb"(?<![\w.])(?:test|it|describe|suite)(?:\.\w{1,9})?\(")
MAX_DEPTH = 50


@dataclass
class Entry:
    depth: int
    name: str
    outcome: TestOutcome
    details: Excerpt = field(default_factory=Excerpt)
    has_block: bool = False
    printed: str = ""
    """What came just before it, which is where a file that crashed has its error."""
    reason: str = ""


def flatten(entries: list[Entry]) -> list[Case]:
    """The tests within groups. A group counts as a test only where it failed by itself."""
    open_groups: list[tuple[int, list[Case]]] = []
    for entry in entries:
        depth = min(entry.depth, MAX_DEPTH)
        inner: list[Case] = []
        start = len(open_groups)
        while start and open_groups[start - 1][0] > depth:
            start -= 1
        for _, members in open_groups[start:]:
            inner += [replace(case, id=f"{entry.name}::{case.id}") for case in members]
        del open_groups[start:]
        explained = any(case.outcome == "failed" for case in inner)
        if not inner or (entry.outcome == "failed" and not explained):
            inner.append(Case(entry.name, entry.outcome, _message(entry), reason=entry.reason))
        open_groups.append((depth, inner))
    return [case for _, members in open_groups for case in members]


def _message(entry: Entry) -> str:
    if entry.outcome != "failed":
        return ""
    return (_SCRIPT.search(entry.name) and entry.printed) or str(entry.details)


def as_node_test(case: Case, scrubber: Scrubber) -> Case:
    """Node reports a file as a test when it crashed, and as a passed one when it ran none."""
    name = scrubber.relative(case.id)
    path = scrubber.find(name) if _SCRIPT.search(name) else None
    source = read_bounded(scrubber.folder / path) if path else b""
    if b"node:test" in source and _DECLARES_TESTS.search(source):
        message = case.message if case.outcome == "failed" else "It ran none of its tests."
        return Case("node" + LOADING, "failed", f"{path}: {message}")
    return replace(case, id=f"node::{path or name}")
