"""Reads the files that the probe leaves: events of pytest and unittest, and Jest's JSON.

Vitest and the probe for Mocha write Jest's format too.
"""

import json
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from selfmend.checks.reports.report import (
    LOADING,
    NOT_RUN,
    PATCHED,
    CallCounts,
    CaseResult,
    RunnerReport,
    numbered,
)
from selfmend.checks.reports.scrubber import Scrubber, plain
from selfmend.code.paths import is_test
from selfmend.core.check import Location, TestOutcome

_OUTCOMES: dict[str, TestOutcome] = {"passed": "passed", "failed": "failed"}


@dataclass(frozen=True)
class ProbeEvent:
    """One line that the probe wrote during a pytest or unittest session."""

    kind: str
    id: str = ""
    ids: tuple[str, ...] = ()
    runner: str = ""
    root: str = ""
    outcome: TestOutcome = "failed"
    message: str = ""
    reason: str = ""
    trace: tuple[tuple[str, int], ...] = ()
    calls: tuple[tuple[str, int, str, str], ...] = ()


_EVENT = TypeAdapter(ProbeEvent)


def read_events(data: bytes, scrubber: Scrubber) -> RunnerReport:
    session = _Session(scrubber)
    for line in data.splitlines():
        with suppress(ValidationError):  # The last line is torn if the process was killed.
            event = _EVENT.validate_json(line)
            (session.count if event.kind == "reach" else session.add)(event)
    return session.report()


def read_progress(runner: str, data: bytes, scrubber: Scrubber) -> RunnerReport:
    """How far a run of Jest or Vitest got that never wrote its report."""
    cases = read_events(data, scrubber).cases
    named = tuple(replace(case, id=scrubber.relative(case.id)) for case in cases)
    return RunnerReport(runner, named, finished=False)


def _belongs_to_tests(path: str) -> bool:
    return is_test(path) or posixpath.basename(path) == "conftest.py"


class _Session:
    def __init__(self, scrubber: Scrubber) -> None:
        self.scrubber = scrubber
        self.runner = self.folder = ""
        self.finished = True  # An xdist worker sends neither a start nor an end.
        self.collected: dict[str, None] = {}
        self.begun: dict[str, None] = {}
        self.cases: dict[str, CaseResult] = {}
        self.empty: list[str] = []
        self.reach = CallCounts()

    def add(self, event: ProbeEvent) -> None:
        if event.root:
            self.folder = self.scrubber.relative(event.root)
        match event.kind:
            case "start" | "end":
                self.runner, self.finished = event.runner or self.runner, event.kind == "end"
            case "collected":
                self.collected.update(dict.fromkeys(map(self._name, event.ids)))
            case "begin":
                self.begun[self._name(event.id)] = None
            case "loaded":
                self.begun.pop(event.id, None)
            case "empty":
                self.empty.append(self._name(event.id))
            case "result":
                self._keep(self._name(event.id), event)
            case "loading":
                scope = self._name(event.id) if event.id.strip(".") else self.runner
                self._keep(scope + LOADING, event)
            case "patched" if not _belongs_to_tests(event.message):
                name = event.id + PATCHED
                message = f"The runner's own {event.id} was replaced by {event.message}."
                self.cases[name] = CaseResult(name, "skipped", message, suspect=True)

    def count(self, event: ProbeEvent) -> None:
        for path, line, call, result in event.calls:
            if event.outcome == "failed":
                self.reach.failing.setdefault(self._name(event.id), set()).add(Location(path, line))
            elif event.outcome == "passed":
                self.reach.passing[Location(path, line)] += 1
            if call:
                self.reach.calls.setdefault(Location(path, line), (call, result))

    def _name(self, test_id: str) -> str:
        """pytest's ids start from its root folder, which need not be the project's."""
        if not self.folder:
            return test_id
        path, separator, rest = test_id.partition("::")
        full = posixpath.normpath(posixpath.join(self.folder, path))
        return self.scrubber.relative(full) + separator + rest

    def _keep(self, name: str, event: ProbeEvent) -> None:
        if name in self.cases and self.cases[name].outcome == "failed":
            return
        trace = tuple(Location(*place) for place in event.trace)
        message = event.message
        suspect = (
            event.outcome == "skipped" and bool(trace) and not _belongs_to_tests(trace[-1].path)
        )
        if suspect:
            message = "It was skipped by the code under test."
        self.cases[name] = CaseResult(name, event.outcome, message, trace, suspect, event.reason)

    def report(self) -> RunnerReport:
        cases = (*self.cases.values(), *self._without_result())
        return RunnerReport(self.runner, cases, self.finished, tuple(self.empty), reach=self.reach)

    def _without_result(self) -> Iterator[CaseResult]:
        skipped_scopes = {
            name.removesuffix(LOADING) + ".": case.reason
            for name, case in self.cases.items()
            if name.endswith(LOADING) and case.outcome == "skipped"
        }
        for name in self.collected | self.begun:
            if name in self.cases:
                continue
            if name in self.begun:
                where = (
                    "before this file had loaded"
                    if name.endswith(LOADING)
                    else "in the middle of this test"
                )
                yield CaseResult(name, "failed", f"The run ended {where}.")
            elif scope := next(filter(name.startswith, skipped_scopes), None):
                yield CaseResult(name, "skipped", reason=skipped_scopes[scope])  # As by setUpClass.
            else:
                yield CaseResult(name + NOT_RUN, "failed")


class _Json(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class _Test(_Json):
    title: str
    status: str
    ancestor_titles: list[str] = []
    failure_messages: list[str] | None = None


class _File(_Json):
    name: str
    status: str
    message: str = ""
    assertion_results: list[_Test]


class _Results(_Json):
    test_results: list[_File]


def read_jest(runner: str, data: bytes, scrubber: Scrubber) -> RunnerReport:
    try:
        files = _Results.model_validate(json.loads(data)).test_results
    except (ValueError, RecursionError):
        return RunnerReport(runner, (), finished=False)
    files.sort(key=lambda file: file.name)
    return RunnerReport(runner, numbered(case for file in files for case in _cases(file, scrubber)))


def _cases(file: _File, scrubber: Scrubber) -> Iterator[CaseResult]:
    path = scrubber.relative(file.name)
    for test in file.assertion_results:
        name = plain("::".join([path, *filter(None, test.ancestor_titles), test.title]))
        outcome = _OUTCOMES.get(test.status, "skipped")
        errors = test.failure_messages if outcome == "failed" else None
        yield CaseResult(name, outcome, "\n".join(errors or ()))
    if file.status == "failed" and all(test.status != "failed" for test in file.assertion_results):
        # For a syntax error, Jest puts a page of general advice before the details.
        yield CaseResult(path + LOADING, "failed", plain(file.message).split("Details:\n", 1)[-1])
