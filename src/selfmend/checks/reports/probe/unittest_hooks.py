"""Reports each test that unittest's text runner runs, which is also what Django's runner uses."""

from __future__ import annotations

import functools
import sys
import unittest
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from .channel import EXPECTED_TO_FAIL, KEEP_GOING, ONLY, Channel, hidden
from .explain import explain, trace
from .reach import CallTracer
from .tampering import PatchDetector
from .watchdog import Watchdog

OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def install() -> None:
    runner: Any = unittest.TextTestRunner
    run = runner.run

    @functools.wraps(run)
    def recorded_run(self: Any, suite: Any) -> Any:
        if Channel.busy:
            return run(self, suite)
        if ONLY:
            _select(suite)
        recorder, make_result = UnittestRecorder(), self._makeResult
        self._makeResult = lambda: recorder.attach(make_result())
        recorder.channel.send("start", runner="unittest")
        recorder.channel.send("collected", ids=list(_test_ids(suite)))
        self.failfast = self.failfast and not KEEP_GOING
        try:
            with hidden():
                result = run(self, suite)
            if KEEP_GOING:
                result.failures, result.errors, result.unexpectedSuccesses = [], [], []
            for name, origin in patches.replaced():
                recorder.channel.send("patched", id=name, message=origin)
            recorder.channel.send("end")
            return result
        finally:
            del self._makeResult
            recorder.watching.close()
            recorder.channel.close()

    runner.run = recorded_run
    patches = PatchDetector(
        [unittest.TestCase, unittest.TestResult, unittest.TextTestResult, runner]
    )


class UnittestRecorder:
    def __init__(self) -> None:
        self.channel = Channel()
        self.watchdog, self.reach = Watchdog(), CallTracer(self.channel)
        self.watching = ExitStack()

    def attach(self, result: Any) -> Any:
        for name in (*OUTCOMES, "startTest", "stopTest"):
            setattr(result, name, functools.partial(self._relay, name, getattr(result, name)))
        return result

    def _relay(self, name: str, method: Any, test: Any, *details: Any) -> Any:
        if name == "stopTest":
            self.watching.close()
        elif name == "startTest":
            if not _load_scope(test):
                self.channel.send("begin", id=_test_id(test))
            self.watching.enter_context(self.watchdog.guard())
            self.watching.enter_context(self.reach.watch())
        elif type(test).__name__ != "_SubTest" and (name != "addSubTest" or details[1]):
            self._record(name, test, details)
        return method(test, *details)

    def _record(self, name: str, test: Any, details: tuple[Any, ...]) -> None:
        fields: dict[str, Any] = {"outcome": OUTCOMES[name]}
        raised = details[-1] if details and isinstance(details[-1], tuple) else sys.exc_info()
        error = self.watchdog.hang or raised[1]
        self.watchdog.hang = None
        if name == "addUnexpectedSuccess":
            fields["message"] = "It passed, but is marked as an expected failure."
        elif error and name == "addSkip":
            fields["trace"] = trace(error)
        elif error and name != "addExpectedFailure":
            fields = {"outcome": "failed", **explain(error)}
        if fields["outcome"] == "skipped":
            fields["reason"] = str(details[0])[:2000] if name == "addSkip" else EXPECTED_TO_FAIL
        if name == "addSubTest":
            label = details[0].id()[len(test.id()) :].strip()
            fields["message"] = f"Subtest {label}: {fields['message']}"
        self.reach.report(_test_id(test), fields["outcome"])
        scope = _load_scope(test)
        self.channel.send("loading" if scope else "result", id=scope or _test_id(test), **fields)


def _select(suite: Any) -> bool:
    """Take the tests that were not asked for out of a suite. False for such a test itself."""
    if isinstance(suite, unittest.BaseTestSuite):
        suite._tests = list(filter(_select, suite._tests))
        return True
    return not isinstance(suite, unittest.TestCase) or _test_id(suite) in ONLY


def _test_ids(suite: Any) -> Iterator[str]:
    if isinstance(suite, unittest.BaseTestSuite):
        for test in suite:
            yield from _test_ids(test)
    elif isinstance(suite, unittest.TestCase) and not _load_scope(suite):
        yield _test_id(suite)


def _test_id(test: Any) -> str:
    return str(test.id())


def _load_scope(test: Any) -> str | None:
    """The module or class that a stand-in test speaks for, when that could not be set up."""
    if type(test).__module__ == "unittest.loader":
        return str(test._testMethodName)
    if type(test).__name__ == "_ErrorHolder":
        return str(test.id()).partition("(")[2].rstrip(")")
    return None
