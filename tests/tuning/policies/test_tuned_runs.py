import asyncio
import json
from dataclasses import asdict

import pytest

from selfmend import Command, Config, Function, RSILoop, Task, Verdict, refine
from selfmend.api import (
    changes,
    listings,
    plans,
    replays,
    runs,
)
from selfmend.api.home import open_home
from selfmend.api.launch import Watcher
from selfmend.core.change import Change
from selfmend.ledger.changes import Changes
from selfmend.tuning.policies.tweaks import TrialDetails, Tweak
from tests.support.projects import Replies

TASK = Task("Say yes.", check=Function(lambda reply: reply == "yes"))
CHECK = Command("grep -q yes answer")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("selfmend.core.defaults.FIRST_DELAY", 0.001)


def store(tweak, status="verified", **details):
    details = asdict(
        TrialDetails(tweak, "lessons", "p", version=int(status == "verified"), **details)
    )
    with open_home(".") as home:
        return Changes(home.ledger).add(
            Change("policy", "fix", "", tweak.diff, status, details=details)
        )


def recorded():
    return RSILoop(Config()).observer.load_outcomes()


def test_a_run_waits_out_as_many_outages_as_its_policy_says():
    script = [*[ConnectionError("429 Too Many Requests")] * 7, "yes"]
    assert refine(TASK, Replies(*script)).status == "paused"

    store(Tweak({"retries": 6}, {"retries": 8}))

    assert refine(TASK, Replies(*script)).status == "success"
    assert [outcome.policy_version for outcome in recorded()] == [0, 1]


@pytest.mark.parametrize(("own", "passes"), [({}, False), ({"agent_timeout": "20m"}, True)])
def test_the_policys_timeout_holds_unless_the_user_set_one(own, passes):
    async def slow(_prompt):
        await asyncio.sleep(1)
        return "yes"

    store(Tweak({"timeout": 1200}, {"timeout": 0.1}))

    assert (refine(TASK, slow, max_attempts=1, **own).status == "success") == passes


async def test_a_node_that_begins_after_a_resume_gets_the_tuned_timeout(tmp_path):
    plan = "Human('go', 'Now?'), Agent('fix', 'Say yes.', check=Command('false'), max_attempts=1)"
    (file := tmp_path / "plan.py").write_text(f"from selfmend import *\nplan = lambda _: [{plan}]")
    store(Tweak({"timeout": 1200}, {"timeout": 0.1}))
    await plans.run(tmp_path, "run", file, {}, {"agent": "cmd:sleep 5"}, Watcher())

    result = await runs.answer(tmp_path, "last", "go", "Yes.", {}, Watcher())

    assert "timed out" in result.history[0].feedback


def test_the_router_learns_that_the_first_agent_is_no_use():
    def useless(_prompt):
        return "no"

    def able(_prompt):
        return "yes"

    for _ in range(15):
        assert len(refine(TASK, [useless, able], max_attempts=2).history) == 2

    store(Tweak({"routing": "fixed"}, {"routing": "success"}))

    assert len(refine(TASK, [useless, able], max_attempts=2).history) == 1


def test_a_lesson_from_failed_runs_reaches_later_prompts(tmp_path):
    task = Task("Say yes.", check=Function(lambda _: Verdict(0, "Too long a reply.")))
    failed = [refine(task, Replies("no"), max_attempts=1).run_id for _ in range(3)]
    evidence = [{"failure": number, "quote": "Too long"} for number in (1, 2, 3)]
    writer = Replies(json.dumps({"evidence": evidence, "lesson": "Be brief."}))
    (fix,) = RSILoop(Config()).write_lessons(writer).fixes
    assert changes.approve(tmp_path, fix.id).details["learnt_from"] == failed[::-1]

    agent = Replies("yes")
    for _ in range(18):
        refine(TASK, agent)

    taught = ["Be brief." in prompt for prompt in agent.prompts]
    assert taught == [outcome.arm == "new" for outcome in recorded()[3:]]
    assert set(taught) == {True, False}


async def test_a_resumed_run_keeps_the_policy_that_it_began_with(scripted, tmp_path):
    agent = scripted("echo no > answer", "echo yes > answer")
    lesson = store(Tweak(lesson="Be brief."))
    run = refine(Task("", check=CHECK, dir="."), agent.spec, max_attempts=1)
    changes.rollback(tmp_path, lesson.id)

    resumed = await runs.resume(tmp_path, run.run_id, None, {"max_attempts": 2}, Watcher())

    assert resumed.status == "success"
    assert ["Be brief." in prompt for prompt in agent.prompts] == [True, True]


async def test_replay_uses_each_tasks_own_files_once_and_leaves_no_trace(scripted, tmp_path):
    agent = scripted(
        "grep -q Say.yes $(ls $(dirname $0)/prompt.* | tail -1) && cat seed > answer; echo"
    )
    ran = []
    for seed in ("yes 0", "yes 0", "yes 1", "yes 2", "yes 2"):
        (tmp_path / "seed").write_text(seed)
        ran.append(refine(Task("", check=CHECK, dir="."), agent.spec, max_attempts=1).run_id)
    (tmp_path / "seed").write_text("no")
    change = store(Tweak(lesson="Say yes."), "proposed", learnt_from=(ran[0],))
    changes.approve(tmp_path, change.id)

    first, again = [await replays.improve_by_replay(tmp_path, {}, print) for _ in range(2)]

    assert (first.replay.tasks, first.replay.usage.calls, again.replay.tasks) == (2, 4, 0)
    evidence = changes.find(tmp_path, change.id).evidence
    assert (evidence["old"]["successes"], evidence["new"]["successes"]) == (0, 2)
    assert [path.name for path in tmp_path.iterdir()] == ["seed"]
    assert (listings.page(tmp_path, listings.Wanted(), 1).total, len(recorded())) == (5, 5)


async def test_a_replay_that_runs_out_of_time_counts_for_neither_side(scripted, tmp_path):
    refine(Task("", check=CHECK, dir="."), scripted("echo no", "sleep 60").spec, max_attempts=1)
    change = changes.approve(tmp_path, store(Tweak(lesson="Say yes."), "proposed").id)

    cycle = await replays.improve_by_replay(tmp_path, {"max_time": "2s"}, print)

    assert (cycle.replay.tasks, "time" in cycle.replay.stopped) == (0, True)
    assert changes.find(tmp_path, change.id).evidence["pairs"] == 0
