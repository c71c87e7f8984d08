"""Reads the JSON report of Jest, which Vitest and our probe for Mocha write too."""

import json
from collections.abc import Iterator

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from selfmend.checks.reports.report import LOADING, Case, Report, numbered
from selfmend.checks.reports.scrubber import Scrubber, plain
from selfmend.core.check import TestOutcome

_OUTCOMES: dict[str, TestOutcome] = {"passed": "passed", "failed": "failed"}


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


def read_jest(runner: str, data: bytes, scrubber: Scrubber) -> Report:
    try:
        files = _Results.model_validate(json.loads(data)).test_results
    except (ValueError, RecursionError):
        return Report(runner, (), finished=False)
    files.sort(key=lambda file: file.name)
    return Report(runner, numbered(case for file in files for case in _cases(file, scrubber)))


def _cases(file: _File, scrubber: Scrubber) -> Iterator[Case]:
    path = scrubber.relative(file.name)
    for test in file.assertion_results:
        name = plain("::".join([path, *filter(None, test.ancestor_titles), test.title]))
        outcome = _OUTCOMES.get(test.status, "skipped")
        errors = test.failure_messages if outcome == "failed" else None
        yield Case(name, outcome, "\n".join(errors or ()))
    if file.status == "failed" and all(test.status != "failed" for test in file.assertion_results):
        # For a syntax error, Jest puts a page of general advice before the details.
        yield Case(path + LOADING, "failed", plain(file.message).split("Details:\n", 1)[-1])
