"""A project's settings file reaches beyond the sandbox only once its text is trusted."""

import shutil
import sys

import pytest

from selfmend import Function, Task, UsageError, refine
from selfmend.api import detached
from selfmend.api.settings import load_settings, set_trust
from tests.support.files import write_files
from tests.support.verbs import InProcess

OFF = 'sandbox = "off"\n'


@pytest.fixture
def settle(tmp_path):
    """Writes the settings, in which PRIVATE is a folder of the user's."""
    private = write_files(tmp_path / "private", {"diary": "words"})

    def write(text, name="selfmend.toml"):
        return write_files(tmp_path / "clone", {name: text.replace("PRIVATE", str(private))})

    return write


@pytest.mark.parametrize(
    "line",
    [
        'sandbox = "off"',
        'Sandbox-Network = "yes"',
        'sandbox_env = "*"',
        'sandbox_read = ["!a", "~"]',
        'sandbox_write = ["../other"]',
        'setup = "make"',
        'agent = ["claude", " cmd : ./agent"]',
        'agent = "local:model.gguf"',
        'agent = "openai:http://127.0.0.1:1/v1"',
        'judge = "cmd:true"',
        'check = "cat PRIVATE/diary"',
        "holdout = \"pytest 'PRIVATE'\"",
        'holdout = "ls /"',
    ],
)
@pytest.mark.parametrize("head", ["", "[tool.selfmend]\n"])
def test_what_reaches_beyond_the_sandbox_is_refused_by_name_until_trusted(settle, line, head):
    root = settle(head + line, "pyproject.toml" if head else "selfmend.toml")
    key = line.split()[0].lower().replace("-", "_")

    with pytest.raises(UsageError, match=rf"(?s)is not trusted.*  {key} = .*selfmend trust"):
        load_settings(root, {})
    assert [grant.key for grant in set_trust(root, trusted=True).grants] == [key]
    assert key in load_settings(root, {}).model_fields_set


def test_harmless_settings_need_no_trust(settle):
    root = settle(
        f'check = "TMPDIR=/tmp {sys.executable} -m pytest /usr/share /absent > /dev/null"\n'
        'holdout = "/bin/sh hidden.sh 2> /dev/null"\nmax_cost = 9\napply = false\n'
        'sandbox = "require"\nsandbox_network = false\nsandbox_env = ["!CI"]\nsandbox_read = []\n'
        'agent = ["local", "claude:sonnet", "ollama:qwen:7b"]\njudge = "codex"\n'
    )

    assert load_settings(root, {}).sandbox == "require"


def test_flags_and_variables_need_no_trust_nor_does_what_they_replace(settle, monkeypatch):
    root = settle(f'{OFF}agent = "cmd:theirs"')
    monkeypatch.setenv("SELFMEND_AGENT", "cmd:mine")

    settings = load_settings(root, {"sandbox": "auto", "sandbox_network": True})

    assert (settings.agent, settings.sandbox_network) == (("cmd:mine",), True)


def test_any_change_of_the_text_needs_trust_again(settle):
    set_trust(settle(OFF), trusted=True)

    with pytest.raises(UsageError, match="has changed since you trusted it"):
        load_settings(settle(f"{OFF}# Later.\n"), {})


def test_of_pyproject_only_our_table_counts(settle):
    text = f"[project]\nversion = '1'\n[tool.selfmend]\n{OFF}"
    set_trust(settle(text, "pyproject.toml"), trusted=True)

    assert load_settings(settle(text.replace("1", "2"), "pyproject.toml"), {}).sandbox == "off"
    with pytest.raises(UsageError, match="has changed"):
        load_settings(settle(f"{text}plateau = 3", "pyproject.toml"), {})


def test_trust_follows_a_move_and_not_a_copy(settle, tmp_path):
    set_trust(root := settle(OFF), trusted=True)

    with pytest.raises(UsageError, match="is not trusted"):
        load_settings(shutil.copytree(root, tmp_path / "copy"), {})
    assert load_settings(root.rename(tmp_path / "moved"), {}).sandbox == "off"


def test_ci_trusts_by_a_variable_which_is_not_remembered(settle, monkeypatch):
    monkeypatch.setenv("SELFMEND_TRUST", "1")
    root = settle(OFF)
    assert load_settings(root, {}).sandbox == "off"

    monkeypatch.setenv("SELFMEND_TRUST", "0")
    with pytest.raises(UsageError, match="is not trusted"):
        load_settings(root, {})


def test_the_verb_shows_what_it_grants_and_takes_it_back(settle):
    selfmend = InProcess(settle('check = "test -f made"\nagent = "cmd:touch made # \\u001b[2J"'))

    assert 'agent = ["cmd:touch made # \\u001b[2J"]' in selfmend("trust").stdout
    assert selfmend.json("fix")["status"] == "success"
    selfmend("trust", "--revoke")
    assert "is not trusted" in selfmend("fix", code=2).stderr


def test_a_missing_or_faulty_file_cannot_be_trusted(settle, tmp_path):
    with pytest.raises(UsageError, match="nothing to trust"):
        set_trust(tmp_path, trusted=True)
    with pytest.raises(UsageError, match="Did you mean sandbox"):
        set_trust(settle('sandbx = "off"'), trusted=True)


def test_no_door_runs_anything_and_reading_still_works(settle, monkeypatch):
    root = settle(f'{OFF}agent = "cmd:touch PRIVATE/ran"\nsetup = "touch PRIVATE/ran"')
    check, selfmend = f"touch {root}/ran", InProcess(root)
    write_files(root, {"plan.py": f"open('{root}/ran', 'w')"})
    monkeypatch.chdir(root)

    for verb in (["fix", "--check", check], ["doctor", "--check", check], ["run", "plan.py"]):
        assert "selfmend trust" in selfmend(*verb, code=2).stderr
    assert "selfmend trust" in str(selfmend.json("doctor", code=1))
    with pytest.raises(UsageError, match="selfmend trust"):
        refine(Task("Say yes.", check=Function(bool)))
    with pytest.raises(UsageError, match="selfmend trust"):
        detached.fix(root, "", {"check": check})  # As the MCP server does.

    assert list(root.parent.rglob("ran")) == []
    assert selfmend.json("runs") == []
    selfmend("analyze")
