import shlex
import subprocess
import sys

import pytest

from benchmarks.bugs import Bug, planted_bugs, sound_project
from benchmarks.humaneval import Row, as_pytest
from benchmarks.repair import Contest
from selfmend.core.evidence import wilson
from tests.support.projects import PYTEST

PROGRAM = "def double(x):\n    return x + 2\n"
ASSERTS = """
def check(candidate):
    assert True
    assert candidate(2) == 4
    assert candidate(3) == 6
"""


def test_asserts_become_tests_unless_they_share_state():
    separate = as_pytest(Row(PROGRAM, ASSERTS + "check(double)", "double"))
    assert separate.startswith("from solution import double\n")
    assert separate.endswith("def test_2():\n    assert double(3) == 6\n")
    shared = Row(PROGRAM, ASSERTS + "    x = 1\n    assert candidate(x) == 2\n", "double")
    assert as_pytest(shared).count("def test_") == 1


def test_the_interval_is_wilsons():
    assert wilson(8, 10) == pytest.approx((0.490, 0.943), abs=0.001)


def test_each_planted_bug_fails_a_project_that_passes_without_it(tmp_path):
    def passes(bug):
        bug.write(tmp_path / bug.id)
        return not subprocess.run(PYTEST, shell=True, cwd=tmp_path / bug.id).returncode

    bugs = planted_bugs()

    assert [passes(bug) for bug in bugs] == [False] * 10
    assert all(passes(sound_project(name)) for name in {bug.id.split("-")[0] for bug in bugs})


def test_arms_are_reported_and_a_second_run_repeats_nothing(tmp_path):
    calls, script = tmp_path / "calls", tmp_path / "agent.py"
    script.write_text(
        "import sys\n"
        f"open({str(calls)!r}, 'a').write('.')\n"
        "if 'Earlier attempts' in sys.stdin.read():\n"
        "    print('```python\\ndef double(x):\\n    return 2 * x\\n```')\n"
    )
    contest = Contest(f"cmd:{shlex.join([sys.executable, str(script)])}", 0, tmp_path / "done")
    files = {"solution.py": PROGRAM, "test_it.py": as_pytest(Row(PROGRAM, ASSERTS, "double"))}
    for _ in range(2):
        table = contest.run([Bug("a", files)], {"resampling": 3, "refinement": 3})
        assert "| one attempt | 1 | 0 of 1 | 0% to 79% | 1 |" in table
        assert "| resampling | 3 | 0 of 1 | 0% to 79% | 3 |" in table
        assert "| refinement | 3 | 1 of 1 | 21% to 100% | 2 |" in table
        assert calls.read_text() == "." * 5


def test_the_learning_arm_starts_with_what_the_first_half_has_verified(tmp_path):
    script = tmp_path / "agent.py"
    script.write_text(
        "import sys\n"
        "prompt = sys.stdin.read()\n"
        "if 'the first' in prompt or '+    return 2 * x' in prompt:\n"
        "    print('```python\\ndef double(x):\\n    return 2 * x\\n```')\n"
    )
    tests = {
        "test_it.py": "from solution import double\n\ndef test():\n    assert double(1) == 2\n"
    }
    broken = "def double(x):\n    return x.twice\n"
    bugs = [Bug(n, {"solution.py": f"# the {n}\n{broken}", **tests}) for n in ("first", "second")]
    contest = Contest(f"cmd:{shlex.join([sys.executable, str(script)])}", 0, tmp_path / "done")

    table = contest.run(bugs, {"interventions": 8, "learning": 8})

    assert "| second half, empty ledger | 8 | 0 of 1 |" in table
    assert "| second half, warm ledger | 8 | 1 of 1 |" in table


@pytest.mark.parametrize(
    ("factor", "row"), [(2, "1 of 1 | 21% to 100% | 1 | 0 |"), (3, "0 of 1 | 0% to 79% | 3 | 2 |")]
)
def test_gepa_stops_at_a_pass_or_at_the_same_limit_of_calls(tmp_path, factor, row):
    pytest.importorskip("gepa", reason="it comes with the bench group")
    (tmp_path / "reply").write_text(f"```python\ndef double(x):\n    return {factor} * x\n```")
    files = {"solution.py": PROGRAM, "test_it.py": as_pytest(Row(PROGRAM, ASSERTS, "double"))}

    table = Contest(f"cmd:cat {tmp_path}/reply", 0, tmp_path / "done").run(
        [Bug("a", files)], {"gepa": 3}
    )

    assert f"| gepa | 3 | {row}" in table
