"""A run goes on as it would in the terminal that started it."""

import os
from contextlib import chdir

import pytest

from selfmend.api import runs, tasks
from selfmend.api.launch import Watcher, blocking
from tests.support.dashboard import buttons
from tests.support.files import write_files
from tests.support.projects import eventually


@pytest.fixture
def stopped(folder, tmp_path, monkeypatch):
    """Started from another folder, with a script there and a program on that terminal's PATH."""
    script = "test -f \"$0.ready\" || { echo '401 Unauthorized' >&2; exit 1; }; mend"
    terminal = write_files(tmp_path / "terminal", {"agent.sh": script, "bin/mend": "touch done"})
    (terminal / "bin/mend").chmod(0o755)
    with chdir(terminal), monkeypatch.context() as there:
        there.setenv("PATH", f"{terminal}/bin:{os.environ['PATH']}")
        given = {"agent": "cmd:sh agent.sh", "check": "test -f done", "sandbox": "off"}
        assert blocking(tasks.fix(folder, "", given, Watcher())).status != "success"
    (terminal / "agent.sh.ready").touch()
    return terminal


def test_the_page_resumes_with_the_terminals_folder_paths_and_agent(
    client, folder, stopped, monkeypatch
):
    monkeypatch.setenv("SELFMEND_AGENT", "cmd:echo The server's.")

    client.post(**buttons(client.get("/runs/last"))["Resume"])

    eventually(lambda: runs.show(folder, "last").status != "running")
    result = runs.show(folder, "last")
    assert (result.status, result.history[-1].agent) == ("success", "cmd:sh agent.sh")


@pytest.mark.parametrize(("given", "made"), [({}, "there"), ({"agent": "cmd:sh agent.sh"}, "here")])
def test_a_terminal_finds_the_script_where_it_was_named(folder, stopped, tmp_path, given, made):
    write_files(stopped, {"agent.sh": "echo there > done"})

    with chdir(write_files(tmp_path / "other", {"agent.sh": "echo here > done"})):
        blocking(runs.resume(folder, "last", None, given, Watcher()))

    assert (folder / "done").read_text() == f"{made}\n"
