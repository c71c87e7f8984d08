"""A run stops before any call when selfmend withholds what the check needs, and only then."""

import shlex
import socket
import tempfile
from pathlib import Path

import pytest

from selfmend import Command, Task, refine
from selfmend.workspace import carried
from tests.support.files import write_files
from tests.support.projects import FIX, Replies, calc, reply
from tests.support.repositories import commit_all
from tests.support.tools import require

CHECK = "python -m unittest -q"
SECRET = "s3cr3t-of-the-user"
OUTSIDE = "socket.create_connection(('192.0.2.1', 80), 1)"  # Only ever run with no network.
AGAIN = "again, to see"


def suite(body="pass", skip_unless="True", reason=""):
    return f"""
import os, pathlib, shutil, socket, subprocess, unittest
from calc import double

def works(function):
    try:
        function()
    except OSError:
        return False
    return True

class T(unittest.TestCase):
    def test_double(self):
        self.assertEqual(double(4), 8)
    @unittest.skipUnless({skip_unless}, {reason!r})
    def test_other(self):
        {body}
"""


@pytest.fixture
def fix(project, monkeypatch):
    """Runs `refine` on a project with a real bug and these tests. Its advice is the command's."""
    require("bwrap")
    monkeypatch.setattr("selfmend.api.tasks.for_library", lambda result: result)

    def run(tests, check=CHECK, files=None, sandbox="require", **settings):
        write_files(project, {"test_calc.py": tests, "calc.py": calc(0), **(files or {})})
        events, agent = [], Replies(reply(5))
        task = Task("", Command(check), dir=project)
        settings |= {"max_attempts": 1, "sandbox": sandbox}
        result = refine(task, agent, on_event=events.append, **settings)
        run.experimented = any(AGAIN in getattr(event, "text", "") for event in events)
        return result

    return run


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def assert_stopped(result, *words):
    assert (result.status, result.usage.calls) == ("evaluation_failed", 0), result.recommendation
    assert [word for word in words if word not in result.recommendation] == [], result


def assert_fixed(result):
    assert result.status == "success", result.recommendation
    assert result.applied


@pytest.mark.parametrize(
    "tests",
    [suite(OUTSIDE), suite(skip_unless=f"works(lambda: {OUTSIDE})", reason="no internet")],
    ids=["fails", "skips"],
)
def test_a_test_that_needs_the_network_stops_the_run(fix, tests):
    assert_stopped(fix(tests), "T.test_other", "--sandbox-network", "--no-sandbox-network")


def test_a_user_who_chose_no_network_is_not_stopped(fix):
    tests = suite(skip_unless=f"works(lambda: {OUTSIDE})", reason="no internet")
    result = fix(tests, sandbox_network=False)
    assert_fixed(result)
    assert "Skipped: 1 test: no internet (1)." in result.notes


def test_a_check_that_waits_for_the_network_until_its_timeout_stops_the_run(fix):
    check = f'while ! python -c "import socket; {OUTSIDE}"; do sleep 1; done'
    assert_stopped(fix(suite(), check, check_timeout=4), "--sandbox-network")


def test_an_installer_that_names_the_network_only_in_warnings_stops_the_run(fix):
    said = "ERROR: Could not find a version that satisfies the requirement x (from versions: none)"
    check = f'python -c "import socket; {OUTSIDE}" 2>&1 | sed s/^/WARNING:/; echo "{said}"; false'
    assert_stopped(fix(suite(), check), "--sandbox-network")


def test_an_attempt_at_the_network_that_does_not_matter_is_only_noted(fix):
    result = fix(suite(f"works(lambda: {OUTSIDE})"))
    assert_fixed(result)
    assert any("--sandbox-network" in note for note in result.notes)
    assert not fix.experimented


def test_npm_does_not_count_as_a_check_that_wants_the_network(fix, monkeypatch):
    require("npm")
    monkeypatch.delenv("CI", raising=False)  # With it, npm looks for no update.
    result = fix(suite(), "npm test", {"package.json": f'{{"scripts": {{"test": "{CHECK}"}}}}'})
    assert_fixed(result)
    assert not any("--sandbox-network" in note for note in result.notes)


def test_a_bug_that_only_speaks_of_the_network_is_fixed(fix, port):
    bug = f"def double(n): raise OSError('Connection refused: localhost:{port}; gaierror')"
    assert_fixed(fix(suite(), files={"calc.py": bug}))
    assert not fix.experimented


@pytest.mark.parametrize("shape", ["{}", "assert works(lambda: {})"], ids=["said", "swallowed"])
def test_a_service_on_the_users_loopback_stops_the_run_until_it_is_allowed(fix, port, shape):
    tests = suite(shape.format(f"socket.create_connection(('127.0.0.1', {port}))"))
    assert_stopped(fix(tests), f"port {port}", "T.test_other", "--sandbox-network")
    assert_fixed(fix(tests, sandbox_network=True))


def test_a_port_that_is_closed_at_home_too_stops_nothing(fix, port):
    closed = "works(lambda: socket.create_connection(('127.0.0.1', 1)))"
    assert_fixed(fix(suite(f"{port}", skip_unless=closed, reason="no server running")))


def test_only_the_variables_that_matter_are_named_and_resume_goes_on(
    project, selfmend, scripted, monkeypatch
):
    for name in ("DB_HOST", "DB_NAME", "APP_COLOUR", "APP_SIZE", "ALREADY"):
        monkeypatch.setenv(name, "something")
    needs = "os.getenv('DB_HOST') and os.getenv('DB_NAME') and os.getenv('ALREADY')"
    tests = suite("os.getenv('APP_COLOUR'), os.getenv('APP_SIZE')", needs, "no database")
    write_files(project, {"test_calc.py": tests})
    agent = scripted(FIX)

    flags = ("--check", CHECK, "--agent", agent.spec, "--sandbox-env", "ALREADY")
    stopped = selfmend.json("fix", *flags, code=1)
    assert (stopped["status"], agent.prompts) == ("evaluation_failed", [])
    assert "APP_" not in stopped["recommendation"]

    resumed = selfmend.json(*shlex.split(stopped["error"]["suggestion"].split("`")[1])[1:])
    assert resumed["status"] == "success"
    assert not any("Skipped" in note for note in resumed["notes"])


def test_a_variable_that_the_user_chose_to_withhold_stops_nothing(fix, monkeypatch):
    monkeypatch.setenv("DB_URL", "sqlite://")
    assert_fixed(fix(suite(skip_unless="os.getenv('DB_URL')"), sandbox_env=["!DB_*"]))
    assert not fix.experimented


def test_ordinary_skips_are_counted_and_cost_no_run(fix, monkeypatch):
    monkeypatch.setenv("ONLY_IN_DOCS", "1")
    tests = suite(skip_unless="os.getenv('UNSET_AT_HOME')", reason="only on Windows")
    files = {"calc.py": calc(5), "README.md": "$ONLY_IN_DOCS", ".github/ci.yml": "ONLY_IN_DOCS"}
    result = fix(tests, files=files)
    assert "nothing to fix" in result.recommendation
    notes = [note for note in result.notes if not note.startswith("Isolation of")]
    assert notes == ["Skipped: 1 test: only on Windows (1)."]
    assert not fix.experimented


@pytest.mark.parametrize(
    ("name", "value"),
    [("API_TOKEN", SECRET), ("PGPASSWORD", "short"), ("DB_URL", f"postgres://me:{SECRET}@db/x")],
)
def test_an_experiment_gets_no_secret(fix, monkeypatch, tmp_path, name, value):
    monkeypatch.setenv(name, value)
    (leak := tmp_path / "leak").touch()
    tests = suite(f"open('{leak}', 'a').write(os.environ['{name}'])", f"os.getenv('{name}')")
    assert_stopped(fix(tests, sandbox_write=[str(leak)]), f"--sandbox-env {name}")
    assert "stand-in" in leak.read_text()
    assert SECRET not in leak.read_text()
    assert value not in leak.read_text()


def test_a_test_that_passes_only_without_a_variable_is_not_nothing_to_fix(fix, monkeypatch):
    monkeypatch.setenv("APP_MODE", "strict")
    tests = suite("assert os.getenv('APP_MODE') != 'strict'")
    assert_stopped(fix(tests, files={"calc.py": calc(5)}), "--sandbox-env APP_MODE")


def test_a_missing_variable_is_found_behind_a_test_that_fails_either_way(fix, monkeypatch):
    monkeypatch.setenv("APP_SIZE", "4")
    tests = suite("assert double(int(os.environ['APP_SIZE'])) == 8")
    assert_stopped(fix(tests), "--sandbox-env APP_SIZE")


def test_a_stand_in_that_the_code_rejects_is_only_a_doubt(fix, monkeypatch):
    monkeypatch.setenv("API_KEY", "0xabcdef0123")
    result = fix(suite("int(os.getenv('API_KEY', '0'), 16)"))
    assert_fixed(result)
    assert any("API_KEY" in note for note in result.notes)


def test_a_test_that_fails_once_by_chance_blames_no_variable(fix, monkeypatch, tmp_path):
    monkeypatch.setenv("APP_COLOUR", "red")
    (runs := tmp_path / "runs").touch()
    body = f"os.getenv('APP_COLOUR'); f = open('{runs}', 'a'); f.write('x'); assert f.tell() != 2"
    assert_fixed(fix(suite(body), sandbox_write=[str(runs)]))


def test_a_shell_check_that_skips_a_step_stops_the_run(fix, monkeypatch):
    monkeypatch.setenv("TARGET", "staging")
    result = fix(
        suite(), "sh check.sh", {"check.sh": 'test -n "$TARGET" || echo "skip: no TARGET"'}
    )
    assert_stopped(result, "--sandbox-env TARGET")


def test_a_skip_that_a_broken_import_hid_is_found_before_the_pass_is_applied(fix, monkeypatch):
    monkeypatch.setenv("DB_URL", "sqlite://")
    result = fix(suite(skip_unless="os.getenv('DB_URL')"), files={"calc.py": ""})
    assert (result.status, result.applied) == ("evaluation_failed", False)
    assert "--sandbox-env DB_URL" in result.recommendation


def test_the_holdouts_baseline_is_examined_too(fix, monkeypatch):
    monkeypatch.setenv("DB_URL", "sqlite://")
    files = {"hidden_tests.py": suite(skip_unless="os.getenv('DB_URL')")}
    result = fix(suite(), files=files, holdout="python -m unittest hidden_tests")
    assert_stopped(result, "hidden_tests.T.test_other", "--sandbox-env DB_URL")


@pytest.mark.parametrize(
    ("tests", "flag"),
    [
        (suite("open('../shared/data')"), "shared/data"),
        (suite(skip_unless="(pathlib.Path.home() / 'corpus').exists()"), "'~/corpus'"),
        (suite(skip_unless="os.path.exists(os.path.expanduser('~/.netrc'))"), "'~/.netrc'"),
    ],
    ids=["sibling", "home", "credential"],
)
def test_a_path_that_only_the_user_sees_stops_the_run(fix, tmp_path, tests, flag):
    write_files(tmp_path, {"shared/data": "1"})
    write_files(Path.home(), {"corpus/one": "1", ".netrc": SECRET})
    assert_stopped(fix(tests), "--sandbox-read", flag, "T.test_other")


def test_a_link_that_came_with_the_repository_opens_nothing_unasked(fix, project, tmp_path):
    write_files(tmp_path, {"diary/page": SECRET})
    (project / "data").symlink_to(tmp_path / "diary")
    commit_all(project)
    tests = suite("open('data/page')")
    assert_stopped(fix(tests), f"--sandbox-read {tmp_path / 'diary'}")
    assert_fixed(fix(tests, sandbox_read=[str(tmp_path / "diary")]))


def test_an_experiment_uncovers_no_credential(fix, tmp_path):
    write_files(Path.home(), {".aws/config": SECRET})
    (leak := tmp_path / "leak").touch()
    body = f"open('{leak}', 'a').write('read: ' + open(os.path.expanduser('~/.aws/config')).read())"
    assert_stopped(fix(suite(body), sandbox_write=[str(leak)]), "~/.aws/config")
    assert leak.read_text() == "read: "


def test_a_socket_is_named_but_never_reached(fix):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(path := f"{folder}/db.sock")
        server.listen()
        server.setblocking(False)
        assert_stopped(fix(suite(f"socket.socket(socket.AF_UNIX).connect('{path}')")), path)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_file_that_a_failing_test_merely_writes_stops_nothing(fix, tmp_path):
    (left_over := tmp_path / "out.txt").touch()
    assert_fixed(fix(suite(f"open('{left_over}', 'w').close(); assert double(1) == 2")))


def test_a_program_out_of_reach_is_not_called_uninstalled(fix, monkeypatch):
    tool = write_files(Path.home(), {"my-runner": f"#!/bin/sh\n{CHECK}"}) / "my-runner"
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.home()), prepend=":")
    assert_stopped(fix(suite(), "my-runner"), "--sandbox-read '~/my-runner'")
    assert_stopped(fix(suite(), "no-such-runner"), "cannot start")


def test_a_write_outside_the_copy_names_its_flag(fix, tmp_path):
    (cache := tmp_path / "cache").mkdir()
    result = fix(suite(f"open('{cache}/new', 'w')"), sandbox_read=[str(cache)])
    assert_stopped(result, f"--sandbox-write {cache}")


def test_a_file_too_large_to_copy_stops_an_unsandboxed_check(fix, monkeypatch):
    for limit in ("SMALL", "IGNORED"):
        monkeypatch.setattr(carried, limit, carried.Size(9, 10))
    files = {".gitignore": "big.bin", "big.bin": "x" * 100}
    assert_stopped(fix(suite("open('big.bin')"), files=files, sandbox="off"), "big.bin is ignored")


PLAN = """
from selfmend import Agent, Command, Supervisor

def plan(ctx):
    return Supervisor(
        Agent("a", "Fix it.", check=Command({check!r})),
        Agent("b", "Tidy it.", check=Command({check!r}), refactor=True),
        goal=Command({goal!r}),
    )
"""


def test_a_plan_experiments_once_for_all_its_nodes(
    project, selfmend, scripted, monkeypatch, tmp_path
):
    monkeypatch.setenv("APP_COLOUR", "1")
    (runs := tmp_path / "runs").touch()
    tests = f"import os\nif os.getenv('APP_COLOUR'): open('{runs}', 'a').write('x')\n"
    files = {"test_calc.py": tests + suite(skip_unless="False", reason="later")}
    write_files(project, files | {"plan.py": PLAN.format(goal=CHECK, check=CHECK)})
    agent = scripted(FIX, "echo 1 >> notes")
    result = selfmend.json("run", "plan.py", "--agent", agent.spec, "--sandbox-write", runs)
    assert runs.read_text() == "x"
    assert result["notes"].count("Skipped: 1 test: later (1).") == 1


def test_a_goal_whose_test_skips_for_want_of_a_variable_is_no_success(
    project, selfmend, scripted, monkeypatch
):
    monkeypatch.setenv("DB_URL", "sqlite://")
    files = {"test_calc.py": suite(), "whole.py": suite(skip_unless="os.getenv('DB_URL')")}
    write_files(project, files | {"plan.py": PLAN.format(goal=f"{CHECK} whole", check=CHECK)})
    result = selfmend.json("run", "plan.py", "--agent", scripted(FIX, "date >> notes").spec, code=1)
    assert result["status"] == "evaluation_failed"
    assert "--sandbox-env DB_URL" in result["recommendation"]
