"""Tries many patches in one pytest session: it collects once, and forks for each patch.

A child swaps the code of the patched functions, and runs tests until one fails. This only
screens. What ran at import ran unpatched, so no verdict comes from here.
"""

from __future__ import annotations
import __future__

import gc
import json
import mmap
import os
import resource
import signal
import sys
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

import pytest
from _pytest import runner

from .channel import FOLDER, SETTINGS, full_id, hidden, project_path

MAX_TRACED = 4
MAX_LINE = 100_000
MAX_BYTES = 2 * 2**30
# Seconds of CPU time, which do not depend on the machine's load.
TRACED_SECONDS = 1.0
LEAST_SECONDS = 0.15
PASSING_SECONDS = 3.0
WAITING_SECONDS = 20

_cpu_time, _times = time.process_time, os.times  # Bound now, because tests replace these.


class Trace(NamedTuple):
    """What a failing test did with no patch."""

    passed: bool
    seconds: float
    lines: dict[str, mmap.mmap]
    """For each file, a byte for each line, which is set if the line ran."""

    def reaches(self, patch: Any) -> bool:
        return any(self.lines[path][line % MAX_LINE] for path, line in patch["lines"])


class Screener:
    def __init__(self) -> None:
        self.order = json.loads((FOLDER / "screening.json").read_text(encoding="utf-8"))
        self.paths = {swap["path"] for patch in self.order["patches"] for swap in patch["swaps"]}
        self.functions: dict[tuple[str, int], list[FunctionType]] = {}
        self.outcome = ""
        self.running = memoryview(mmap.mmap(-1, 4)).cast("i")
        """The place of the test that the last child began last."""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        config.option.numprocesses, config.option.dist = 0, "no"  # Those of xdist.
        yield

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self.outcome != "failed" and (report.when == "call" or not report.passed):
            self.outcome = report.outcome

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        items = {full_id(item): item for item in session.items}
        failing, passing = (
            [items[test] for test in self.order[kind] if test in items]
            for kind in ("failing", "passing")
        )
        if failing:
            self._find_functions()
            gc.freeze()  # Or each child's first collection would copy every page.
            with hidden():
                self._screen(failing, passing)
        return True

    def _screen(self, failing: list[Any], passing: list[Any]) -> None:
        traces: list[Trace] = []
        for item in failing[:MAX_TRACED]:
            if sum(trace.seconds for trace in traces) < TRACED_SECONDS / 2:
                traces.append(self._trace(item))
        if any(trace.passed for trace in traces):
            return  # It fails only after other tests, so a pass here would mean nothing.
        ended = (trace.seconds for trace in traces if trace.seconds < 0.9 * TRACED_SECONDS)
        limit = LEAST_SECONDS + 3 * max(ended, default=0)
        deadline, wanted = _spent() + self.order["seconds"], self.order["wanted"]
        with (FOLDER / "screened").open("ab", buffering=0) as results:
            results.write(b"\n")
            for patch in self.order["patches"]:
                if _spent() > deadline or not wanted:
                    break
                if patch["lines"] and not all(trace.reaches(patch) for trace in traces):
                    continue
                survives = self._survives(patch["swaps"], failing, passing, limit)
                results.write(b"%d %d\n" % (patch["number"], survives))
                wanted -= survives

    def _trace(self, item: Any) -> Trace:
        seen = {path: mmap.mmap(-1, MAX_LINE) for path in self.paths}
        files = {
            function.__code__.co_filename: seen[path]
            for (path, _), functions in self.functions.items()
            for function in functions
        }

        def note(frame: FrameType, event: str, _: object) -> Any:
            if (lines := files.get(frame.f_code.co_filename)) is None:
                return None
            if event == "line":
                lines[frame.f_lineno % MAX_LINE] = 1
            return note

        def traced() -> bool:
            sys.settrace(note)
            return self._run(item, None, TRACED_SECONDS) == "passed"

        before = _spent()
        return Trace(_in_child(traced, item.session), _spent() - before, seen)

    def _survives(
        self, swaps: Sequence[Any], failing: list[Any], passing: list[Any], limit: float
    ) -> bool:
        def run_all() -> bool:
            for swap in swaps:
                self._swap(swap)
            tests, enough = [*failing, *passing], _cpu_time() + PASSING_SECONDS
            for at, (item, following) in enumerate(zip(tests, [*tests[1:], None])):  # noqa: B905
                self.running[0], must_pass = at, at < len(failing)
                outcome = self._run(item, following, limit if must_pass else PASSING_SECONDS)
                if outcome == "failed" or (must_pass and outcome != "passed"):
                    return False
                if _cpu_time() > enough:
                    break
            return True

        self.running[0] = 0
        if _in_child(run_all, failing[0].session):
            return True
        # A test that has stopped one patch is likely to stop the next.
        at = self.running[0]
        tests, at = (failing, at) if at < len(failing) else (passing, at - len(failing))
        tests.insert(0, tests.pop(at))
        return False

    def _run(self, item: Any, following: Any, seconds: float) -> str:
        """Either timer kills the child, even within a call to C."""
        for number in (signal.SIGPROF, signal.SIGALRM):
            signal.signal(number, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.alarm(WAITING_SECONDS)
        self.outcome = ""
        item.repr_failure = lambda *_, **__: ""  # It takes longer than most tests.
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        return self.outcome

    def _find_functions(self) -> None:
        paths: dict[str, str | None] = {}
        for one in gc.get_objects():
            if type(one) is FunctionType:
                code = one.__code__
                if code.co_filename not in paths:
                    paths[code.co_filename] = project_path(code.co_filename)
                if (path := paths[code.co_filename]) and path in self.paths:
                    self.functions.setdefault((path, code.co_firstlineno), []).append(one)

    def _swap(self, swap: Any) -> None:
        for function in self.functions[swap["path"], swap["line"]]:
            old = function.__code__
            flags = old.co_flags & __future__.annotations.compiler_flag
            code = compile(swap["code"], old.co_filename, "exec", flags, dont_inherit=True)
            if old.co_name == swap["name"]:
                function.__code__ = next(_named(code, old.co_name))


def _named(code: CodeType, name: str) -> Generator[CodeType, None, None]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from [inner] if inner.co_name == name else _named(inner, name)


def _in_child(work: Callable[[], bool], session: Any) -> bool:
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    succeeded = False
    try:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (min(SETTINGS["memory"], MAX_BYTES),) * 2)
        succeeded = work()
        runner.pytest_sessionfinish(session)  # Tears down the fixtures that are left.
    finally:
        os._exit(not succeeded)


def _spent() -> float:
    return sum(_times()[:4])
