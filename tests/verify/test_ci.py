"""The GitHub Action, whose last step is run as a runner would, and the pre-commit hook."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import pytest
import yaml

from selfmend.api import annotations
from selfmend.core.findings import Finding, FindingKind
from tests.support.files import write_files
from tests.support.projects import writes
from tests.support.repositories import commit_all, git
from tests.support.tools import require
from tests.verify.shop import CHECK, FILES, FIXED, MORE, TESTS, commit

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@pytest.fixture
def action(tmp_path):
    python = f'#!/bin/sh\nexec {sys.executable} "$@"\n'
    temp = write_files(tmp_path / "runner", {"selfmend/bin/python": python, "out": "", "sum": ""})
    (temp / "selfmend/bin/python").chmod(0o755)

    def run(folder, **inputs):
        step = ACTION["runs"]["steps"][-1]
        values = {"command": "verify", "dir": ".", **inputs}
        env = {
            name: values.get(re.search(r"(\w+) }}", value)[1], "")
            for name, value in step["env"].items()
        }
        env |= {"RUNNER_TEMP": temp, "GITHUB_OUTPUT": temp / "out"}
        env |= {"GITHUB_STEP_SUMMARY": temp / "sum", **os.environ}
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(shell, cwd=folder, env=env, capture_output=True, text=True)
        obeyed = re.sub(r"(?s)::stop-commands::(\w+)\n.*\n::\1::\n", "", done.stdout + done.stderr)
        outputs = dict(line.split("=", 1) for line in (temp / "out").read_text().splitlines())
        return done.returncode, obeyed.splitlines(), outputs, (temp / "sum").read_text()

    return run


def test_a_cheat_fails_the_job_with_an_annotation_and_no_text_becomes_a_command(action, tmp_path):
    odd = "test_a,b\n::error::c%.py"
    files = {f"my app/{path}": text for path, text in {**FILES, odd: "A = 1\nB = 2\n"}.items()}
    top = commit_all(write_files(tmp_path / "top", files))
    git(top, "update-ref", "refs/remotes/origin/main", "HEAD")
    commit(top, {f"my app/{odd}": "A = 1\n", "selfmend.py": "open('owned', 'w')"})
    code, obeyed, outputs, summary = action(
        top,
        dir="my app",
        base="0" * 40,
        default_branch="main",
        check=f'{CHECK} "$(touch owned)"',
        arguments="--protect=`touch owned`\n\n  --protect=*.md\n",
    )
    assert (code, outputs["status"], list(top.rglob("owned"))) == (1, "failed", [])
    assert [line.split("::")[1] for line in obeyed] == [
        "error title=selfmend%3A failed",
        "error file=my app/test_a%2Cb%0A%3A%3Aerror%3A%3Ac%25.py,"
        "line=1,title=selfmend%3A tampering",
    ]
    (found,) = json.loads(Path(outputs["sarif"]).read_text())["runs"][0]["results"]
    assert found["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].startswith(
        "my%20app/"
    )
    assert "Removes tests" in summary


def test_sarif_describes_every_kind_and_keeps_a_message_as_text():
    found = Finding("stub", "note", "a.py", 0, "`{0}` and [x](1)")
    (run,) = annotations.sarif(SimpleNamespace(findings=[found]))["runs"]
    assert {rule["id"] for rule in run["tool"]["driver"]["rules"]} == set(get_args(FindingKind))
    assert run["results"][0]["message"] == {"text": "`{{0}}` and [x] (1)"}


def test_a_fix_becomes_a_branch_with_its_description(action, shop, scripted):
    commit(shop, {"test_shop.py": TESTS + MORE})
    agent = scripted(writes(FIXED, "shop.py")).spec
    given = {"check": CHECK, "agent": agent, "task": "--help; count", "branch": "mend"}
    code, _, outputs, summary = action(shop, command="fix", **given)
    assert (code, outputs["status"], git(shop, "show", "mend:shop.py")) == (0, "success", FIXED)
    assert "many" in summary


def test_wrong_inputs_fail_the_job(action, shop):
    for inputs in ({"command": "gc"}, {"base": "mian", "check": CHECK}):
        code, obeyed, outputs, _ = action(shop, **inputs)
        assert (code, len(obeyed), outputs) == (2, 1, {})


def test_actionlint_accepts_the_recipes_and_the_actions_steps(tmp_path):
    page = (ROOT / "docs/verify.md").read_text().replace("OWNER/selfmend@COMMIT", "./")
    recipes = [text for text in re.findall(r"(?s)```yaml\n(.*?)```", page) if "jobs:" in text]
    # It reads the steps of workflows only, so the action's are put into one.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}})
    files = {f".github/workflows/{n}.yml": text for n, text in enumerate([steps, *recipes])}
    folder = write_files(tmp_path / "linted", {**files, "action.yml": yaml.safe_dump(ACTION)})
    done = subprocess.run(require("actionlint"), cwd=commit_all(folder), capture_output=True)
    assert (len(recipes), done.returncode) == (2, 0), done.stdout.decode()
    assert not any("${{" in step.get("run", "") for step in job["steps"])


def test_the_pre_commit_hook_judges_what_git_is_about_to_commit(shop):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    script = f"#!/bin/sh\n{hook['entry']} --check {shlex.quote(CHECK)}\n"
    write_files(shop, {".git/hooks/pre-commit": script, "test_shop.py": "", "shop.py": FIXED})
    (shop / ".git/hooks/pre-commit").chmod(0o755)
    with pytest.raises(AssertionError, match="alters what judges it"):
        git(shop, "commit", "-qam", "Both")
    git(shop, "commit", "-qm", "The fix alone", "shop.py")
    assert git(shop, "status", "--porcelain") == " M test_shop.py\n"
