"""Held edits are merged with the user's later changes, and checked as a whole, before any write."""

import pytest

from tests.support.files import write_files
from tests.support.verbs import UNITTEST, InProcess

EITHER = "grep -q 0 a mine"
"""Passes with the agent's edit and with the user's, but not with both."""
CASE = "import unittest\nclass T(unittest.TestCase):\n"


@pytest.fixture
def project(tmp_path):
    return write_files(tmp_path / "project", {"a": "0", "b": "0", "mine": "0"})


@pytest.fixture
def selfmend(project):
    return InProcess(project)


@pytest.fixture
def build(selfmend, project, scripted):
    """Holds a task `a`, and a task `b` if that is given a check."""

    def hold(*flags, b=None, steps=("printf 1 > a", "printf 1 > b"), code=0):
        tasks = "tasks:\n  - {id: a, description: Do a., check: grep -q 1 a}\n"
        tasks += f"  - {{id: b, description: Do b., check: {b}, needs: [a]}}\n" if b else ""
        write_files(project, {"tasks.yaml": tasks})
        agent = scripted(*steps).spec
        return selfmend("build", "tasks.yaml", "--agent", agent, "--no-apply", *flags, code=code)

    return hold


def contents(project):
    return "".join((project / name).read_text() for name in "ab")


def test_the_merge_must_keep_the_projects_check_passing(build, selfmend, project):
    build("--check", EITHER)
    write_files(project, {"mine": "1"})

    assert EITHER in selfmend("apply", "last", code=1).stderr
    assert contents(project) == "00"

    write_files(project, {"mine": "00"})
    selfmend("apply", "last")
    assert contents(project) == "10"


@pytest.mark.parametrize("goal", [f"Command({EITHER!r})", f"[Command({EITHER!r}), Function(fine)]"])
def test_the_merge_must_meet_the_plans_goal(selfmend, project, scripted, goal):
    plan = (
        "from selfmend import *\ndef fine(solution): return 1.0\ndef plan(ctx):\n"
        f"    return Supervisor(Agent('a', 'Do a.', check=Command('grep -q 1 a')), goal={goal})\n"
    )
    write_files(project, {"plan.py": plan})
    selfmend("run", "plan.py", "--agent", scripted("printf 1 > a").spec, "--no-apply")
    write_files(project, {"mine": "1"})

    assert EITHER in selfmend("resume", "last", "--apply", code=1).stderr
    assert EITHER in selfmend("apply", "last", code=1).stderr
    assert contents(project) == "00"

    write_files(project, {"mine": "00"})
    selfmend("apply", "last")
    assert contents(project) == "10"


def test_a_list_is_applied_whole_or_not_at_all(build, selfmend, project):
    first = "printf 1 > a; echo 'grep -q 1 b && grep -q 0 mine' > b.sh"
    build(b="sh b.sh", steps=(first, "printf 1 > b"))
    write_files(project, {"mine": "1"})

    assert "Nothing was written" in selfmend("apply", "last", code=1).stderr
    assert (contents(project), selfmend.json("show", "last")["applied"]) == ("00", False)

    write_files(project, {"mine": "00"})
    selfmend("apply", "last")
    assert contents(project) == "11"


def test_a_failed_list_recommends_a_command_that_works(build, selfmend, project):
    steps = ("printf 1 > a", "printf 2 > a; printf 2 > b")
    said = build("--max-attempts", 1, b="grep -q 1 b", steps=steps, code=1).stdout
    assert " ".join(said.split()).endswith("--force`")
    write_files(project, {"mine": "1"})

    selfmend("apply", "last", "--force")

    assert contents(project) == "22"


def test_resume_with_apply_writes_a_finished_fix(selfmend, project, scripted):
    agent = scripted("printf 1 > a")
    selfmend("fix", "--check", "grep -q 1 a", "--agent", agent.spec, "--no-apply")
    assert not selfmend.json("resume", "last")["applied"]

    assert selfmend.json("resume", "last", "--apply")["applied"]
    assert (contents(project), len(agent.prompts)) == ("10", 1)


def test_with_targets_only_a_test_that_the_merge_breaks_stops_it(selfmend, project, scripted):
    def red_unless(name, text):
        return f"{CASE}    def test_{name}(self): assert open('a').read() == {text!r}\n"

    write_files(project, {"test_a.py": red_unless("a", "1")})
    flags = ("--agent", scripted("printf 1 > a").spec, "--target", "test_a.py", "--no-apply")
    selfmend("fix", "--check", UNITTEST, *flags)
    write_files(project, {"test_w.py": red_unless("wip", ""), "test_k.py": red_unless("kept", "0")})

    refusal = selfmend("apply", "last", code=1).stderr
    assert ("test_kept" in refusal, "test_wip" in refusal) == (True, False)

    (project / "test_k.py").unlink()
    selfmend("apply", "last")
    assert contents(project) == "10"
