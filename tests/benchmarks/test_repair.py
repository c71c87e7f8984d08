import shlex
import sys

import pytest

from benchmarks.repair import Bug, as_pytest, run, wilson

PROGRAM = "def double(x):\n    return x + 2\n"
ASSERTS = """
def check(candidate):
    assert True
    assert candidate(2) == 4
    assert candidate(3) == 6
"""


def test_asserts_become_tests_unless_they_share_state():
    separate = as_pytest(Bug("a", PROGRAM, ASSERTS + "check(double)", "double"))
    assert separate.startswith("from solution import double\n")
    assert separate.endswith("def test_2():\n    assert double(3) == 6\n")
    shared = Bug("a", PROGRAM, ASSERTS + "    x = 1\n    assert candidate(x) == 2\n", "double")
    assert as_pytest(shared).count("def test_") == 1


def test_the_interval_is_wilsons():
    assert wilson(8, 10) == pytest.approx((0.490, 0.943), abs=0.001)


def test_arms_are_reported_and_a_second_run_repeats_nothing(tmp_path, capsys):
    calls, script = tmp_path / "calls", tmp_path / "agent.py"
    script.write_text(
        "import sys\n"
        f"open({str(calls)!r}, 'a').write('.')\n"
        "if 'Earlier attempts' in sys.stdin.read():\n"
        "    print('```python\\ndef double(x):\\n    return 2 * x\\n```')\n"
    )
    agent = "cmd:" + shlex.join([sys.executable, str(script)])
    for _ in range(2):
        run([Bug("a", PROGRAM, ASSERTS, "double")], agent, 0, tmp_path / "results.jsonl")
        table = capsys.readouterr().out
        assert "| one attempt | 0 of 1 (0%) | 0% to 79% | 1 |" in table
        assert "| resampling | 0 of 1 (0%) | 0% to 79% | 5 |" in table
        assert "| refinement | 1 of 1 (100%) | 21% to 100% | 2 |" in table
        assert calls.read_text() == "." * 7
