"""What an agent of a plan may do, and the callbacks that follow it."""

import json
from dataclasses import replace

import pytest

from selfmend import Agent, Call, Command, UsageError, While
from selfmend.api import plans
from selfmend.api.launch import Watcher
from selfmend.core.backend import Permissions, Progress
from selfmend.core.events import AgentProgressed
from selfmend.core.permissions import within
from selfmend.core.settings import JobOptions
from tests.support.files import write_files
from tests.support.plans import Executor, outcome, outputs, statuses

QUICK = {"sandbox": "off"}


@pytest.fixture
def project(tmp_path):
    return write_files(tmp_path / "project", {"a.py": "x = 1\n"})


async def test_a_read_only_agents_edits_are_dropped_in_its_folder_and_in_its_reply(player, project):
    prompts, reply = [], "a.py\n```python\nx = 3\n```"
    stray = "echo 'x = 2' > a.py; touch new; echo Fine."
    agents = {"cmd": f"cmd:{stray}", "tools": f"cmd+tools:{stray}"}
    agents["text"] = lambda prompt: prompts.append(prompt) or reply
    plan = [Agent(name, "Review a.py.", agent=one, read_only=True) for name, one in agents.items()]

    result = await player.play(plan, settings=QUICK)

    assert outputs(result) == {"cmd": "Fine.", "tools": "Fine.", "text": reply}
    assert ((project / "a.py").read_text(), (project / "new").exists()) == ("x = 1\n", False)
    assert "tools is read-only, so its edits to a.py, new were dropped." in result.notes
    assert "Change no file" in prompts[0]
    assert "SEARCH" not in prompts[0]


async def test_a_read_only_task_needs_no_check(project):
    task = {"id": "r", "description": "Look.", "read_only": True, "agent": "cmd:rm a.py; echo Ok"}
    (file := project / "tasks.json").write_text(json.dumps({"tasks": [task]}))
    result = await plans.run(project, "build", file, {}, QUICK, Watcher())
    assert (outputs(result), (project / "a.py").exists()) == ({"r": "Ok"}, True)


def test_no_command_can_check_a_read_only_agent():
    with pytest.raises(UsageError, match="changes no file"):
        Agent("a", "Look.", read_only=True, check=Command("make"))


@pytest.mark.parametrize(
    ("run", "asked", "given"),
    [
        ((None, ()), ("bypassPermissions", ("Bash",)), ("bypassPermissions", ("Bash",))),
        (("plan", ()), ("acceptEdits", ()), ("plan", ())),
        (("acceptEdits", ()), ("plan", ()), ("plan", ())),
        (("acceptEdits", ()), ("unheard-of", ()), ("acceptEdits", ())),
        (("default", ()), (None, ("Read", "Edit", "Bash")), (None, ("Read",))),
        ((None, ("Read",)), ("bypassPermissions", ("Read,Bash",)), (None, ("Read",))),
        ((None, ("Bash(git *)",)), (None, ("Bash",)), (None, ("Bash(git *)",))),
        (
            (None, ("Bash(git:*)",)),
            (None, ("Bash(git log)", "Bash(git a; rm *)")),
            (None, ("Bash(git log)",)),
        ),
    ],
)
def test_a_node_narrows_the_runs_permissions_and_never_widens_them(run, asked, given):
    options = JobOptions(permission_mode=run[0], allowed_tools=run[1])
    assert within(Permissions(None, *asked), options) == Permissions(None, *given)


async def test_an_agent_that_is_left_no_tool_fails_before_it_is_asked(player):
    plan = [
        Agent("a", "Go.", allowed_tools=["Read", "Bash"]),
        Agent("b", "Go.", allowed_tools="Bash"),
    ]
    result = await player.play(plan, executor := Executor(), settings={"allowed_tools": "Read"})
    assert [job.permissions.allowed_tools for job in executor.jobs] == [("Read",)]
    assert "the run allows none of this agent's tools (Bash)" in result.recommendation


async def test_an_agents_callbacks_follow_it_through_a_failure_and_a_resume(player):
    seen, endings = [], [outcome("failed"), outcome(output="Done.")]

    def work(job):
        player.run.events.emit(AgentProgressed("a", Progress("text", "Thinking")))
        player.run.events.emit(AgentProgressed("a", Progress("tool", "Read a.py")))
        return endings.pop(0)

    node = Agent(
        "a",
        "Go.",
        on_start=lambda ctx: seen.append("start"),
        on_progress=lambda text: seen.append(text) or 1 / 0,
        on_tool_call=lambda call: seen.append(f"tool {call}"),
        on_error=lambda ctx, problem: seen.append(problem),
        on_complete=lambda ctx, output: ctx.state.update(said=output),
    )
    plan = [node, Call("read", lambda ctx: ctx.state["said"])]
    await player.play(plan, Executor(work))
    result = await player.play(plan, Executor(work))

    working = ["Thinking", "tool Read a.py"]
    assert seen == ["start", *working, "It ended as failed.", *working]
    assert outputs(result)["read"] == "Done."
    assert sum("on_progress failed" in str(event) for event in player.events) == 2


async def test_a_failed_on_complete_is_called_again_without_asking_the_agent_again(player):
    asked, seen = [], []
    note = asked.append  # The list itself would be part of the fingerprint.
    node = Agent("a", "Go.", agent=lambda prompt: note(prompt) or "Done.")
    first = await player.play(replace(node, on_complete=lambda ctx: 1 / 0), settings=QUICK)
    again = await player.play(replace(node, on_complete=seen.append), settings=QUICK)
    assert (statuses(first), statuses(again)) == ({"a": "failed"}, {"a": "unchecked"})
    assert (len(asked), len(seen)) == (1, 1)


async def test_a_loop_calls_back_before_each_turn(player):
    seen = []
    body = Call("c", lambda ctx: seen.append("body"))
    await player.play(
        While("w", body, max_iterations=2, on_iteration=lambda ctx: seen.append(ctx.iteration))
    )
    assert seen == [1, "body", 2, "body"]
