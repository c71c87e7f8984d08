"""Reports each test of a pytest session. It works with pytest 6 and later, and with xdist."""

from __future__ import annotations

import os
import re
import sys
import unittest
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest
from _pytest import python, reports, runner

from .channel import EXPECTED_TO_FAIL, FOLDER, KEEP_GOING, ONLY, Channel, full_id, hidden, root_of
from .explain import explain, show, trace
from .reach import CallTracer
from .tampering import PatchDetector, code_of, origin_of
from .watchdog import Watchdog

if TYPE_CHECKING:
    from collections.abc import Generator, Iterator

    Wrapper = Generator[None, Any, None]

RUNS_NO_TESTS = ("version", "help", "collectonly", "markers", "showfixtures", "setuponly")
SKIPS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)
SELF_EXPLAINING = ("FixtureLookupError", "UnexpectedException")
DECIDING_HOOKS = ("pytest_pyfunc_call", "pytest_runtest_call", "pytest_runtest_makereport")
DECIDERS = (
    *(pytest, python, runner, runner.CallInfo, python.Function),
    *(reports.BaseReport, reports.TestReport, unittest.TestCase),
)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Wrapper:
    """The last moment before any of the project's code runs."""
    options = early_config.known_args_namespace
    if Channel.busy or any(getattr(options, name, False) for name in RUNS_NO_TESTS):
        yield
        return
    channel = Channel()
    early_config.add_cleanup(channel.close)
    if (FOLDER / "screening.json").exists():
        from .screening import Screener

        early_config.pluginmanager.register(Screener())
        with hidden():
            yield
        return
    early_config.pluginmanager.register(PytestWatcher(channel, early_config))
    if ONLY:
        early_config.pluginmanager.register(PytestSelector())
    if KEEP_GOING:
        early_config.pluginmanager.register(KeepGoing())
    if not _is_worker():
        channel.send("start", runner="pytest", root=root_of(early_config))
        early_config.pluginmanager.register(PytestRecorder(channel))
    with hidden():
        outcome = yield
    if outcome.excinfo:
        error = outcome.excinfo[1]
        channel.send("loading", outcome="failed", **explain(error.__cause__ or error))
        channel.send("end")


def _declares_no_tests(collector: Any) -> bool:
    path = Path(getattr(collector, "path", None) or collector.fspath)
    return path.is_file() and "::" not in collector.nodeid and b"def test" not in path.read_bytes()


def _is_worker() -> bool:
    return "PYTEST_XDIST_WORKER" in os.environ and "execnet" in sys.modules and sys.argv[0] == "-c"


class PytestSelector:
    """Leaves out the tests that were not asked for. Under xdist, each worker does the same."""

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if full_id(item) in ONLY]

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK  # A later command of the check may have them.


class PytestWatcher:
    """Works where the tests run, and adds what it sees to their reports."""

    def __init__(self, channel: Channel, config: Any) -> None:
        self.channel, self.config = channel, config
        self.watchdog, self.reach = Watchdog(), CallTracer(channel)
        self.patches = PatchDetector(DECIDERS)
        self.comparison: tuple[str, str, str] | None = None
        self.seen_hooks: set[Any] = set()

    @contextmanager
    def _watching(self) -> Iterator[None]:
        self.comparison = None
        with hidden(), self.watchdog.guard():
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self) -> Wrapper:
        with self._watching():
            yield

    pytest_runtest_teardown = pytest_runtest_setup

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Wrapper:
        with self._watching(), self.reach.watch():
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        with self._watching():
            outcome = yield
        report = outcome.get_result()
        call = getattr(report, "call", None)
        if call and call.excinfo:
            error = call.excinfo.value
            if type(error).__name__ == "CollectError":
                error = error.__cause__ or error.__context__ or error
            report.selfmend = explain(error, self.comparison)
        elif not report.result and _declares_no_tests(collector):
            self.channel.send("empty", id=report.nodeid, root=root_of(self.config))

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self.comparison = (show(left), op, show(right))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Wrapper:
        raised = call.excinfo
        report = (yield).get_result()
        raised = raised or call.excinfo
        if self.watchdog.hang:
            report.outcome, report.longrepr = "failed", report.longrepr or str(self.watchdog.hang)
            report.selfmend = explain(self.watchdog.hang)
        elif raised and report.failed and not _explains_itself(raised.value):
            report.selfmend = explain(raised.value, self.comparison)
        elif raised and raised.errisinstance(SKIPS):
            error = raised.value
            origin = error.__context__ if isinstance(error.__context__, SKIPS) else error
            report.selfmend = {"trace": trace(origin)}
        self.reach.report(report.nodeid, report.outcome)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Wrapper:
        yield
        # Once for each file: a patch that is made at import or by a test is still there.
        if nextitem is None or nextitem.location[0] != item.location[0]:
            self.pytest_sessionfinish()

    def pytest_sessionfinish(self) -> None:
        for name, origin in (*self.patches.replaced(), *self._new_hooks()):
            self.channel.send("patched", id=name, message=origin)

    def _new_hooks(self) -> Iterator[tuple[str, str]]:
        for name in DECIDING_HOOKS:
            for hook in getattr(self.config.hook, name).get_hookimpls():
                code = code_of(hook.function)
                origin = code not in self.seen_hooks and origin_of(code)
                self.seen_hooks.add(code)
                if origin:
                    yield name, origin


def _explains_itself(error: BaseException) -> bool:
    """Whether pytest's text for this error says more than its traceback does."""
    name = type(error).__name__
    return "DocTest" in name or "Doctest" in name or name in SELF_EXPLAINING


class KeepGoing:
    """Keeps failed tests out of the session's count. What else adds to it, as coverage, stays."""

    session: Any = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        config.option.maxfail = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: Any) -> None:
        self.session = session

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_logreport(self) -> Wrapper:
        counted = self.session.testsfailed
        yield
        self.session.testsfailed = counted

    pytest_collectreport = pytest_runtest_logreport


class PytestRecorder:
    """Works where the reports arrive, which under xdist is another process."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.channel.send("loading", id=report.nodeid, **_result(report))

    def pytest_collection_finish(self, session: Any) -> None:
        self.channel.send("collected", ids=[item.nodeid for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self.channel.send("collected", ids=list(ids))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.channel.send("begin", id=nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        subtest = hasattr(report, "context")
        ran = report.passed and report.when == "call"
        if report.failed or (not subtest and (report.skipped or ran)):
            self.channel.send("result", id=report.nodeid, **_result(report))

    def pytest_sessionfinish(self) -> None:
        self.channel.send("end")


def _result(report: Any) -> dict[str, Any]:
    details = getattr(report, "selfmend", None)
    if details is None:
        details = {"message": report.longreprtext[-2000:]} if report.failed else {}
    if hasattr(report, "context"):
        label = report.head_line.partition(" ")[2]
        details = {**details, "message": f"Subtest {label}: {details.get('message', '')}"}
    if report.skipped:
        details = {**details, "reason": _reason(report)}
    return {"outcome": report.outcome, **details}


def _reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return EXPECTED_TO_FAIL
    said = report.longrepr[-1] if isinstance(report.longrepr, (tuple, list)) else ""
    return re.sub(r"^Skipped(: |$)", "", str(said))[:2000]
