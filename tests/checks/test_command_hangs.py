import asyncio

from selfmend.core.check import Location
from tests.support.checking import Trial

TESTS = """
    import pytest
    from work import work

    @pytest.mark.parametrize("n", range({}))
    def test_work(n):
        work(3)

    def test_after():
        pass
"""


def project(body, tests=1):
    return {"work.py": f"import time\ndef work(n):\n{body}\n", "test_work.py": TESTS.format(tests)}


async def test_a_loop_that_is_provably_endless_does_not_wait_for_the_timeout(tmp_path):
    body = "  for _ in range(2):\n    while abs(n) > 0: n = n % 5"
    verdict = await Trial(tmp_path, "pytest", timeout=100)(project(body, tests=5))
    assert verdict.tests["test_work.py::test_after"] == "passed"
    assert len(verdict.faults) == 5
    assert verdict.faults[0].trace[-1] == Location("work.py", 4)
    assert "repeats for ever" in verdict.feedback
    assert "from `work(3)`" in verdict.feedback


HANGS = {
    "counting": "  while True: n += 1",
    "waiting": "  time.sleep(3600)",
    "swallowing": "  try:\n    while True: n += 1\n  except BaseException: pass",
}


async def test_other_hangs_are_named_and_leave_time_for_the_rest(tmp_path):
    # Each waits out most of its timeout, so they wait together.
    runs = (Trial(tmp_path / name, "pytest", timeout=6)(project(HANGS[name], 2)) for name in HANGS)
    for name, verdict in zip(HANGS, await asyncio.gather(*runs), strict=True):
        assert verdict.tests["test_work.py::test_after"] == "passed", name
        assert verdict.faults[0].subject == "test_work.py::test_work[0]", name
        assert verdict.faults[0].message.startswith("Hangs"), name
        assert verdict.faults[0].trace[-1].path == "work.py", name


async def test_slow_loops_that_look_endless_are_left_to_finish(tmp_path):
    body = (
        "  end = time.process_time() + 0.8\n"
        "  while time.process_time() < end: pass\n"
        "  for _ in range(20_000_000): pass\n"
        "  while n < 10_000_000: n += 1\n"
    )
    assert (await Trial(tmp_path, "pytest")(project(body))).passed


async def test_a_test_that_cannot_be_interrupted_is_still_named(tmp_path):
    body = "  import signal; signal.signal(signal.SIGALRM, signal.SIG_IGN); time.sleep(3600)"
    verdict = await Trial(tmp_path, "pytest", timeout=5)(project(body))
    assert "timed out after 5 s" in verdict.feedback
    assert verdict.faults[0].subject == "test_work.py::test_work[0]"


async def test_runaway_memory_stops_a_test_with_the_same_words_each_time(tmp_path, monkeypatch):
    monkeypatch.setattr("selfmend.checks.reports.collector.RUNAWAY_BYTES", 50 * 2**20)
    trial = Trial(tmp_path, "pytest", timeout=20)
    verdict = await trial(project("  seen = []\n  while n:\n    n += 1\n    seen.append(n)"))
    assert "memory use kept growing.\n  at `while n:`" in verdict.feedback
    assert (await trial({})).feedback == verdict.feedback


async def test_a_hang_at_import_is_located(tmp_path):
    files = {**project(""), "work.py": "def spin():\n  while True: pass\nspin()"}
    verdict = await Trial(tmp_path, "pytest", timeout=100)(files)
    assert verdict.faults[0].trace[-1] == Location("work.py", 2)
