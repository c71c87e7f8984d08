"""The real clients repair a project, confined, over several attempts of one conversation."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from selfmend.backends.clients.prices import at_list_price
from tests.support.client_mock import CACHED_TOKENS, FRESH_TOKENS, OUTPUT_TOKENS
from tests.support.client_steps import Edit, Run, Say
from tests.support.files import write_files
from tests.support.projects import PYTEST, calc
from tests.support.verbs import InProcess

pytest_plugins = ["tests.support.clients"]

ONE_CALL = (FRESH_TOKENS + CACHED_TOKENS, OUTPUT_TOKENS, CACHED_TOKENS)
FIRST, SECOND = Edit("calc.py", calc(2)), Edit("calc.py", calc(5))


def fix(folder, client, *arguments, code=0):
    return InProcess(folder).json(
        "fix", "--check", PYTEST, "--agent", client, *arguments, code=code
    )


def last_prompt(request):
    turns = request.get("messages") or request["input"]
    return json.dumps([turn for turn in turns if turn.get("role") == "user"][-1])


@pytest.mark.parametrize(
    ("spec", "provider", "priced"),
    [
        ("claude:claude-sonnet-4-6", "anthropic", "claude-sonnet-4-6"),
        ("codex:gpt-6.2-sol", "openai", "gpt-6.2-sol"),
        ("opencode", "anthropic", "claude-sonnet-4-6"),
    ],
    ids=["claude", "codex", "opencode"],
)
@pytest.mark.usefixtures("offline_clients")
def test_a_client_repairs_a_project_in_one_conversation(spec, provider, priced, model, project):
    outside = Run(f"touch {project}/escaped", "Looking around.")
    model.script(outside, FIRST, Say("Half of it works now."), SECOND, Say("All done."))
    result = fix(project, spec)
    assert (project / "calc.py").read_text() == calc(5)
    assert not (project / "escaped").exists()
    assert f"--sandbox-write {project}" in json.dumps(result["notes"])
    assert len(model.requests) == 5
    assert model.outside_hosts == []

    assert "Half of it works now." in json.dumps(model.requests[3])
    follow_up = last_prompt(model.requests[3])
    assert "The files are as you left them" in follow_up
    assert "test_double[3]" in follow_up
    assert "# Code" not in follow_up

    one_call = at_list_price(provider, [priced], *ONE_CALL).cost_usd
    assert len(result["history"]) == 2
    assert result["usage"]["cost_usd"] == pytest.approx(5 * one_call)


def test_a_conversation_outlasts_a_resume_and_a_lost_one_is_no_error(claude, model, project):
    cheat = Run(f"{FIRST.command}; echo > test_calc.py")
    model.script(cheat, Say("No test fails."), Say("I am thinking."), SECOND, Say("Done."))
    fix(project, claude, "--max-attempts", 1, code=1)
    InProcess(project)("resume", "last", "--max-attempts", 2, code=1)
    assert "No test fails." in json.dumps(model.requests[2])
    assert "read them again: test_calc.py" in last_prompt(model.requests[2])

    shutil.rmtree(Path.home() / ".claude/projects")
    result = InProcess(project).json("resume", "last", "--max-attempts", 3)
    assert len(result["history"]) == 3
    assert "# Task" in last_prompt(model.requests[3])


@pytest.mark.parametrize("trusted", [True, False])
def test_codex_in_a_subfolder_has_the_repositorys_instructions(codex, model, project, trusted):
    root = project.parent / "repository"
    settings = 'developer_instructions = "From the settings."'
    write_files(root, {"AGENTS.md": "From the root.", ".codex/config.toml": settings})
    project = project.rename(root / "package")
    subprocess.run(["git", "init", "-q", root], check=True)
    if trusted:
        with Path(os.environ["CODEX_HOME"], "config.toml").open("a") as config:
            config.write(f'[projects."{root}"]\ntrust_level = "trusted"\n')
    model.script(SECOND, Say("Done."))
    fix(project, codex, "--max-cost", 1)
    assert "From the root." in json.dumps(model.requests[0])
    assert ("From the settings." in json.dumps(model.requests[0])) == trusted
