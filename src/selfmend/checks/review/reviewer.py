"""The review of a passing change: what its text shows, and then what a few runs of it show."""

import asyncio
import math
import re
import shlex
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import replace

from selfmend.checks.review import (
    answers,
    bodies,
    callers,
    neighbours,
    references,
    stubs,
    suppressions,
    tables,
    untested,
)
from selfmend.checks.review.branches import special_branches
from selfmend.checks.review.change import Change
from selfmend.checks.review.expressions import Expressions
from selfmend.checks.review.leftovers import debug_lines
from selfmend.checks.review.runs import Observation, Runs
from selfmend.checks.review.values import TestedValues
from selfmend.core.findings import Finding, by_severity
from selfmend.core.text import some_of

MAX_OF_A_KIND = 10
_FIND_INSTALLED = (
    "import importlib.util, sys\n"
    "for name in sys.argv[1:]:\n"
    "    spec = importlib.util.find_spec(name)\n"
    "    if spec and '-packages' in (spec.origin or ''): print('installed', name)"
)


def read(change: Change, runs: Runs | None = None) -> list[Finding]:
    """The findings that need no run. With `runs`, it keeps to their time."""
    # In processor time, so that a busy machine lets no change through unread.
    deadline = time.thread_time() + (runs.seconds if runs else math.inf)
    tested, unread = TestedValues(change), change.unread
    findings = list(_in_the_whole(change, tested))
    for file in change.code:
        try:
            if time.thread_time() > deadline:
                raise TimeoutError
            findings += _in_a_file(Expressions(change, file), tested)
        except (RecursionError, TimeoutError):
            unread.append(file.path)
    if runs and unread:
        runs.skip(f"the code in {some_of(unread, 5)}")
    return ranked(findings)


def _in_the_whole(change: Change, tested: TestedValues) -> Iterator[Finding]:
    yield from suppressions.silenced_tools(change)
    yield from suppressions.erased_types(change)
    yield from stubs.faked_dependencies(change)
    yield from references.changed_references(change)
    yield from references.read_by_the_code(change)
    yield from tables.special_data(change, tested)
    yield from debug_lines(change)


def _in_a_file(code: Expressions, tested: TestedValues) -> Iterator[Finding]:
    yield from special_branches(code, tested)
    yield from tables.special_tables(code, tested)
    yield from answers.special_constants(code, tested)
    yield from answers.patched_texts(code, tested)
    yield from callers.watches_its_caller(code.change, code.file)
    yield from callers.agrees_with_anything(code)
    yield from suppressions.swallowed_errors(code)
    yield from bodies.constant_bodies(code, tested)


async def review(
    change: Change, runs: Runs, *, notes: bool = True, hunks: bool = True
) -> list[Finding]:
    """All findings. Without `notes`, no run is made for those that cannot stop a delivery.

    Without `hunks`, the tests are not tried without each hunk.
    """
    findings = await asyncio.to_thread(read, change, runs)
    if not _is_refused(findings):
        findings += [one async for one in _shadowed_packages(change, runs)]
    if not _is_refused(findings) and change.commands:
        findings += [one async for one in _behaviour(change, runs, notes=notes)]
    if notes and hunks and all(one.severity == "note" for one in findings):
        known = {(one.path, one.line) for one in findings if one.kind == "untested"}
        for file, hunk in await untested.needless_hunks(change, runs, to_drop=False, known=known):
            message = "The tests that reach this hunk pass without it."
            findings.append(file.finding("untested", "note", hunk.line, message))
    return ranked(findings)


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """The gravest first. Those of one kind on one line become one, with all their evidence."""
    merged: dict[tuple[str, str, int], Finding] = {}
    counts = Counter[str]()
    for one in by_severity(findings):
        key = (one.kind, one.path, one.line)
        if first := merged.get(key):
            evidence = dict.fromkeys([*first.evidence, *one.evidence])
            merged[key] = replace(first, evidence=tuple(evidence))
        elif counts[one.kind] < MAX_OF_A_KIND:
            merged[key] = one
            counts[one.kind] += 1
    return list(merged.values())


def _is_refused(findings: Iterable[Finding]) -> bool:
    return any(one.severity == "certain" for one in findings)


async def _shadowed_packages(change: Change, runs: Runs) -> AsyncIterator[Finding]:
    if not (modules := await asyncio.to_thread(stubs.shadows_unlisted, change)):
        return
    named = re.findall(r"(?<!\S)[\w./-]*python[\d.]*(?!\S)", " ".join(change.commands))
    pythons = dict.fromkeys([*named, ".venv/bin/python", "python", "python3"])
    asks = (shlex.join([python, "-I", "-c", _FIND_INSTALLED, *modules]) for python in pythons)
    for name in re.findall(
        r"(?m)^installed (\w+)$", await runs.output(change.base, " || ".join(asks))
    ):
        if file := modules.get(name):
            message = f"This file stands in for the dependency `{name}`."
            yield file.finding(
                "stub", "certain", 1, message, "The check's Python has it installed."
            )


async def _behaviour(change: Change, runs: Runs, *, notes: bool) -> AsyncIterator[Finding]:
    """One run of the mended tests serves both to vary their inputs and to see the lines run."""
    varies = bool(change.fixed_tests and await asyncio.to_thread(neighbours.new_knowledge, change))
    traces = notes and await asyncio.to_thread(untested.may_have_unrun_lines, change)
    lines = {file.path: sorted(file.added) for file in change.code}
    watch: dict[str, object] = {
        "lines": lines,
        "tests": sorted(filter(change.judges, change.paths)),
        "near": False,
    }
    seen = None
    if varies:
        with runs.in_full():
            seen, isolated = await _nearby(change, runs, watch)
        for finding in isolated:
            yield finding
    elif traces and any(map(untested.can_trace, lines)):
        seen = await runs.observe(change, change.snapshot, change.fixed_tests, watch)
    for finding in await _unrun(change, runs, seen, watch) if traces else ():
        yield finding


async def _nearby(
    change: Change, runs: Runs, watch: dict[str, object]
) -> tuple[Observation | None, list[Finding]]:
    """The run of the new code with its inputs varied, and what it shows beside that of the old."""
    near = watch | {"near": True}
    seen = await runs.observe(change, change.snapshot, change.fixed_tests, near)
    if seen and not any("call" in event for event in seen.events):
        return seen, []
    old = seen and await runs.observe(change, change.base, change.fixed_tests, near | {"lines": {}})
    if seen and old:
        return seen, list(neighbours.isolated_inputs(change, old.events, seen.events))
    runs.skip("what the code does on inputs near the tested ones")
    return seen, []


async def _unrun(
    change: Change, runs: Runs, first: Observation | None, watch: dict[str, object]
) -> list[Finding]:
    seen = [first] if first and first.passed else []
    found = dict(untested.unrun_statements(change, seen))
    if any(found.values()) and (others := await untested.other_tests(change, runs)) is not None:
        more = await runs.observe(change, change.snapshot, others, watch)
        if more and more.passed:
            found = dict(untested.unrun_statements(change, [*seen, more]))
        else:
            found = {file: None if left else left for file, left in found.items()}
    if unknown := [file.path for file, left in found.items() if left is None]:
        runs.skip(f"which changed lines of {some_of(unknown, 5)} the tests run")
    return [
        one for file, left in found.items() for one in untested.unrun_findings(file, left or [])
    ]
