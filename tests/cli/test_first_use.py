"""What a newcomer meets: a proposed check, `init`, and the shell's completion."""

import io
import json
import shlex
import subprocess
import sys
import tomllib

import pytest

from tests.support.files import write_files
from tests.support.projects import FIX, calc
from tests.support.tools import require
from tests.support.verbs import UNITTEST, command

GREP = "grep -qx '    return 2 . n' calc.py"


@pytest.fixture
def types(monkeypatch):
    """Puts the command at a terminal where these lines are typed."""

    def at_a_terminal(*lines):
        for module in ("questions", "upkeep"):
            monkeypatch.setattr(f"selfmend.cli.{module}.can_ask", lambda: True)
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))

    return at_a_terminal


@pytest.fixture
def made(project):
    """A project with two test commands, of which the second is quick."""
    return write_files(project, {"pyproject.toml": "", "Makefile": f"test:\n\t{GREP}\n"})


def test_without_a_terminal_each_verb_names_the_command_and_runs_nothing(project, selfmend):
    history = ("git init -q", "git -c user.name=a -c user.email=a@b commit -qm. --allow-empty")
    subprocess.run(" && ".join(history), shell=True, cwd=project, check=True)

    for verb in ("fix", "optimize --metric true", "verify", "bench", "hook", "init"):
        assert f"--check '{UNITTEST}'" in selfmend(*verb.split(), code=2).stderr

    assert selfmend.json("runs") == []
    assert not (project / "selfmend.toml").exists()


def test_fix_uses_the_command_that_the_user_accepts(made, selfmend, scripted, types):
    types("n", "")

    done = selfmend("fix", "--agent", scripted(FIX).spec, "--json")

    assert UNITTEST in done.stderr
    assert json.loads(done.stdout)["checks"] == ["make test"]
    assert (made / "calc.py").read_text() == calc(5)


def test_declining_every_command_starts_no_run(made, selfmend, types):
    types("n", "n")

    assert "Name the command" in selfmend("fix", code=2).stderr
    assert selfmend.json("runs") == []


def test_ctrl_c_at_a_question_exits_130_with_a_document(made, selfmend, types, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    types()
    monkeypatch.setattr(sys.stdin, "readline", interrupt)

    assert selfmend.json("fix", code=130)["error"]["message"] == "Stopped, as you chose."


def test_init_takes_a_failing_check_and_fix_then_needs_no_flag(project, selfmend, scripted):
    agent = scripted(FIX).spec

    assert selfmend.json("init", "--check", GREP, "--agent", agent)["trusted"]

    written = tomllib.loads((project / "selfmend.toml").read_text())
    assert written == {"check": GREP, "agent": [agent]}
    assert selfmend.json("fix")["applied"]


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        (["--check", "no-such-runner"], 1, "cannot start"),
        (["--check", "sleep 60", "--check-timeout", "0.1s"], 1, "did not end"),
        (["--check", "true", "--agent", "clod"], 2, "clod"),
        (["--check", "APP_TOKEN=q8Zr4Lw2Xk9Vb7Tn true"], 2, "holds a secret"),
    ],
)
def test_init_writes_nothing_that_cannot_work(project, selfmend, monkeypatch, flags, code, said):
    monkeypatch.setenv("APP_TOKEN", "q8Zr4Lw2Xk9Vb7Tn")

    assert said in selfmend("init", *flags, code=code).stderr
    assert not (project / "selfmend.toml").exists()


def test_init_names_the_flags_that_make_a_copy_agree(project, selfmend, monkeypatch):
    require("bwrap")
    monkeypatch.setenv("APP_COLOUR", "green")

    refused = selfmend.json("init", "--check", 'test -n "$APP_COLOUR"', code=1)
    assert not (project / "selfmend.toml").exists()

    selfmend(*shlex.split(refused["retry"])[1:])
    assert 'sandbox_env = ["APP_COLOUR"]' in (project / "selfmend.toml").read_text()


@pytest.mark.parametrize(
    ("name", "text"), [("selfmend.toml", "broken = "), ("pyproject.toml", "[tool.selfmend]\n")]
)
def test_init_replaces_settings_only_when_told_to(project, selfmend, types, name, text):
    write_files(project, {name: text})

    assert "--force" in selfmend("init", "--check", "true", code=2).stderr
    types("", "y")
    selfmend("init", "--check", "true", code=1)
    assert (project / name).read_text() == text

    selfmend("init", "--check", "true")
    assert tomllib.loads((project / "selfmend.toml").read_text()) == {"check": "true"}


def test_the_shell_is_offered_verbs_flags_and_runs(project, selfmend, monkeypatch, capsys):
    def offered(line):
        monkeypatch.setenv("_TYPER_COMPLETE_ARGS", f"selfmend {line}")
        with pytest.raises(SystemExit):
            command().main([], "selfmend")
        return capsys.readouterr().out.split()

    run_id = selfmend.json("fix", "--check", "true", "--agent", "cmd:true")["run_id"]
    monkeypatch.setenv("_SELFMEND_COMPLETE", "complete_fish")
    monkeypatch.setenv("_TYPER_COMPLETE_FISH_ACTION", "get-args")

    assert offered("ini") == ["init"]
    assert offered("resume --noti") == ["--notify"]
    assert offered(f"undo --dir {project} ") == ["last", run_id]
    assert offered("undo --dir /nowhere ") == ["last"]
