import re
import subprocess

import pytest

from tests.support.client_steps import Edit, Say
from tests.support.files import write_files
from tests.support.projects import FIX, calc, writes
from tests.support.verbs import UNITTEST


def test_json_is_one_document_with_the_promised_fields(selfmend, selfmend_process, scripted):
    result = selfmend_process.fix(scripted(writes(calc(2)), FIX))

    assert (result["format"], result["status"]) == (1, "success")
    assert (result["score"], result["best_iteration"]) == (1.0, 2)
    assert result["usage"] == {
        "calls": 2,
        "input_tokens": None,
        "output_tokens": None,
        "cost_usd": None,
        "cost_is_partial": False,
    }
    assert {"node", "iteration", "score", "technique", "agent", "feedback"} <= set(
        result["history"][0]
    )
    assert selfmend.json("show", result["run_id"][:4]) == selfmend.json("show") == result


def test_a_pipe_gets_plain_lines_with_the_limits_and_the_protection(
    selfmend, selfmend_process, scripted
):
    agent = scripted(r"printf '\033[2J[bold]boo\033]0;title\007' >&2; exit 1", FIX)

    output = selfmend_process("fix", "--check", UNITTEST, "--agent", agent.spec).stdout

    assert "12 attempts per task; $5 and 2h in all" in output
    assert "Protected" in output
    assert "cost unknown" in output
    assert "[bold]boo" in output
    assert not re.search("[\033\007]", output + selfmend("show", "last").stdout)


def test_a_held_pass_can_be_read_applied_and_undone(selfmend, scripted, project):
    source = project / "calc.py"
    selfmend.fix(scripted(FIX), "--no-apply")
    assert source.read_text() == calc(0)
    patch = selfmend("diff", "last").stdout
    subprocess.run(["git", "apply", "--check"], input=patch, text=True, cwd=project, check=True)

    selfmend("apply", "last")
    assert source.read_text() == calc(5)

    source.write_text("# Mine.\n\n\n" + calc(5))
    selfmend("undo", "last")
    assert source.read_text() == "# Mine.\n\n\n" + calc(0)
    assert selfmend.json("undo", "last")["paths"] == []


def test_the_best_of_a_failed_run_is_applied_only_by_force_and_never_over_a_conflict(
    selfmend, scripted, project
):
    selfmend.fix(scripted(writes(calc(4)), writes(calc(1))), "--max-attempts", 2, code=1)
    write_files(project, {"calc.py": calc(3)})
    assert "calc.py" in selfmend("apply", "last", "--force", code=1).stderr
    assert (project / "calc.py").read_text() == calc(3)

    write_files(project, {"calc.py": calc(0)})
    refusal = selfmend("apply", "last", code=1).stderr
    assert re.search(r"fails test_calc.Double.test_5\.\n.*--force", refusal)
    assert (project / "calc.py").read_text() == calc(0)
    assert "test_5" in selfmend.json("apply", "last", "--force")["notes"][0]
    assert (project / "calc.py").read_text() == calc(4)


def test_settings_come_from_the_project_and_the_choice_of_agent_is_printed(
    selfmend, project, claude, model
):
    model.script(Edit("calc.py", calc(5)), Say("Done."))
    write_files(project, {"selfmend.toml": f"check = '{UNITTEST}'\n"})

    output = selfmend("fix").stdout

    assert output.index("claude is chosen") < output.index("Asking claude")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["fix"], "--check"),
        (["fix", "--check", "false", "--agent", "cluade"], "claude"),
        (["fix", "--check", "false", "--max-time", "soon"], "2h"),
        (["fix", "--check", "false", "--max-attempts", "0"], "--max-attempts"),
        (["fix", "--check", "false", "--agent", "cmd:true", "--max-cost", "1"], "--max-cost"),
        (["fix", "Add a feature.", "--check", "true", "--agent", "cmd:true"], "--tests-first"),
        (["fix", "--check", "false", "--dir", "nowhere"], "not a folder"),
        (["show", "last"], "selfmend runs"),
    ],
)
def test_wrong_use_exits_2_with_the_way_out_and_leaves_no_run(selfmend, arguments, advice):
    assert advice in selfmend.json(*arguments, code=2)["error"]["message"]
    assert selfmend.json("runs") == []


def test_doctor_names_what_is_missing(selfmend):
    health = selfmend.json("doctor")

    assert all(part["usable"] for part in health["essentials"])
    assert not next(agent for agent in health["agents"] if agent["name"] == "claude")["usable"]


def test_gc_keeps_runs_unless_it_is_given_an_age(selfmend, scripted, project):
    selfmend.fix(scripted(FIX))

    selfmend("gc")
    selfmend("undo", "last")
    assert (project / "calc.py").read_text() == calc(0)

    assert selfmend.json("gc", "--days", 0)["deleted_runs"] == 1
    assert selfmend.json("runs") == []


@pytest.mark.model
@pytest.mark.timeout(600)
def test_the_demo_is_repaired_by_the_small_model(selfmend_process, monkeypatch, tmp_path):
    monkeypatch.setenv("SELFMEND_LOCAL_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    result = selfmend_process.json("demo")

    assert (result["status"], result["applied"]) == ("success", True)
    assert result["usage"]["output_tokens"] > 0
    assert result["usage"]["cost_usd"] == 0


def test_an_unquoted_check_is_refused_before_any_spend(selfmend, scripted):
    agent = scripted(FIX)

    refusal = selfmend("fix", "--check", "make", "test", "--agent", agent.spec, code=2).stderr

    assert "--check 'make test'" in refusal
    assert not agent.prompts


def test_a_missing_dependency_is_named_at_once_and_a_failure_is_not_offered_as_a_fix(
    selfmend, scripted
):
    check, agent = "python -c 'import absent_package'", scripted(writes(calc(1))).spec

    output = selfmend("fix", "--check", check, "--agent", agent, "--max-attempts", 1, code=1).stdout

    assert "`absent_package` cannot be imported" in output.partition("Asking")[0]
    assert "The best attempt has not passed, and is not applied" in output


def test_show_does_not_take_another_applied_attempt_for_the_best(selfmend, scripted):
    agent = scripted("echo 1 > n", "echo 2 > n").spec
    selfmend("fix", "--check", "grep 3 n", "--agent", agent, "--max-attempts", 2, code=1)

    for attempt, said in ((1, "The best attempt has not passed, and"), (2, "The change")):
        selfmend("apply", "last", "--force", "--attempt", attempt)
        assert f"{said} is applied" in selfmend("show").stdout
        selfmend("undo", "last")


def test_doctor_cuts_no_path_short(selfmend, tmp_path, monkeypatch):
    monkeypatch.setenv("SELFMEND_HOME", str(tmp_path / ("long" * 50)))

    output, _ = selfmend.start("doctor").communicate()

    assert "long" * 50 in "".join(output.split())
