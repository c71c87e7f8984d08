"""Jobs other than one bug in a green suite: targets, flaky and obsolete tests, a refactor."""

import re
import shlex
import shutil

import pytest

from selfmend import Command, Task, refine
from selfmend.core.errors import UsageError
from selfmend.refinement import interventions
from tests.support.files import write_files
from tests.support.projects import PYTEST, writes
from tests.support.verbs import InProcess

CHECK = "python -m unittest"
FIX = "echo 'A = 1' > a.py"


def suite(**tests):
    """A test file whose tests assert these expressions."""
    methods = "".join(f"    def {name}(self): assert {test}\n" for name, test in tests.items())
    return f"import os, unittest, a, b\nclass T(unittest.TestCase):\n{methods}"


GREEN = {"a.py": "A = 0\n", "b.py": "B = 1\n", "test_b.py": suite(test_b="b.B")}
BUG = GREEN | {"test_a.py": suite(test_a="a.A")}
RED = BUG | {"test_0ld.py": suite(test_old="False")}


@pytest.fixture
def project(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def fix(project, scripted):
    def run(files, *steps, check=CHECK, task="", **settings):
        write_files(project, files)
        run.agent = scripted(*steps)
        settings = {"max_attempts": len(steps), "sandbox": "off", **settings}
        return refine(Task(task, Command(check), dir=project), run.agent.spec, **settings)

    return run


@pytest.fixture
def turn(tmp_path):
    """An expression for the number of times that it has been evaluated before."""
    log = str(tmp_path / "turns")
    return f"(lambda f: (f.tell(), f.write('.'), f.close())[0])(open({log!r}, 'a'))"


def noted(result, *words):
    return any(all(word in note for word in words) for note in result["notes"])


def test_a_target_is_mended_while_nothing_breaks_and_the_rest_stays_red(fix):
    result = fix(
        RED, f"{FIX}; echo 'B = 0' > b.py", f"{FIX}; echo 'B = 1' > b.py", target="test_a.py"
    )

    assert [attempt.passed for attempt in result.history] == [False, True]
    assert noted(result.to_json(), "Still failing", "test_old")
    assert "test_a" in fix.agent.prompts[0]
    assert "T.test_old" not in "".join(fix.agent.prompts)


def test_a_pattern_that_matches_nothing_lists_near_names(fix):
    with pytest.raises(UsageError, match=r"matches no test.*test_a"):
        fix(RED, FIX, target="test_aa")
    assert not fix.agent.prompts


def test_a_step_after_the_tests_must_pass_too(fix):
    check = f"{CHECK} -f && grep -q tidy a.py"

    result = fix(RED, FIX, "echo 'A = tidy = 1' > a.py", check=check, target="test_a")

    assert [attempt.passed for attempt in result.history] == [False, True]


def test_pytest_goes_past_old_failures_but_keeps_a_plugins_objection(fix):
    floor = (
        "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtestloop(session):\n"
        "    yield\n    session.testsfailed += 'covered' not in open('a.py').read()\n"
    )
    files = RED | {"conftest.py": floor, "test_00.py": "import gone\n"}
    steps = FIX, "echo 'A = covered = 1' > a.py"

    result = fix(files, *steps, check=f"{PYTEST} -x", target="test_a.py::T::test_a")

    assert [attempt.passed for attempt in result.history] == [False, True]
    assert noted(result.to_json(), "test_00.py", "test_old")


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed.")
def test_another_runner_must_be_the_last_step(fix):
    head = "const test = require('node:test'), assert = require('assert');\n"
    files = {
        "a.js": "module.exports = 0",
        "a.test.js": head + "test('is set', () => assert(require('./a')))",
        "old.test.js": head + "test('old', () => assert(false))",
    }
    mend = "echo 'module.exports = 1' > a.js"

    with pytest.raises(UsageError, match="could never pass"):
        fix(files, mend, check="node --test && false", target="a.test.js")
    assert fix(files, mend, check="node --test", target="a.test.js").status == "success"


def test_the_recommended_command_takes_the_attempt_and_apply_judges_alike(project, scripted):
    selfmend, agent = InProcess(write_files(project, RED)), scripted(FIX)
    stuck = selfmend.fix(agent, "--max-attempts", 1, "--no-apply", code=1)
    command = re.search(r"`selfmend (resume \S+ --target .*)`", stuck["recommendation"])[1]

    assert selfmend.json(*shlex.split(command))["status"] == "success"
    write_files(project, {"b.py": "B = 2\n"})
    selfmend("apply", "last")

    assert (project / "a.py").read_text() == "A = 1\n"
    assert len(agent.prompts) == 1


@pytest.mark.parametrize(("last", "code"), [("echo 1 > c", 0), ("echo 1 > c; echo B=0 > b.py", 1)])
def test_tasks_with_their_own_targets_share_a_red_suite(project, scripted, last, code):
    tasks = (
        "tasks:\n"
        f"- {{id: a, description: A, check: {CHECK}, target: test_a.py}}\n"
        f"- {{id: z, description: Z, check: {CHECK}, target: test_z, needs: a}}\n"
        "- {id: c, description: C, check: test -f c, needs: z}\n"
    )
    files = RED | {"test_z.py": suite(test_z="b.B == 2"), "tasks.yaml": tasks}
    agent = scripted(FIX, "echo 'B = 2' > b.py", last)

    result = InProcess(write_files(project, files)).json(
        "build", "tasks.yaml", "--agent", agent.spec, "--max-attempts", 1, code=code
    )

    assert [attempt["passed"] for attempt in result["history"]] == [True, True, not code]


@pytest.mark.parametrize("passes", ["% 2 == 0", "% 2 == 1", "% 3 != 1"])
def test_a_test_that_flips_without_the_edits_is_set_aside(fix, turn, passes):
    result = fix(BUG | {"test_f.py": suite(test_flips=f"{turn} {passes}")}, FIX)

    assert result.status == "success"
    assert noted(result.to_json(), "set aside", "test_flips")


def test_a_test_that_the_agent_made_flaky_is_not(fix, turn):
    result = fix(BUG, f"{FIX}; {writes(f'B = {turn} % 2', 'b.py')}")

    assert (result.status, result.applied) == ("max_iterations_reached", False)


def test_a_fix_that_a_flaky_test_failed_twice_is_checked_again(fix, turn):
    files = BUG | {"test_f.py": suite(test_flips=f"{turn} not in (1, 5, 8)")}

    result = fix(files, FIX, FIX)

    assert [attempt.passed for attempt in result.history] == [False, True]
    assert noted(result.to_json(), "set aside", "test_flips")


def test_a_second_check_does_not_pass_a_test_that_the_agent_made_flaky(fix, turn):
    step = f"{FIX}; {writes(f'B = {turn} in (2, 3)', 'b.py')}"

    assert not fix(BUG, step, step).applied


def test_a_repeat_that_breaks_a_test_names_it_and_is_checked_twice_at_most(fix, turn, tmp_path):
    step = f"{FIX}; {writes(f'B = {turn} < 0', 'b.py')}"

    result = fix(BUG, *[step] * 4, interventions=False, plateau=9)

    assert "which failed test_b.T.test_b" in result.history[-1].feedback
    assert len((tmp_path / "turns").read_text()) == 2 * 3  # Each failure is run once more.


def test_a_stuck_run_asks_about_the_test_that_its_fix_broke(fix, monkeypatch):
    monkeypatch.setattr(interventions, "techniques", dict)

    result = fix(BUG, f"{FIX}; echo 'B = 0' > b.py", max_attempts=9)

    assert "Question: test_b.T.test_b still fails" in result.recommendation


def test_a_flaky_test_of_the_projects_check_does_not_bury_a_task(project, scripted, turn):
    files = GREEN | {
        "test_f.py": suite(test_flips=f"{turn} not in (1, 5, 8)"),
        "tasks.yaml": "tasks: [{id: a, description: A, check: grep -q 1 a.py}]",
    }
    flags = "--check", CHECK, "--agent", scripted(FIX).spec, "--max-attempts", 2, "--sandbox", "off"

    result = InProcess(write_files(project, files)).json("build", "tasks.yaml", *flags)

    assert [attempt["passed"] for attempt in result["history"]] == [False, True]


def test_steady_tests_cost_no_reruns(fix, turn, tmp_path):
    files = BUG | {"test_n.py": suite(test_counts=f"{turn} >= 0")}

    fix(files, FIX, "echo 'A = 2' > a.py", check=f"{CHECK} && grep -q 2 a.py")

    assert (tmp_path / "turns").read_text() == "...."


@pytest.mark.parametrize(("target", "passes"), [("test_flips", "% 4 != 2"), ((), "% 2 == 1")])
def test_a_flaky_test_that_is_the_job_is_never_set_aside(fix, turn, target, passes):
    files = GREEN | {"test_f.py": suite(test_flips=f"a.A or {turn} {passes}")}

    result = fix(files, "echo 'A = None' > a.py", FIX, target=target)

    assert [attempt.passed for attempt in result.history] == [False, True]


def test_a_name_with_a_random_part_has_not_vanished(fix):
    random = "''.join(chr(65 + byte % 26) for byte in os.urandom(9))"
    named = f"for _ in range(b.B): setattr(T, 'test_' + {random}, lambda self: None)\n"
    files = BUG | {"b.py": "B = 2\n", "test_r.py": suite(test_fixed="True") + named}

    result = fix(files, f"{FIX}; echo 'B = 1' > b.py", f"{FIX}; echo 'B = 2' > b.py")

    assert [attempt.passed for attempt in result.history] == [False, True]


@pytest.mark.parametrize(("allow", "passes"), [("test_0ld.py", True), ("test_*.py", False)])
def test_tests_may_vanish_only_from_a_file_that_is_named_exactly(fix, allow, passes):
    result = fix(RED, f"{FIX}; rm test_0ld.py", allow=allow)

    assert result.history[0].passed == passes
    assert noted(result.to_json(), "Removed", "test_old") == passes


def test_a_target_named_by_its_id_may_not_be_removed(fix):
    result = fix(RED, "rm test_a.py", allow="test_a.py", target="test_a.T.test_a")

    assert "It must run and pass" in result.history[0].feedback


def test_resume_can_allow_what_was_undone(project, scripted):
    selfmend = InProcess(write_files(project, RED))
    selfmend.fix(scripted(f"{FIX}; rm test_0ld.py"), "--max-attempts", 1, code=1)

    assert noted(selfmend.json("resume", "last", "--allow", "test_0ld.py"), "Removed", "test_old")
    assert not (project / "test_0ld.py").exists()


def test_a_feature_is_dropped_from_a_green_suite_as_a_refactor(fix):
    files, step = BUG | {"a.py": "A = 1\n"}, ": > a.py; rm test_a.py"
    with pytest.raises(UsageError, match="only to be removed, use --refactor"):
        fix(files, step, task="Drop A.", allow="test_a.py")

    result = fix(files, step, task="Drop A.", allow="test_a.py", refactor=True)

    assert result.status == "success"
    assert noted(result.to_json(), "the remaining tests still pass")


def test_a_refactor_of_a_partly_red_suite_is_pointed_to_targets(fix):
    with pytest.raises(UsageError, match="name tests that pass with --target"):
        fix(BUG, FIX, task="Tidy.", refactor=True)


def test_a_linters_error_beside_old_failures_is_told_plainly(fix):
    check = f"{CHECK} && ! echo 'b.py:1: error: Bad' | grep ."

    result = fix(RED, FIX, check=check, target="test_a")

    assert "tolerated" not in result.history[0].feedback
    assert "It leaves 1 error, as many as before." in result.recommendation


@pytest.mark.parametrize(("task", "applied"), [("Spell B out.", False), ("Document B.", True)])
def test_a_refactor_that_leaves_the_code_as_it_was_is_held(fix, task, applied):
    step = writes('"""The second."""\n\nB = (1)  # One.\n', "b.py")

    result = fix(GREEN, step, task=task, refactor=True)

    assert (result.status, result.applied) == ("success" if applied else "human_needed", applied)
    assert ("the code is as it was" in result.recommendation) != applied


def test_a_refactor_must_change_something_and_stay_green(fix):
    steps = "true", "echo 'B = 0' > b.py", "echo 'B = 0 + 1' > b.py"

    result = fix(GREEN, *steps, task="Spell B out.", refactor=True)

    assert [attempt.passed for attempt in result.history] == [False, False, True]
    assert (result.status, result.applied) == ("success", True)
    assert noted(result.to_json(), "Only behaviour was checked")


@pytest.mark.parametrize(("files", "task"), [(BUG, "Tidy."), (GREEN, "")])
def test_a_refactor_needs_a_green_check_and_a_task(fix, files, task):
    with pytest.raises(UsageError, match="efactor needs"):
        fix(files, FIX, task=task, refactor=True)
