"""A job's checks get no more than its worker was started with."""

import json

import pytest

from selfmend import UsageError
from selfmend.core.settings import Settings
from selfmend.workers.protection import WorkerProtection
from selfmend.workspace.sandbox import Isolation
from tests.support.files import write_files
from tests.support.tools import require

LIMIT = Isolation("require", None, ("APP_*", "!APP_KEY"), ("~",), ("/cache/a",))


@pytest.mark.parametrize(
    ("asked", "limit", "given", "lacking"),
    [
        ({}, LIMIT, Isolation("require", env=("!APP_KEY",)), None),
        ({"sandbox": "off"}, Isolation(), Isolation(), "--sandbox off"),
        ({"sandbox": "off"}, LIMIT, LIMIT, "--sandbox off"),
        ({"sandbox": "off"}, Isolation("off"), Isolation("off"), None),
        ({"sandbox": "require"}, Isolation("off"), Isolation("require"), None),
        ({"sandbox_network": True}, Isolation(), Isolation(), "--sandbox-network"),
        ({"sandbox_network": True}, Isolation(network=True), Isolation(network=True), None),
        ({"sandbox_read": "/data/../etc"}, Isolation(readable=("/data",)), Isolation(), "/etc"),
        ({"sandbox_read": "~/.ssh"}, Isolation(readable=("~",)), Isolation(readable=("~",)), None),
        ({"sandbox_write": "/"}, Isolation(readable=("/a",)), Isolation(readable=("/a",)), "write"),
        ({"sandbox_write": "/a/"}, Isolation(writable=("/a",)), Isolation(writable=("/a",)), None),
    ],
)
def test_a_job_gets_what_both_allow_and_is_told_the_rest(asked, limit, given, lacking):
    protection, settings = WorkerProtection(limit), Settings(**asked)

    assert Isolation.of(protection.confine(settings)) == given
    assert lacking in protection.warning(settings) if lacking else not protection.warning(settings)


def test_a_pattern_gets_only_the_variables_that_the_worker_passes_on(monkeypatch):
    for name in ("APP_COLOUR", "APP_KEY", "DIARY"):
        monkeypatch.setenv(name, "value")
    protection, settings = WorkerProtection(LIMIT), Settings(sandbox_env="*")

    variables = Isolation.of(protection.confine(settings)).variables()

    assert [name for name in variables if variables[name] == "value"] == ["APP_COLOUR"]
    assert "--sandbox-env '*'" in protection.warning(settings)


def task(team, check):
    tasks = {"tasks": [{"id": "a", "description": "Finish <a>.", "check": check}]}
    return write_files(team.folder, {"tasks.json": json.dumps(tasks)}) / "tasks.json"


async def test_a_run_without_a_sandbox_is_still_sandboxed_on_a_worker(team, monkeypatch):
    require("bwrap")
    monkeypatch.setenv("DIARY", str(write_files(team.folder, {"diary": "words"}) / "diary"))
    team.hire()
    tasks = task(team, 'test -f a || { echo "saw [$(cat "$DIARY" 2>&-)]"; false; }')

    agent = team.agent("echo b > b")
    result = await team.build(tasks, agent, sandbox="off", max_attempts=1, interventions=False)

    assert "saw []" in result.history[0].feedback
    assert "started without `--sandbox off`" in team.said


@pytest.mark.parametrize(
    ("settings", "reason"), [({}, "--sandbox-read .*diary"), ({"setup": "true"}, "--setup has")]
)
async def test_commands_that_would_widen_the_sandbox_are_refused(team, settings, reason):
    diary = write_files(team.folder, {"diary": "words"}) / "diary"
    team.hire(limit=Isolation(network=False))

    with pytest.raises(UsageError, match=reason):
        await team.build(task(team, f"cat {diary}; false"), team.agent(), **settings)
    assert team.asked == []
