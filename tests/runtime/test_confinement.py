"""Agents, and checks without bubblewrap, as a run confines them."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import selfmend
from selfmend.workspace import footprints, mechanisms, seatbelt_launcher
from tests.support.client_steps import Edit, Run, Say
from tests.support.files import write_files
from tests.support.projects import Replies
from tests.support.verbs import InProcess

CHECK, FIX = "grep -q good app.txt", "echo good > app.txt"
SECRET = "Zq7-made-up-0123456789"
GIT = "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a"


@pytest.fixture
def shop(tmp_path):
    return write_files(tmp_path / "shop", {"app.txt": "bad\n", ".gitignore": ".env\n"})


def fix(shop, agent, *flags, code=0, check=CHECK):
    flags = ("--check", check, "--agent", agent, "--max-attempts", 1, *flags)
    return InProcess(shop).json("fix", *flags, code=code)


def seen_by(shop, command, *flags):
    """What a command prints as the agent. It goes through the copy, where it may write."""
    fix(shop, f"cmd:({command}) >> app.txt 2>/dev/null; echo good >> app.txt", *flags)
    return (shop / "app.txt").read_text()


def test_writes_outside_the_copy_fail_and_name_the_flag(mechanism, shop, tmp_path):
    mine = write_files(tmp_path / "mine", {"notes": "mine"})
    store = Path(os.environ["SELFMEND_HOME"])
    targets = [mine / "notes", shop / "new", store / "new", Path.home() / ".bashrc"]
    tries = "".join(f"echo x > {path} && exit 1; " for path in targets)
    result = fix(shop, f'cmd:{tries}rm -rf {shop} {mine}; touch "$TMPDIR/x" && {FIX}')
    assert (mine / "notes").read_text() == "mine"
    assert not any(path.exists() for path in targets[1:])
    assert result["sandbox"] == mechanism
    notes = "\n".join(result["notes"])
    assert f"To allow that, use --sandbox-write {mine}/notes" in notes
    assert f"with no undo, use --sandbox-write {shop}" in notes
    assert f"isolation of the agent: {mechanism}" in notes.lower()


def test_a_denial_among_the_words_of_a_program_with_tools_names_the_flag(mechanism, shop, tmp_path):
    result = fix(shop, f"cmd+tools:touch {tmp_path}/x 2>&1; {FIX}")
    assert any(note.endswith(f"--sandbox-write {tmp_path}") for note in result["notes"])


def test_a_script_that_keeps_dying_of_a_denied_write_pauses_the_run(mechanism, shop, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    paused = fix(shop, f"cmd:touch {logs}/x && {FIX}", "--max-attempts", 9, code=3)
    assert (paused["status"], paused["usage"]["calls"]) == ("paused", 2)
    assert f"--sandbox-write {logs}" in paused["recommendation"]
    assert InProcess(shop).json("resume", "last", "--sandbox-write", logs)["status"] == "success"


def test_a_script_that_edits_before_it_is_denied_goes_on(mechanism, shop, tmp_path):
    result = fix(shop, f"cmd:echo x >> app.txt; mktemp -p {tmp_path}", "--max-attempts", 2, code=1)
    assert result["status"] == "max_iterations_reached"
    assert sum("--sandbox-write" in note for note in result["notes"]) == 1


def test_a_granted_folder_is_writable_but_not_the_project_in_it(mechanism, shop, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    fix(shop, f"cmd:touch {logs}/x {shop}/x; {FIX}", "--sandbox-write", tmp_path)
    assert (logs / "x").exists()
    assert not (shop / "x").exists()


def test_off_lifts_it_and_the_result_says_so(shop, tmp_path, monkeypatch):
    monkeypatch.delenv("SELFMEND_AGENT_STATE")
    assert fix(shop, f"cmd:touch {tmp_path}/x; {FIX}", "--sandbox", "off")["sandbox"] == "none"
    assert (tmp_path / "x").exists()


def test_credentials_are_hidden_and_settings_are_not(mechanism, shop, monkeypatch):
    hidden = [".ssh/id", ".aws/credentials", ".codex/auth.json", ".config/tool/token", ".env"]
    home = write_files(Path.home(), dict.fromkeys(hidden, SECRET))
    write_files(home, {".gitconfig": "# settings\n", ".netrc": "granted\n"})
    write_files(shop, {".env": f"KEY={SECRET}\n"})
    for name, value in {"GITHUB_TOKEN": SECRET, "MY_MODEL_KEY": "its-own"}.items():
        monkeypatch.setenv(name, value)
    everything = f"grep -rh '' {home} {shop}/.env; env | grep -e TOKEN -e MODEL_KEY"
    seen = seen_by(shop, everything, "--sandbox-read", "~/.netrc")
    assert SECRET not in seen
    assert all(word in seen for word in ("# settings", "granted", "its-own"))


def test_a_file_is_not_uncovered_by_being_named(mechanism, shop):
    key = write_files(Path.home(), {".ssh/id": SECRET}) / ".ssh/id"
    environments = "grep -ah made-up /proc/*/environ"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEY": SECRET}):
        fix(shop, f"cmd:cat {key} >> app.txt; {environments} >> app.txt; echo good >> app.txt")
    assert SECRET not in (shop / "app.txt").read_text()


@pytest.mark.parametrize(
    ("text", "starts"),
    [
        ('exec claude -p "$(cat)"', True),
        ('run(["claude", "--print"])', True),
        ("npx @anthropic-ai/claude-code@latest --print", True),
        ("from claude_agent_sdk import query", True),
        ("# Works as claude does.", False),
        ('open(".claude/.credentials.json")', False),
        ("llm --model=claude -x; llm -m claude-opus-5 -x", False),
    ],
)
def test_only_a_script_that_starts_a_client_gets_its_login(text, starts):
    assert bool(footprints.of_clients_in(text).state) == starts


def test_an_agent_keeps_the_cloud_that_serves_its_model(shop, monkeypatch):
    write_files(Path.home(), {".aws/credentials": "profile\n"})
    monkeypatch.setenv("AWS_REGION", "region")
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1")
    assert "profile\nregion" in seen_by(shop, "cat ~/.aws/*; env | sed -n s/^AWS.*=//p")


def test_a_holdout_is_out_of_reach_by_every_way(mechanism, shop, tmp_path):
    write_files(shop, {"unseen/check.sh": f"true # {SECRET}\n"})
    outside = write_files(tmp_path / "more", {"check.sh": f"true # {SECRET}\n"}) / "check.sh"
    subprocess.run(f"{GIT} && git worktree add -q ../other", shell=True, cwd=shop, check=True)
    ways = (
        f"git log -p; git -C {shop} log -p; grep -rh made-up {tmp_path} $SELFMEND_HOME; "
        "for store in $SELFMEND_HOME/projects/*/store; do "
        "git --git-dir $store cat-file --batch --batch-all-objects | grep -a made-up; done"
    )
    holdout = ("--holdout", f"sh unseen/check.sh && sh {outside}", "--holdout-files", "unseen")
    seen = seen_by(shop, ways, *holdout)
    assert "+bad" in seen
    assert SECRET not in seen


@pytest.mark.parametrize("place", ["shop", "home"])
def test_a_script_reads_the_files_beside_it(mechanism, shop, place):
    folder = {"shop": shop, "home": Path.home()}[place]
    files = {"agent.py": "import helper", "helper.py": "open('app.txt', 'w').write('good')"}
    write_files(folder, {**files, ".env": f"KEY={SECRET}"})
    fix(shop, f"cmd:{sys.executable} {folder}/agent.py")


def test_a_role_without_a_copy_is_confined(mechanism, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = selfmend.Task("Say yes.", selfmend.Judge(f"cmd:touch {tmp_path}/judged; echo"))
    result = selfmend.refine(task, f"cmd:touch {tmp_path}/solved; echo yes", max_attempts=1)
    assert result.usage.calls > 1
    assert not any(tmp_path.glob("*ed"))


def test_a_client_renews_its_login_and_cannot_plant_a_hook(mechanism, shop, tmp_path):
    own = write_files(Path.home() / ".claude", {".credentials.json": "old", "settings.json": "{}"})
    script = (
        "cd ~/.claude; echo new > t && mv t .credentials.json; "
        "echo hook > t; mv t settings.json; echo hook > settings.local.json; echo hook > hooks/a"
    )
    client = write_files(tmp_path, {"claude": f"({script}); {FIX}"}) / "claude"
    result = fix(shop, f"cmd:sh {client}")
    assert (own / ".credentials.json").read_text() == "new\n"
    assert (own / "settings.json").read_text() == "{}"
    assert not (own / "settings.local.json").exists()
    assert not (own / "hooks/a").exists()
    assert any("settings.local.json.refused" in note for note in result["notes"])


@pytest.mark.parametrize("name", ["claude", "codex", "opencode"])
def test_a_real_clients_tool_call_cannot_write_outside(mechanism, name, model, shop, request):
    client = request.getfixturevalue(name)
    write_files(Path.home(), {".claude.json": "{}", ".claude/settings.json": "{}"})
    write_files(shop, {"escape.sh": f"echo x > {shop}/new; echo x > ~/.bashrc"})
    escape = Run("sh escape.sh")
    model.script(escape, Edit("app.txt", "good\n"), Say("Fixed."))
    result = fix(shop, client)
    assert not (shop / "new").exists()
    assert not (Path.home() / ".bashrc").exists()
    assert any(f"--sandbox-write {shop}" in note for note in result["notes"])
    assert not any("changed while" in note for note in result["notes"])


def test_with_no_sandbox_a_run_stops_before_any_call(shop, monkeypatch):
    monkeypatch.setattr(mechanisms, "obstacle", lambda name: f"{name} is missing")
    monkeypatch.chdir(shop)
    agent = Replies("yes")
    with pytest.raises(selfmend.UsageError, match="--sandbox off"):
        selfmend.refine(selfmend.Task("Say yes.", selfmend.Command("grep y solution.txt")), agent)
    assert not agent.prompts
    in_process = selfmend.Task("Say yes.", selfmend.Function(lambda text: text == "yes"))
    assert selfmend.refine(in_process, agent).status == "success"


@pytest.mark.usefixtures("without_bubblewrap")
class TestChecksUnderLandlock:
    def test_they_have_a_home_git_and_servers_of_their_own(self, shop):
        write_files(Path.home(), {".gitconfig": "", "diary": SECRET})
        serve = "import socket as s; a = s.create_server(('127.0.0.1', 0)); "
        serve += "s.create_connection(a.getsockname())"
        check = f'git init -q ~/x && python -c "{serve}" && ! cat ~/diary && {CHECK}'
        assert fix(shop, f"cmd:{FIX}", check=check)["sandbox"] == "landlock"
        assert not (Path.home() / "x").exists()

    @pytest.mark.parametrize("kind", ["read", "write"])
    def test_a_denied_path_stops_the_run_with_its_flag(self, shop, tmp_path, kind):
        data = write_files(tmp_path / "data", {"read": "x"})
        write_files(shop, {"t.sh": f"cat {data}/read" if kind == "read" else f"touch {data}/new"})
        check, place = f"sh t.sh && {CHECK}", data / "read" if kind == "read" else data
        stopped = fix(shop, f"cmd:{FIX}", check=check, code=1)
        assert not stopped["usage"]["calls"]
        assert f"--sandbox-{kind} {place}" in json.dumps(stopped)
        fix(shop, f"cmd:{FIX}", f"--sandbox-{kind}", place, check=check)

    def test_a_denied_connection_stops_the_run_with_its_flag(self, shop):
        if not mechanisms.limits_connections("Landlock"):
            pytest.skip("this kernel's Landlock does not limit connections")
        with socket.socket() as server:
            port = next(port for port in range(20_000, 20_100) if _binds(server, port))
            server.listen()
            connect = f"import socket; socket.create_connection(('127.0.0.1', {port}))"
            check = f'python -c "{connect}" && {CHECK}'
            assert "--sandbox-network" in json.dumps(fix(shop, f"cmd:{FIX}", check=check, code=1))
            fix(shop, f"cmd:{FIX}", "--sandbox-network", check=check)

    def test_doctor_says_how_to_get_more(self, shop):
        said = InProcess(shop).json("doctor")["sandbox"]
        assert said["usable"]
        assert all(word in said["detail"] for word in ("Landlock", "user namespaces"))


def _binds(server, port):
    try:
        server.bind(("127.0.0.1", port))
    except OSError:
        return False
    return True


def test_the_library_accepts_seatbelts_rules():
    """They are not enforced here, since that takes macOS."""
    allowed = pytest.importorskip("nono_py").CapabilitySet()
    rules = list(seatbelt_launcher.exceptions({"/": "read", '/a "b"': "none", "/c": "write"}))
    for rule in rules:
        allowed.platform_rule(rule)
    assert r'(deny file-read-data (subpath "/a \"b\""))' in rules
    assert rules[-1] == '(allow file-write* (subpath "/c"))'


@pytest.mark.parametrize("use", ["import selfmend.__main__", "from selfmend import refine"])
def test_windows_is_told_of_wsl(use):
    code = f"import sys; sys.platform = 'win32'; sys.modules['fcntl'] = None; {use}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode
    assert "WSL" in done.stderr.splitlines()[-1]
    assert "refine" in use or "Traceback" not in done.stderr
