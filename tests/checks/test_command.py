import pytest

from selfmend.checks.command import Command
from selfmend.core.check import Check, Location, Verdict
from selfmend.core.errors import CheckError, UsageError
from selfmend.strategies.gists import gists
from tests.support.checking import Trial
from tests.support.tools import require


@pytest.mark.parametrize("text", ["", "  \n", None, ["pytest"], "a\0b"])
def test_a_command_must_be_shell_text(text):
    with pytest.raises(UsageError, match="shell command"):
        Command(text)


def test_a_command_is_a_value():
    assert isinstance(Command("x"), Check)
    assert Command("x") == Command("x") != Command("y")
    assert repr(Command("x")) == "Command(cmd='x')"


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("absent-program --flag", "--setup 'uv sync'"),
        ("absent-program | cat", "--setup"),
        ("./script.sh", "chmod"),
        ("echo 'unclosed", "quoting"),
        ("cd nowhere && true", "project's folder"),
        ("python -S -m pytest", "--setup"),
        ("pytest --no-such-flag", "plugin"),
        ("pytest nowhere.py", "Point the check"),
        ("pytest", "--tests-first"),
        ("python -m unittest", "--tests-first"),
        ("make test", "--tests-first"),
        ("make absent", "target"),
        ("make tool", "--setup"),
        ("npm run absent", "npm run"),
        ("npm tset", "spelling"),
        ("node_modules/.bin/mocha", "--setup 'npm ci'"),
    ],
)
async def test_a_check_that_cannot_judge_is_refused_with_advice(tmp_path, command, advice):
    if command.startswith("npm"):
        require("npm")
    makefile = "tool:\n\tabsent-program\ntest:\n\tpytest\n"
    files = {"script.sh": "true", "Makefile": makefile, "package.json": "{}"}
    with pytest.raises(CheckError) as raised:
        await Trial(tmp_path, command)(files)
    assert advice in raised.value.suggestion


async def test_a_flag_that_the_project_lacks_is_an_ordinary_failure(tmp_path):
    files = {"cli.py": "import argparse\nargparse.ArgumentParser().parse_args()"}
    verdict = await Trial(tmp_path, "python cli.py --csv")(files)
    assert "unrecognized arguments: --csv" in verdict.feedback


async def test_a_command_that_the_project_lacks_is_an_ordinary_failure(tmp_path):
    verdict = await Trial(tmp_path, "sh cli.sh")({"cli.sh": "echo 'Unknown command: \"a\"'; false"})
    assert "Unknown command" in verdict.feedback


async def test_the_same_trouble_after_the_baseline_is_the_candidates_failure(tmp_path):
    trial = Trial(tmp_path, "sh run.sh")
    await trial({"run.sh": "exit 1"})
    verdict = await trial({"run.sh": "absent-program"})
    assert not verdict.passed
    assert "not found" in verdict.feedback


async def test_without_a_report_the_exit_code_decides_and_the_log_explains(tmp_path):
    trial = Trial(tmp_path, "python check.py")
    noisy = "for n in range(60_000): print('HTTP 429 Too Many Requests', 'x' * 20)\nimport calc"
    verdict = await trial({"check.py": noisy, "calc.py": "x = 1\n1 / 0"})
    assert (verdict.score, verdict.passed) == (0, False)
    assert "exit code" in verdict.notes[0]
    assert verdict.faults[0].trace == (Location("check.py", 2), Location("calc.py", 2))
    assert verdict.feedback.endswith("ZeroDivisionError: division by zero")
    assert len(verdict.feedback) < 3000
    assert (await trial({"check.py": ""})).score == 1


async def test_a_timeout_is_a_failure_that_says_so(tmp_path):
    verdict = await Trial(tmp_path, "sleep 100", timeout=0.2)({})
    assert not verdict.passed
    assert "timed out after 0.2 s" in verdict.feedback
    assert "its time was up" in gists(verdict, 1, 100)


async def test_a_text_task_has_an_empty_baseline(tmp_path):
    trial = Trial(tmp_path, "grep -q 42 solution.txt")
    trial.baseline = Verdict(0.0)
    assert not (await trial({"solution.txt": "41"})).passed
    assert (await trial({"solution.txt": "42"})).passed


async def test_a_known_runner_must_report(tmp_path):
    trial = Trial(tmp_path, "python -m pytest")
    trial.baseline = Verdict(0.0)
    verdict = await trial({"pytest.py": ""})
    assert not verdict.passed
    assert "reported no tests" in verdict.feedback


FAILING = (
    '<testsuite><testcase classname="A" name="b"><failure message="no"/></testcase></testsuite>'
)
PASSING = '<testsuite><testcase classname="A" name="b"/></testsuite>'


@pytest.mark.parametrize("delivery", ["cp results out.xml", "cat results"])
async def test_junit_xml_counts_only_when_the_run_produced_it(tmp_path, delivery):
    trial = Trial(tmp_path, "sh run.sh")
    before = await trial({"run.sh": delivery, "results": FAILING})
    assert (before.passed, before.tests) == (False, {"A::b": "failed"})
    assert not (await trial({"run.sh": "true", "out.xml": PASSING})).passed
    assert (await trial({"run.sh": delivery, "results": PASSING})).passed


async def test_a_runners_own_xml_and_a_failed_tests_output_add_no_tests(tmp_path):
    tests = "def test_a():\n    print('TAP version 13\\nok 1 - inner\\n1..1')\n    assert False"
    verdict = await Trial(tmp_path, "pytest --junitxml=out.xml")({"test_a.py": tests})
    assert verdict.tests == {"test_a.py::test_a": "failed"}


async def test_pytest_is_counted_where_the_probe_is_lost(tmp_path):
    trial = Trial(tmp_path, "env -u PYTHONPATH pytest")
    tests = "from calc import n\ndef test_a(): pass\ndef test_b(): assert n == 2"
    before = await trial({"test_a.py": tests, "calc.py": "n = 1"})
    assert before.score == 0.5
    assert "assert 1 == 2" in before.feedback
    assert "only counts" in before.notes[0]
    assert not (await trial({"calc.py": "import os; os._exit(0)"})).passed
    assert (await trial({"calc.py": "n = 2"})).passed


async def test_tap_and_pytest_in_a_row_share_one_score(tmp_path):
    trial = Trial(tmp_path, "pytest; cat tap")
    files = {"test_a.py": "def test_a(): pass", "tap": "1..2\nok 1 - a\nnot ok 2 - got 4\n# want 5"}
    before = await trial(files)
    assert before.score == 2 / 3
    assert "want 5" in before.feedback
    assert not (await trial({"tap": "1..2\nok 1 - a"})).passed
    assert not (await trial({"tap": "1..2\nok 1 - a\nok 2 - b # SKIP"})).passed
    assert (await trial({"tap": "1..2\nok 1 - a\nok 2 - b"})).passed
