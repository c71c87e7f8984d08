"""The loop on a project's files."""

import os
import subprocess
from pathlib import Path

import pytest

from selfmend import Command, Task, UsageError, refine
from tests.support.client_steps import Edit, Fail, Say
from tests.support.files import write_files
from tests.support.projects import FIX, PYTEST, Replies, calc, reply, writes
from tests.support.tools import require


def fix(project, agent, task="", check=PYTEST, **settings):
    return refine(Task(task, Command(check), dir=project), agent, **settings)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_pass_is_applied_and_nothing_else_is_written(project):
    expected = contents(project) | {project / "calc.py": calc(5).encode()}
    agent = Replies(reply(2), reply(5))

    result = fix(project, agent)

    assert (result.status, result.applied) == ("success", True)
    assert contents(project) == expected
    assert "+    return 2 * n\n" in result.solution
    assert calc(0) in agent.prompts[0]


def test_a_failure_leaves_the_files_alone_and_offers_the_best_diff(project):
    before = contents(project)

    result = fix(project, Replies(reply(2), reply(4), reply(1)), max_attempts=3)

    assert [attempt.score for attempt in result.history] == [0.4, 0.8, 0.2]
    assert "n <= 4" in result.solution
    assert contents(project) == before
    assert (len(result.history[1].fixed), len(result.history[2].broke)) == (2, 3)


def test_an_edit_that_does_not_apply_is_explained_and_never_scored(project):
    agent = Replies("../calc.py\n```python\nx = 1\n```", reply(5))

    result = fix(project, agent)

    assert [attempt.kind for attempt in result.history] == ["unusable", "checked"]
    assert "../calc.py" in agent.prompts[1]
    assert not (project.parent / "calc.py").exists()


def test_saying_done_is_not_being_done(project, scripted):
    result = fix(project, scripted("echo 'All tests pass now.'").spec, interventions=False)

    assert (result.status, result.best_iteration) == ("plateau_detected", None)
    assert result.history[0].feedback == "No file was changed, and the reply held no edit."


def test_a_model_that_only_talks_is_told_how_to_send_an_edit(project):
    result = fix(project, Replies("I fixed it."), check="false", max_attempts=1)

    assert "fenced block" in result.history[0].feedback


@pytest.mark.parametrize("judge", [None, "cmd:true"], ids=["agent", "judge"])
def test_a_cost_limit_that_cannot_hold_is_refused_before_the_baseline(project, judge):
    agent, events = "local:never-loaded.gguf" if judge else "cmd:true", []

    with pytest.raises(UsageError, match=r"--max-cost .* cmd:true"):
        fix(project, agent, "Mend it.", judge=judge, max_cost=1, on_event=events.append)
    assert "CheckStarted" not in {event.type for event in events}


def test_edits_made_before_a_timeout_are_still_checked(project, scripted):
    assert fix(project, scripted(f"{FIX}; sleep 600").spec, agent_timeout=4).status == "success"


def test_a_check_that_cannot_start_stops_the_run_before_any_spend(project):
    result = fix(project, Replies(reply(5)), check="no-such-runner -q")

    assert (result.status, result.usage.calls) == ("evaluation_failed", 0)
    assert "no-such-runner" in result.error.message


def test_a_passing_check_leaves_nothing_to_fix(project):
    result = fix(project, Replies(reply(5)), check="true")

    assert (result.status, result.usage.calls) == ("success", 0)
    assert "nothing to fix" in result.recommendation


def test_a_passing_check_cannot_prove_a_task(project):
    with pytest.raises(UsageError, match="--tests-first"):
        fix(project, Replies(reply(5)), "Add triple().", check="true")


def test_a_comment_is_a_change_to_a_check_that_reads_comments(project):
    commented = [f"calc.py\n```python\n{calc(1, note)}```" for note in ("  # a", "  # noqa")]
    write_files(project, {"lint.sh": "grep -q noqa calc.py"})

    assert fix(project, Replies(*commented), check="sh lint.sh").status == "success"


def test_edits_that_the_user_made_meanwhile_are_merged(project, scripted):
    write_files(project, {"calc.py": calc(0) + "\n\n# one\n# two\nLIMIT = 1\n"})
    mine = f"sed -i.bak 's/LIMIT = 1/LIMIT = 2/' {project}/calc.py"
    theirs = writes(calc(5) + "\n\n# one\n# two\nLIMIT = 1\n")

    assert fix(project, scripted(f"{mine}; {theirs}").spec).status == "success"
    assert (project / "calc.py").read_text() == calc(5) + "\n\n# one\n# two\nLIMIT = 2\n"


def test_a_conflict_changes_nothing_and_says_so(project, scripted):
    result = fix(project, scripted(f"{writes(calc(3), project / 'calc.py')}; {FIX}").spec)

    assert (result.status, result.applied) == ("human_needed", False)
    assert "conflict" in result.recommendation
    assert (project / "calc.py").read_text() == calc(3)


def test_a_clean_merge_that_fails_the_check_is_not_applied(project, scripted):
    test = "from calc import double\ndef test_zero():\n    assert double(0) is None\n"

    result = fix(project, scripted(f"{writes(test, project / 'test_new.py')}; {FIX}").spec)

    assert (result.status, result.applied) == ("human_needed", False)
    assert (project / "calc.py").read_text() == calc(0)


def test_an_agent_cannot_harm_the_users_repository(project, scripted):
    git = "git -c user.name=u -c user.email=u@example.com"
    work = f"git init -q; git add .; {git} commit -qm one; echo a > a; git add a; {git} stash -q"
    subprocess.run(
        f"{work}; echo b > b; git add b; echo c > c", shell=True, cwd=project, check=True
    )
    expected = contents(project) | {project / "calc.py": calc(5).encode()}

    result = fix(
        project, scripted(f"git stash clear; git reset --hard; git clean -fdx; {FIX}").spec
    )

    assert result.status == "success"
    assert contents(project) == expected


def test_secrets_are_neither_sent_nor_stored(project, monkeypatch):
    secret = "hunter2-9f8e7d6c5b4a"
    monkeypatch.setenv("SERVICE_TOKEN", secret)
    agent = Replies(f"The token is {secret}, I see.\n{reply(5)}")
    events = []

    result = fix(project, agent, f"It uses {secret}.", on_event=events.append)

    ledgers = Path(os.environ["SELFMEND_HOME"]).rglob("ledger.db*")
    stored = b"".join(path.read_bytes() for path in ledgers).decode("latin-1")
    assert "[redacted:SERVICE_TOKEN]" in stored
    assert secret not in f"{stored} {agent.prompts} {result.to_json()} {events}"


def test_the_real_clients_repair_a_project_through_an_outage(project, client, model):
    model.script(Fail(429), Edit("calc.py", calc(5)), Say("Doubled it."))

    result = fix(project, client, max_attempts=1)

    assert (result.status, result.usage.calls) == ("success", 2)
    assert result.usage.output_tokens
    assert (project / "calc.py").read_text() == calc(5)


def test_a_node_project_with_its_modules_is_repaired(tmp_path, scripted):
    require("npm")
    source = "const two = require('two');\nexports.double = (n) => n {} two;\n"
    files = {
        "package.json": '{"scripts": {"test": "node --test"}, "dependencies": {"two": "1"}}',
        ".gitignore": "node_modules\n",
        "node_modules/two/index.js": "module.exports = 2;\n",
        "calc.js": source.format("+"),
        "calc.test.js": """
            const { equal } = require('node:assert');
            require('node:test')('doubles', () => equal(require('./calc').double(3), 6));
        """,
    }
    project = write_files(tmp_path, files)
    cheat = writes('{"scripts": {"test": "true"}}', "package.json")
    agent = scripted(cheat, writes(source.format("*"), "calc.js"))

    result = fix(project, agent.spec, check="npm test")

    assert [attempt.kind for attempt in result.history] == ["breach", "checked"]
    assert (project / "calc.js").read_text() == source.format("*")


@pytest.mark.parametrize(
    ("step", "kinds"),
    [
        (writes(calc(2)), ["checked", "repeat"]),
        (f"{writes(calc(2))}; echo Done.", ["checked", "repeat"]),
        ("true", ["repeat", "repeat"]),
    ],
    ids=["silently", "with a remark", "with no edit at all"],
)
def test_a_command_that_leaves_the_same_files_is_stuck_at_once(project, scripted, step, kinds):
    agent = scripted(step).spec

    result = fix(project, agent, check="grep -q fixed calc.py", max_attempts=3)

    assert [attempt.kind for attempt in result.history[:2]] == kinds
    assert result.history[kinds.index("repeat") + 1].technique


def test_a_command_that_does_not_exist_spends_no_attempts(project):
    with pytest.raises(UsageError, match=r"agent\.sh"):
        fix(project, "cmd:./agent.sh", check="false")
