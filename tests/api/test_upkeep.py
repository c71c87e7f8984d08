"""What `gc` and `apply` leave alone, and what works on a full disk."""

import subprocess

import pytest

from tests.support.dashboard import write_plan
from tests.support.files import write_files
from tests.support.verbs import InProcess


@pytest.fixture
def selfmend(project):
    return InProcess(project)


def fix(selfmend, agent, *flags, code=0):
    arguments = ("--check", "test -e done", "--agent", agent.spec, "--max-attempts", 1, *flags)
    return selfmend.json("fix", *arguments, code=code)["run_id"]


def test_gc_keeps_what_waits_is_paused_or_was_never_applied(selfmend, project, scripted):
    write_plan(project, "Approve('go', 'Go?')")
    needed = {
        selfmend.json("run", "plan.py", code=3)["run_id"],
        fix(selfmend, scripted("echo 'Error code: 401 - invalid x-api-key' >&2; exit 1"), code=3),
        held := fix(selfmend, scripted("touch done"), "--no-apply"),
    }
    fix(selfmend, scripted("touch wrong"), code=1)

    collected = selfmend.json("gc", "--days", 0)

    assert (collected["deleted_runs"], set(collected["kept_runs"])) == (1, needed)
    selfmend("apply", held)
    assert selfmend.json("gc", "--days", 0)["deleted_runs"] == 1
    assert selfmend.json("gc", "--days", 0, "--force")["deleted_runs"] == 2


def test_apply_writes_a_lists_passes_and_refuses_its_failures(selfmend, project, scripted):
    tasks = "".join(f"  - {{id: {n}, description: Do {n}., check: test -e {n}}}\n" for n in "ab")
    agent = scripted("touch a", "touch wrong")
    flags = ("--agent", agent.spec, "--max-attempts", 1, "--no-apply")
    write_files(project, {"tasks.yaml": f"limit: 1\ntasks:\n{tasks}"})
    selfmend("build", "tasks.yaml", *flags, code=1)

    assert "Attempt 1 of b did not pass" in selfmend("apply", "last", code=1).stderr

    assert [(project / name).exists() for name in ("a", "wrong")] == [True, False]


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=12m", "none", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "-l", disk], check=True)


def test_gc_diff_and_undo_work_however_often_the_disk_fills(small_disk, scripted, monkeypatch):
    monkeypatch.setenv("SELFMEND_HOME", str(small_disk / "state"))
    root = write_files(small_disk / "project", {"a": "old", "data": "1" * 10**6})
    fix(selfmend := InProcess(root), scripted("touch done; echo new > a"))

    def when_full(*arguments):
        subprocess.run("cat /dev/zero >> other", shell=True, cwd=small_disk, capture_output=True)
        return selfmend.json(*arguments)

    assert when_full("gc")["freed_bytes"] > 10**6
    assert "+new" in when_full("diff", "last")["diff"]
    assert when_full("undo", "last")["paths"] == ["a", "done"]
    assert when_full("gc", "--days", 0)["deleted_runs"] == 1
    assert (root / "a").read_text() == "old"
