"""A change of dependencies is checked with them installed, or else held."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from selfmend import Command, Task, refine
from selfmend.api import plans, runs
from selfmend.api.launch import Watcher
from tests.support.files import write_files
from tests.support.projects import Command as Selfmend

SETUP = "mkdir -p deps && cp index/$(cat requirements.txt) deps/lib"
CHECK = "grep -qs good deps/lib code"
UPGRADE = "echo lib==2 > requirements.txt"


@pytest.fixture
def project(tmp_path):
    files = {"index/lib==1": "bad", "index/lib==2": "good", "deps/lib": "bad", "code": "bad"}
    files |= {".gitignore": "deps\n", "requirements.txt": "lib==1\n"}
    return write_files(tmp_path / "project", files)


def fix(project, agent, check=CHECK, task="", **settings):
    task = Task(task, check=Command(check), dir=project)
    return refine(task, agent.spec, **{"interventions": False, **settings})


async def resume(project, **settings):
    return await runs.resume(project, "last", None, settings, Watcher())


def kinds(result):
    return [attempt.kind for attempt in result.history]


def pin(project):
    return (project / "requirements.txt").read_text().strip()


async def test_it_is_held_until_setup_installs_it_and_costs_one_call(project, scripted):
    held = fix(project, scripted("echo worse > code", UPGRADE), max_attempts=2)
    again = await resume(project, max_attempts=5)

    for result in (held, again):
        assert (result.status, kinds(result)) == ("human_needed", ["checked", "held"])
        assert f"selfmend resume {held.run_id} --setup '" in result.recommendation
        assert "-r requirements.txt" in result.recommendation
        assert "+lib==2" in result.solution
        assert pin(project) == "lib==1"

    done = await resume(project, setup=SETUP)

    assert (done.status, done.usage.calls, pin(project)) == ("success", 2, "lib==2")
    assert kinds(done) == ["checked", "held", "checked"]
    assert f"`{SETUP}`" in done.notes[0]


async def test_an_answer_has_the_agent_do_without(project, scripted):
    agent = scripted(f"{UPGRADE}; echo good > code", "echo good > code")
    fix(project, agent, max_attempts=1)

    result = await runs.answer(project, "last", "fix", "No upgrade.", {}, Watcher())

    assert (result.status, pin(project)) == ("success", "lib==1")
    assert "No upgrade." in agent.prompts[1]
    assert not any("dependencies" in note for note in result.notes)


async def test_a_pin_that_cannot_be_installed_scores_nothing_and_is_not_built_on(project, scripted):
    fix(project, scripted("echo lib==99 > requirements.txt; echo good > code", UPGRADE))

    result = await resume(project, setup=SETUP)

    assert [attempt.score for attempt in result.history] == [0, 0, 1]
    assert (result.status, pin(project)) == ("success", "lib==2")


async def test_a_mistyped_setup_loses_no_candidate(project, scripted):
    fix(project, scripted(UPGRADE), max_attempts=1)

    ends = [await resume(project, setup=setup) for setup in ("false", "true", SETUP)]

    statuses = [end.status for end in ends]
    assert statuses == ["evaluation_failed", "max_iterations_reached", "success"]
    assert ends[-1].usage.calls == 1


async def test_a_held_candidate_follows_the_users_later_edits(project, scripted):
    fix(project, scripted(UPGRADE))
    (project / "notes").write_text("mine")

    again, done = await resume(project), await resume(project, setup=SETUP)

    assert (again.status, done.status, done.usage.calls) == ("human_needed", "success", 1)
    assert (project / "notes").read_text() == "mine"


async def test_a_new_sandbox_checks_the_attempts_again_though_none_is_left(
    project, scripted, monkeypatch
):
    monkeypatch.setenv("WANTED", "two")
    agent = scripted("echo one > code", "echo two > code", "echo three > code")
    check = 'test "$(cat code)" = "$WANTED"'
    first = fix(project, agent, check, max_attempts=3, plateau=5)

    result = await resume(project, sandbox_env=["WANTED"])

    assert (first.status, result.status) == ("max_iterations_reached", "success")
    assert ((project / "code").read_text(), result.usage.calls) == ("two\n", 3)


async def test_a_new_setup_brings_no_new_attempts(project, scripted):
    fix(project, scripted("true"), max_attempts=1)

    result = await resume(project, setup=SETUP)

    assert (result.status, result.usage.calls) == ("max_iterations_reached", 1)


async def test_experts_wait_together_and_the_first_pass_ends_the_checks(project, scripted):
    held = fix(project, scripted(UPGRADE), experts=2)
    again, done = await resume(project), await resume(project, setup=SETUP)

    assert (held.status, again.status, done.status) == ("human_needed", "human_needed", "success")
    assert (kinds(done), done.usage.calls) == (["held", "held", "checked"], 2)


def test_an_expert_that_needs_no_new_dependency_wins(project, scripted, tmp_path):
    agent = scripted(f"if mkdir {tmp_path}/first; then {UPGRADE}; else echo good > code; fi")

    result = fix(project, agent, experts=2)

    assert (result.status, pin(project)) == ("success", "lib==1")


async def test_tests_that_were_written_first_are_not_written_again(project, scripted):
    (project / "tests").mkdir()
    agent = scripted(f"mkdir -p tests; echo '{CHECK}' > tests/new.sh", UPGRADE)
    check = "cat tests/*.sh 2>/dev/null | sh"
    held = fix(project, agent, check, "Upgrade.", tests_first=True)

    done = await resume(project, setup=SETUP)

    assert (held.status, done.status, done.usage.calls) == ("human_needed", "success", 2)
    assert (project / "tests/new.sh").exists()


async def test_a_task_stays_held_while_another_changes_the_project(project, scripted, tmp_path):
    tasks = [
        {"id": "upgrade", "description": "Upgrade.", "check": CHECK},
        {"id": "other", "description": "Write <other>.", "check": "test -f other"},
    ]
    (file := tmp_path / "tasks.json").write_text(json.dumps({"limit": 2, "tasks": tasks}))
    agent = f"cmd:sh -c 'if grep -q \"<other>\"; then touch other; else {UPGRADE}; fi'"

    held = await plans.run(project, "build", file, {}, {"agent": agent}, Watcher())
    again, done = await resume(project), await resume(project, setup=SETUP)

    assert (held.status, again.status, done.status) == ("human_needed", "human_needed", "success")
    assert (done.usage.calls, pin(project)) == (2, "lib==2")


def test_apply_and_undo_say_what_to_install(project, scripted, selfmend):
    selfmend.json("fix", "--check", CHECK, "--agent", scripted(UPGRADE).spec, code=3)

    (note,) = selfmend.json("apply", "last")["notes"]

    assert "-r requirements.txt`" in note
    assert note in selfmend("undo", "last").stdout
    assert selfmend.json("undo", "last")["notes"] == []


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_the_proposed_command_works_as_it_is_printed(tmp_path: Path, scripted):
    files = {"package.json": "{}", "lib/package.json": '{"name": "lib", "version": "1.0.0"}'}
    files |= {"lib/index.js": "", "package-lock.json": "{}", ".gitignore": "node_modules\n"}
    selfmend = Selfmend(write_files(tmp_path / "app", files | {".npmrc": "offline=true\n"}))
    agent = scripted("""echo '{"dependencies": {"lib": "file:lib"}}' > package.json""")
    held = selfmend.json("fix", "--check", "node -r lib -e 0", "--agent", agent.spec, code=3)

    command = re.search("`selfmend (resume .*)`", held["recommendation"])[1]

    assert selfmend.json(*shlex.split(command))["status"] == "success"
