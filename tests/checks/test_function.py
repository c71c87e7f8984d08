import asyncio
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from selfmend.checks.function import Function
from selfmend.core.check import Verdict
from selfmend.core.errors import CheckError, UsageError
from tests.support.candidates import candidate


@pytest.mark.parametrize(
    ("result", "score", "passed"),
    [(True, 1, True), (False, 0, False), (0.8, 0.8, True), (Verdict(0.5, passed=True), 0.5, False)],
)
async def test_the_threshold_decides_the_pass(result, score, passed):
    verdict = await Function(lambda reply: result, threshold=0.8).evaluate(candidate())
    assert (verdict.score, verdict.passed) == (score, passed)


async def test_an_async_function_gets_the_solution_and_keeps_its_feedback():
    async def score(reply):
        return Verdict(0.5, f"saw {reply}", {"half": True})

    assert await Function(score).evaluate(candidate("it")) == Verdict(0.5, "saw it", {"half": 1})


async def test_the_baseline_fails_without_a_call():
    assert await Function(lambda reply: True).evaluate(candidate("")) == Verdict(0.0)


@pytest.mark.parametrize(
    "result",
    [None, "1", 7, -0.1, float("nan"), Verdict(2), Verdict(1, None), Verdict(1, "", {1: ""})],
)
async def test_anything_but_a_score_is_an_error_that_names_the_function(result):
    with pytest.raises(CheckError, match=r"test_function\.py:\d+"):
        await Function(lambda reply: result).evaluate(candidate())


@pytest.mark.parametrize("error", [ValueError, TimeoutError, SystemExit, StopIteration])
async def test_an_exception_names_its_cause_and_the_users_line(error):
    def score(reply):
        raise error("no good")

    line = score.__code__.co_firstlineno + 1
    with pytest.raises(CheckError, match=rf"{error.__name__} at .*:{line}: no good"):
        await Function(score).evaluate(candidate())


async def test_an_endless_function_fails_the_candidate_and_is_stopped():
    stopped = threading.Event()

    def score(reply):
        try:
            while True:
                len(reply)
        finally:
            stopped.set()

    verdict = await Function(score).evaluate(candidate(timeout=0.3))
    assert verdict == Verdict(0.0, "Scoring this did not finish in 0.3 seconds.")
    assert await asyncio.to_thread(stopped.wait, 60)


def test_a_blocked_function_does_not_hold_up_the_exit():
    program = """
import asyncio, time
from selfmend.checks.function import Function
from tests.support.candidates import candidate
print(asyncio.run(Function(lambda _: time.sleep(999)).evaluate(candidate(timeout=0.1))).passed)
"""
    root = Path(__file__).parents[2]
    assert (
        subprocess.check_output([sys.executable, "-c", program], cwd=root, timeout=60) == b"False\n"
    )


@pytest.mark.parametrize("arguments", [("score",), (len, 0), (len, 90), (len, "1")])
def test_wrong_arguments_are_refused_at_once(arguments):
    with pytest.raises(UsageError):
        Function(*arguments)
