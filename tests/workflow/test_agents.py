"""What the engine asks of an executor, and what it does with the outcome."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path

import pytest
from pydantic import BaseModel

from selfmend import Agent, Call, Command, Parallel, Phase, Shell, Subplan, Supervisor
from selfmend.core.backend import Permissions
from selfmend.core.ending import Halt
from selfmend.core.events import Subtask, TaskDecomposed
from selfmend.workflow import frames, tasklists
from tests.support.plans import Executor, outcome, outputs, statuses
from tests.support.projects import Replies


def task_list(limit=4, **needs):
    tasks = [
        {"id": name, "description": f"Do {name}.", "check": "true", "needs": list(first)}
        for name, first in needs.items()
    ]
    return tasklists.load(Path("t.json"), json.dumps({"tasks": tasks, "limit": limit})).function


async def test_an_agents_keywords_reach_its_job(player):
    tools = {"allowed_tools": "Read", "denied_tools": ["Bash"], "permission_mode": "plan"}
    limits = {"timeout": "2m", "max_attempts": 2, "max_turns": 7}
    node = Agent(
        "a", "Do <it>.", agent="local", system="Be brief.", folder="./x/", show_plan=True,
        check=lambda ctx: Command("make"), **tools, **limits,
    )  # fmt: skip
    executor = Executor(lambda job: outcome(output={"n": 1}))

    result = await player.play([node, Shell("next", "true")], executor)

    (job,) = executor.jobs
    assert (job.agents, job.system, job.folder) == (("local",), "Be brief.", "x")
    assert job.check == Command("make")
    assert (job.options.agent_timeout, job.options.max_attempts) == (120, 2)
    assert job.permissions == Permissions(7, "plan", ("Read",), ("Bash",))
    assert '<agent name="a" status="running">Do &lt;it&gt;.</agent>' in job.task
    assert outputs(result)["a"] == {"n": 1}


async def test_answers_add_up_at_one_revision(player):
    executor = Executor(lambda job: outcome("human_needed") if len(job.answers) < 2 else None)
    for text in ("Use UTC.", "Yes, always."):
        result = await player.play(Agent("a", "Do it."), executor)
        assert (result.status, result.questions[0].node) == ("human_needed", "a")
        player.answer("a", text)

    assert (await player.play(Agent("a", "Do it."), executor)).status == "success"
    assert executor.jobs[-1].answers == ("Use UTC.", "Yes, always.")
    assert len({job.revision for job in executor.jobs}) == 1


async def test_in_a_sequence_an_agent_can_let_a_later_one_go_first(player):
    executor = Executor(lambda job: outcome("paused", waits_for="c") if "c" in job.others else None)
    plan = [*(Agent(name, f"Do {name}.") for name in "abc"), Shell("s", "true"), Agent("d", "D.")]

    assert (await player.play(plan, executor)).status == "success"

    assert executor.order == ["a", "c", "a", "b", "d"]
    assert [list(job.others) for job in executor.jobs] == [["b", "c"], ["b"], ["b"], [], []]
    assert executor.jobs[0].others["c"] == "Do c."


async def test_a_waiting_task_frees_its_place_and_is_offered_none_that_need_it(player):
    def script(job):
        return outcome("paused", waits_for="e") if job.node == "a" and "e" in job.others else None

    executor = Executor(script)
    result = await player.play(task_list(1, a="", b="a", c="b", d="", e="d"), executor)

    assert (result.status, list(executor.jobs[0].others)) == ("success", ["d", "e"])
    assert executor.order == ["a", "d", "e", "a", "b", "c"]


async def test_agents_that_ask_for_each_other_do_not_deadlock(player):
    async def script(job):
        await asyncio.sleep(0)
        return outcome("paused", waits_for=next(iter(job.others))) if job.others else None

    executor = Executor(script)
    result = await player.play(Parallel("p", *(Agent(name, "Go.") for name in "abc")), executor)

    assert set(statuses(result).values()) == {"done"}


async def test_a_task_list_goes_on_around_tasks_that_are_stuck(player):
    stuck = {"ask": outcome("human_needed"), "bad": outcome("plateau_detected")}
    plan = task_list(1, bad="", ask="", after=["ask"], free="")

    result = await player.play(plan, Executor(lambda job: stuck.get(job.node)))

    assert result.status == "human_needed"
    assert list(statuses(result).values()) == ["failed", "waiting", "pending", "done"]
    assert "bad: It ended as plateau_detected" in result.recommendation


async def test_subtasks_show_under_their_node(player):
    subtasks = (Subtask("Parse <it>", "done"), Subtask("Print it", "running"))
    executor = Executor(lambda job: player.run.events.emit(TaskDecomposed(job.node, subtasks)))

    result = await player.play(Agent("a", "Do it."), executor)

    assert result.nodes[0].subtasks == subtasks
    xml = frames.as_xml(frames.frame(player.run.journal, result.frames).reports())
    assert '<subtask status="done">Parse &lt;it&gt;</subtask>' in xml


async def test_a_rebase_starts_running_agents_over(player):
    begun = asyncio.Event()

    async def script(job):
        if not begun.is_set():
            begun.set()
            await asyncio.sleep(60)

    async def rebase(ctx):
        await begun.wait()
        ctx.rebase()

    executor = Executor(script)
    result = await player.play(Parallel("p", Agent("a", "Go."), Call("r", rebase)), executor)

    assert (result.status, len({job.revision for job in executor.jobs})) == ("success", 2)


async def test_a_spent_budget_cuts_off_no_sibling(player):
    def script(job):
        raise Halt("budget_exhausted", "Spent.")

    plan = Parallel("p", Shell("slow", "sleep 0.2"), Agent("a", "Go."))
    result = await player.play(plan, Executor(script))

    assert (result.status, statuses(result)["p/slow"]) == ("budget_exhausted", "done")


@pytest.mark.parametrize(
    ("goal", "status"), [(None, "unchecked"), ("test -f made", "success"), ("false", "failed")]
)
async def test_a_goal_decides_what_unchecked_work_comes_to(player, goal, status):
    nodes = (Agent("a", "Go."), Shell("make", "touch made"))
    plan = Supervisor(*nodes, goal=goal and Command(goal))

    result = await player.play(plan, Executor(lambda job: outcome("unchecked")))

    assert (result.status, list(statuses(result))) == (status, ["a", "make"])


async def test_no_agent_can_change_the_goals_script_or_the_plan(player, project, scripted):
    for name in ("verify.sh", "my [plan].py"):
        (project / name).write_text("exit 1\n")
    agent = scripted("echo true > verify.sh", "echo true > 'my [plan].py'").spec
    node = Agent("a", "Go.", agent=agent, max_attempts=2)

    plan = Supervisor(node, goal=Command("sh verify.sh"))
    result = await player.play(plan, files=(project / "my [plan].py",))

    assert [attempt.kind for attempt in result.history] == ["breach", "breach"]


class Count(BaseModel):
    rows: int


async def test_middleware_wraps_calls_and_output_is_validated(player):
    def adding(word):
        async def middleware(node, request, ask):
            return await ask(replace(request, prompt=f"{request.prompt} {word}:{node}"))

        return middleware

    agent = Replies('{"rows": "many"}', '{"rows": 3}')
    node = Agent("a", "Count.", agent=agent, output=Count, middleware=adding("inner"))

    result = await player.play(node, middleware=(adding("outer"),))

    assert outputs(result) == {"a": {"rows": 3}}
    assert agent.prompts[0].endswith("outer:a inner:a")


async def test_an_agents_stop_condition_ends_its_node(player):
    def spent(ctx):
        return ctx.usage.calls >= 2 and f"{ctx.usage.calls} calls"

    node = Agent("a", "Count.", agent=Replies("no"), output=Count, stop_when=spent)
    result = await player.play(node)

    assert (result.status, result.usage.calls) == ("failed", 2)
    assert "Its stop condition was met: 2 calls" in result.recommendation


async def test_a_subplan_is_written_once_approved_and_judged_by_the_users_check(player):
    planner = Replies('{"steps": []}', '{"steps": ["Parse it.", {"task": "Print it."}]}')
    executor = Executor(lambda job: outcome("success" if job.check else "unchecked"))
    node = Subplan("s", "Add a report.", planner=planner, agent="local", check=Command("make"))

    (question,) = (await player.play(node, executor)).questions
    assert (question.question.splitlines()[1:], executor.jobs) == (
        ["1. Parse it.", "2. Print it."],
        [],
    )
    player.answer("s/approve", "yes")
    result = await player.play(node, executor)

    assert (result.status, result.usage.calls) == ("success", 2)
    assert [(job.node, job.check) for job in executor.jobs] == [
        ("s/step1", None),
        ("s/step2", Command("make")),
    ]
    assert [one.name for one in result.artifacts] == ["s.json"]


async def test_a_subplan_falls_back_to_the_list_in_its_task(player):
    executor, task = Executor(), "Add:\n- a parser\n- a printer"

    await player.play(Subplan("s", task, planner=Replies("Hm."), require_approval=False), executor)

    assert [job.task.splitlines()[0] for job in executor.jobs] == ["a parser", "a printer"]


WRITES = Agent("a", "Go.", check=Command("grep -qs a out"), agent="cmd:echo a >> out")
WIPES = Shell("wipe", "echo b > out")


async def test_a_parallel_fails_if_one_branch_has_undone_anothers_verified_work(player, project):
    plan = [Parallel("p", Phase("x", WRITES), WIPES, limit=1), Shell("ship", "cat out")]

    failed = await player.play(plan, settings={"allow": "out"})
    mended = await player.play(plan, settings={"allow": "out"})

    assert (failed.status, failed.error.type) == ("failed", "undone")
    assert failed.recommendation.count("`grep -qs a out` passed when") == 1
    assert list(statuses(failed).values()) == ["failed", "failed", "failed", "done", "pending"]
    assert (mended.status, outputs(mended)["ship"]) == ("success", "b\na")


async def test_a_branch_may_not_replace_its_own_verified_work(player):
    plan = Parallel("p", [WRITES, WIPES], Shell("other", "true"))

    result = await player.play(plan, settings={"allow": "out"})

    assert result.status == "failed"
    assert result.recommendation.startswith("p/a: `grep -qs a out` passed when")
