"""A run can be ended anywhere, leaves nothing running, and goes on without forgetting."""

import json
import os
import signal
import sys

import psutil
import pytest

from tests.support.files import write_files
from tests.support.projects import FIX, calc, eventually, writes
from tests.support.verbs import UNITTEST


def hang(marker):
    """A step that waits, with a child in a session of its own."""
    child = f"import os, time; os.setsid(); open('{marker}', 'w'); "
    return f'{sys.executable} -c "{child} time.sleep(600)" & sleep 600'


def pid_of_child(marker):
    """As we see it. In its sandbox it has another."""
    eventually(marker.exists)
    (pid,) = (
        process.pid
        for process in psutil.process_iter(["cmdline"])
        if any(f"open('{marker}'" in word for word in process.info["cmdline"] or ())
    )
    return pid


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def hanging(selfmend, scripted, tmp_path):
    """A run that has made one attempt and is waiting for its second, and that agent's child."""
    marker = tmp_path / "waiting"
    agent = scripted(writes(calc(2)), hang(marker), FIX)
    arguments = ("fix", "--check", UNITTEST, "--agent", agent.spec, "--json")
    with selfmend.start(*arguments, start_new_session=True) as process:
        yield process, pid_of_child(marker)
        process.kill()


def assert_resumes(selfmend):
    result = selfmend.json("resume", "last")
    assert [attempt["score"] for attempt in result["history"]] == [0.4, 1.0]
    assert result["usage"]["calls"] == 3


def test_after_kill_9_no_child_is_left_and_no_spend_is_forgotten(
    selfmend, selfmend_process, hanging
):
    process, child = hanging

    process.kill()

    eventually(lambda: is_gone(child))
    crashed = selfmend.json("show", "last")
    assert (crashed["status"], crashed["score"]) == ("crashed", 0.4)
    assert_resumes(selfmend_process)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_interrupts_the_run(selfmend, hanging, number):
    process, child = hanging

    os.killpg(process.pid, number)

    assert json.loads(process.communicate()[0])["status"] == "interrupted"
    assert process.returncode == 130
    assert is_gone(child)
    assert_resumes(selfmend)


def test_a_live_run_has_one_owner_and_can_be_stopped_from_elsewhere(selfmend, hanging):
    process, child = hanging
    assert [run["status"] for run in selfmend.json("runs")] == ["running"]
    assert "selfmend stop" in selfmend("resume", "last", code=2).stderr

    assert selfmend.json("stop", "last")["status"] == "interrupted"

    assert process.wait() == 130
    assert is_gone(child)
    assert_resumes(selfmend)


def test_a_kill_during_the_check_wastes_no_call(selfmend, scripted, tmp_path):
    mark = tmp_path / "checking"
    stall = f"import os, time\nif not os.path.exists('{mark}'):\n    os.mkdir('{mark}')\n"
    agent = scripted(writes(f"{stall}    time.sleep(600)\n{calc(5)}"))
    arguments = ("fix", "--check", UNITTEST, "--agent", agent.spec, "--sandbox", "off")
    with selfmend.start(*arguments) as process:
        eventually(mark.exists)
        process.kill()

    result = selfmend.json("resume", "last")

    assert (result["status"], result["usage"]["calls"]) == ("success", 1)


def test_a_spent_limit_stays_spent_until_it_is_raised(selfmend, scripted):
    selfmend.fix(scripted(writes(calc(2)), FIX), "--max-attempts", 1, code=1)

    assert selfmend.json("resume", "last", code=1)["usage"]["calls"] == 1
    assert selfmend.json("resume", "last", "--max-attempts", 2)["usage"]["calls"] == 2
    assert selfmend.json("resume", "last")["usage"]["calls"] == 2


def test_a_paused_run_tries_again_at_once(selfmend, scripted):
    agent = scripted("echo 'Error: 401 Unauthorized: invalid API key' >&2; exit 1", FIX)
    assert selfmend.fix(agent, code=3)["history"] == []

    assert len(selfmend.json("resume", "last")["history"]) == 1


def test_a_plateau_can_be_resumed_with_another_agent(selfmend, scripted):
    stuck = selfmend.fix(scripted(writes(calc(2))), "--no-interventions", code=1)
    assert stuck["status"] == "plateau_detected"

    assert selfmend.json("resume", "last", "--agent", scripted(FIX).spec)["best_iteration"] == 4


def test_new_requirements_keep_the_history_and_start_the_scores_again(selfmend, scripted):
    agent = scripted(writes(calc(4)), writes(calc(1)))
    selfmend.fix(agent, "--max-attempts", 1, code=1)

    result = selfmend.json("resume", "last", "--task", "Use no branches.", code=1)

    assert [attempt["score"] for attempt in result["history"]] == [0.8, 0.2]
    assert (result["score"], result["best_iteration"]) == (0.2, 2)
    assert "Use no branches." in agent.prompts[1]


def test_after_a_conflict_a_run_goes_on_from_the_users_files(selfmend, scripted, project):
    agent = scripted(f"{writes(calc(3), project / 'calc.py')}; {FIX}", FIX)
    selfmend.fix(agent, code=3)

    assert selfmend.json("resume", "last")["applied"]
    assert calc(3) in agent.prompts[1]


def test_the_check_is_pinned_when_the_run_starts(selfmend, scripted, project):
    selfmend.fix(scripted(writes(calc(2))), "--max-attempts", 1, code=1)
    write_files(project, {"selfmend.toml": "check = 'true'\n"})

    assert selfmend.json("resume", "last", code=1)["score"] == 0.4
