"""On a slow suite the failing tests run first, and what that leaves unknown misleads nobody."""

import pytest

from selfmend import Command, Task, refine
from tests.support.files import write_files
from tests.support.projects import Replies

PARTIAL = "that had been failing ran"
TESTS = """
import unittest
import calc

class T(unittest.TestCase):
    def test_a_prepares(self): calc.STATE["unit"] = 1
    def test_b(self): self.assertEqual(calc.OTHER, 1)
    def test_c(self): self.assertEqual(calc.OTHER, 1)
    def test_one(self): self.assertEqual(calc.double(1), 2)
    def test_two(self): self.assertEqual(calc.double(2), 4)
"""


@pytest.fixture(autouse=True)
def every_suite_is_slow(monkeypatch):
    monkeypatch.setattr("selfmend.refinement.failing_first.SLOW_SECONDS", 1e-9)
    monkeypatch.setattr("selfmend.refinement.failing_first.MAX_SHARE", 1000)


def calc(body, other=1):
    return f"STATE = {{}}\nOTHER = {other}\n\ndef double(n):\n    return {body}\n"


def fix(folder, first, *edits, checks=(), **settings):
    project = write_files(folder / "project", {"calc.py": first, "test_calc.py": TESTS})
    agent = Replies(*(f"calc.py\n```python\n{edit}```" for edit in edits))
    check = [Command("python -B -m unittest"), *map(Command, checks)]
    return refine(Task("", check, dir=project), agent, interventions=False, plateau=9, **settings)


def test_failed_attempts_run_only_the_failing_tests_and_score_as_in_the_suite(tmp_path):
    result = fix(tmp_path, calc("0"), calc("-1"), calc("2"), calc("2 * n"))
    assert result.status == "success"
    assert [one.score for one in result.history] == [0.6, 0.8, 1.0]
    assert [PARTIAL in one.feedback for one in result.history] == [True, True, False]
    assert not any(one.broke for one in result.history)


def test_a_quick_suite_runs_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("selfmend.refinement.failing_first.SLOW_SECONDS", 1000)
    result = fix(tmp_path, calc("0"), calc("0 * n"), max_attempts=1)
    assert PARTIAL not in result.history[0].feedback


def test_in_a_list_of_checks_the_others_keep_their_share_of_the_score(tmp_path):
    result = fix(tmp_path, calc("0"), calc("0 * n"), checks=["true"], max_attempts=1)
    assert PARTIAL in result.history[0].feedback
    assert result.history[0].score == 0.8


def test_a_partial_gain_that_broke_other_tests_does_not_stay_the_base(tmp_path):
    edits = calc("2", other=0), calc("2 * n", other=0), calc("2 * n")
    first, second, third = fix(tmp_path, calc("0"), *edits).history
    assert (first.score, len(first.broke)) == (0.4, 2)
    assert (second.score, third.passed) == (0.6, True)


def test_a_run_that_ends_short_reports_what_its_best_attempt_broke(tmp_path):
    result = fix(tmp_path, calc("0"), calc("2", other=0), max_attempts=1)
    assert result.score == 0.4
    assert list(result.history[0].broke) == ["test_calc.T.test_b", "test_calc.T.test_c"]


def test_a_fix_that_failed_alone_is_found_among_wrong_attempts(tmp_path):
    edits = calc("0 * n"), calc("2 * n * STATE['unit']"), calc("n - n")
    result = fix(tmp_path, calc("0"), *edits, max_attempts=3)
    assert [one.passed for one in result.history] == [False, True, False]
    assert result.status == "success"


@pytest.mark.parametrize(
    ("bug", "attempts"),
    [("3 * n * STATE['unit']", 1), ("0", 1), ("0", 2)],
    ids=["seen on the starting files", "seen at the end", "seen when the agent insists"],
)
def test_a_test_that_fails_only_alone_does_not_block_the_fix(tmp_path, bug, attempts):
    result = fix(tmp_path, calc(bug), calc("2 * n * STATE['unit']"), max_attempts=attempts)
    assert result.status == "success"
    assert "2 * n" in (tmp_path / "project/calc.py").read_text()
