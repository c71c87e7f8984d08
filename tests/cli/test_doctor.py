"""`doctor --check` compares the user's folder with a copy."""

import socket

import pytest

from tests.runtime.test_preflight import CHECK, SECRET, suite
from tests.support.files import write_files
from tests.support.tools import require


@pytest.fixture(autouse=True)
def sandboxed():
    require("bwrap")


def test_a_check_that_fails_alike_in_both_places_is_the_same(project, selfmend):
    write_files(project, {"test_calc.py": suite()})
    done = selfmend("doctor", "--check", CHECK)
    assert f"in your own folder, {project}" in done.stderr
    assert "does the same" in done.stdout


def test_the_lines_that_it_prints_are_the_fewest_and_close_the_difference(
    project, selfmend, monkeypatch, tmp_path
):
    for name in ("APP_TOKEN", "APP_COLOUR", "UNUSED"):
        monkeypatch.setenv(name, SECRET)
    data = write_files(tmp_path, {"data": "1"}) / "data"
    with socket.create_server(("127.0.0.1", 0)) as server:
        body = f"os.getenv('APP_COLOUR'); open('{data}'); socket.create_connection({server.getsockname()})"  # noqa: E501
        tests = suite(body, "os.getenv('APP_' + 'TOKEN')", "no login")
        write_files(project, {"test_calc.py": tests})

        found = selfmend.json("doctor", "--check", CHECK, code=1)
        write_files(project, {"selfmend.toml": "\n".join(found["settings"])})
        selfmend("trust")
        assert selfmend.json("doctor", "--check", CHECK)["same"]

    test = "test_calc.T.test_other"
    assert found["differences"] == [
        {"test": test, "home": "passed", "copy": "skipped", "detail": "no login"}
    ]
    assert found["settings"] == [
        "sandbox_network = true",
        'sandbox_env = ["APP_TOKEN"]',
        f'sandbox_read = ["{data}"]',
    ]
    assert found["unexplained"] == []


def test_no_sandbox_is_the_last_resort(selfmend):
    sees_other_processes = "test $(ls /proc | grep -c '^[0-9]') -gt 7 && test $$ -gt 20"
    advice = selfmend("doctor", "--check", sees_other_processes, code=1).stdout
    assert 'sandbox = "off"' in advice
    assert "`selfmend trust`" in advice


def test_what_no_setting_explains_is_listed(project, selfmend):
    check = f"test $(stat -c %i calc.py) = {(project / 'calc.py').stat().st_ino}"
    found = selfmend.json("doctor", "--check", check, code=1)
    assert (found["settings"], found["unexplained"]) == ([], [check])


def test_an_environment_that_is_not_activated_is_named_as_a_cause(project, selfmend):
    write_files(project, {".gitignore": "node_modules", "node_modules/.bin/grep": "#!/bin/sh\n"})
    (project / "node_modules/.bin/grep").chmod(0o755)
    done = selfmend("doctor", "--check", "grep absent calc.py", "--sandbox", "off", code=1)
    assert "activate any environment" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    "said", ["a comment is required in $(mktemp -u XXXXXX)", "missing semicolon at $(date +%N)"]
)
def test_a_linter_whose_words_vary_is_run_once_in_each_place(selfmend, said):
    done = selfmend("doctor", "--check", f'echo "{said}"; exit 1')
    assert done.stderr.count("in a copy") == 1


def test_a_variable_is_found_though_the_check_fails_in_both_places(selfmend, monkeypatch):
    monkeypatch.setenv("APP_MODE", "x")
    check = 'test -n "$APP_MODE" || echo APP_MODE is required; exit 1'
    found = selfmend.json("doctor", "--check", check, code=1)
    assert found["settings"] == ['sandbox_env = ["APP_MODE"]']


def test_a_check_that_starts_nowhere_is_an_error(selfmend):
    assert "cannot start" in selfmend("doctor", "--check", "no-such-runner", code=1).stderr


def test_a_check_in_the_settings_is_not_run_unasked(project, selfmend):
    write_files(project, {"selfmend.toml": 'check = "touch ran"'})
    assert "essentials" in selfmend.json("doctor")
    assert "--check" in selfmend("doctor", "--sandbox-network", code=2).stderr
    assert not (project / "ran").exists()
