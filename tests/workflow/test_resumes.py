"""What a resume keeps must still be true: approvals, finished nodes and the list of them."""

import os
from dataclasses import dataclass

import pytest

from selfmend import Agent, Approve, Call, Human, Parallel, Phase, Shell, UsageError, While
from selfmend.api import plans, runs
from selfmend.api.launch import Watcher
from selfmend.ledger.codec import Codec
from tests.support.plans import Executor, outcome, outputs, statuses

GATE = Human("gate", "Go on?")
GO = Approve("go", "Publish?")


def build(command):
    return Shell("build", command, repeatable=True)


async def approved(player, first, executor=None):
    await player.play([first, GO, GATE], executor)
    player.answer("go", "yes")
    assert statuses(await player.play([first, GO, GATE], executor))["go"] == "done"


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("echo one > notes; echo built; : reworded", "done"),
        ("echo two > notes; echo built", "waiting"),
        ("echo one > notes; echo other", "waiting"),
        ("echo one > notes; echo built; echo new > ignored", "waiting"),
    ],
)
async def test_an_approval_is_asked_again_if_what_came_before_differs(
    player, project, command, status
):
    (project / ".gitignore").write_text("ignored\n")
    await approved(player, build("echo one > notes; echo built"))

    result = await player.play([build(command), GO, GATE], version="2")

    assert statuses(result)["go"] == status
    assert (result.edit.kept, result.edit.reconsidered) == ((), ("go",))


async def test_a_yes_that_is_not_yet_taken_is_void_too(player):
    executor = Executor(lambda job: outcome(output=job.task))
    await player.play([Agent("write", "One."), GO], executor)
    player.answer("go", "yes")

    result = await player.play([Agent("write", "Two."), GO], executor, version="2")

    assert statuses(result)["go"] == "waiting"


async def test_an_approval_stays_void_over_a_failure_in_between(player):
    await approved(player, build("echo one > notes"))
    failed = await player.play([build("echo two > notes; false"), GO, GATE], version="2")
    assert statuses(failed)["go"] == "pending"

    result = await player.play([build("echo two > notes"), GO, GATE], version="3")

    assert statuses(result)["go"] == "waiting"


async def test_work_beside_an_approval_does_not_void_it(player):
    def plan(word):
        return [Parallel("p", build(f"echo {word}"), GO), GATE]

    await player.play(plan("one"))
    player.answer("p/go", "yes")
    await player.play(plan("one"))

    assert statuses(await player.play(plan("two"), version="2"))["p/go"] == "done"


@pytest.mark.parametrize("late", [False, True], ids=["in plan()", "in a lambda"])
async def test_a_node_whose_text_came_from_data_is_compared(player, project, late):
    (data := project / "task.txt").write_text("Old.")
    executor = Executor()

    def plan(ctx):
        return [Agent("a", (lambda ctx: data.read_text()) if late else data.read_text()), GATE]

    await player.play(plan, executor)
    assert (await player.play(plan, executor)).edit is None
    data.write_text("New.")
    result = await player.play(plan, executor)

    assert [job.task for job in executor.jobs] == ["Old.", "New."]
    assert "a" in result.edit.again


async def test_an_effect_whose_command_came_from_the_environment_asks(player, monkeypatch):
    def plan(ctx):
        return [Shell("tag", lambda ctx: f"echo {os.environ['TAG']}"), GATE]

    monkeypatch.setenv("TAG", "v1")
    await player.play(plan)
    monkeypatch.setenv("TAG", "v2")

    assert (await player.play(plan)).edit.in_doubt == ("tag",)
    player.answer("tag", "retry")
    assert outputs(await player.play(plan))["tag"] == "v2"


@pytest.mark.parametrize("late", [False, True], ids=["in plan()", "in a lambda"])
async def test_what_a_run_did_to_its_own_data_is_no_edit(player, project, late):
    (data := project / "n").write_text("1")

    def command(ctx):
        return f"echo {int(data.read_text()) + 1} > n"

    def plan(ctx):
        return [Shell("bump", command if late else command(ctx)), GATE]

    await player.play(plan)

    assert statuses(await player.play(plan)) == {"bump": "done", "gate": "waiting"}


async def test_a_finished_run_goes_on_only_if_its_data_has_changed(project):
    (file := project / "plan.py").write_text(
        "from selfmend import Shell\n"
        "def plan(ctx):\n"
        "    return Shell('say', f'echo {open(\"word\").read()} >> said', repeatable=True)\n"
    )
    (project / "word").write_text("one")
    await plans.run(project, "run", file, {}, {}, Watcher())
    await runs.resume(project, "last", None, {}, Watcher())
    (project / "word").write_text("two")
    await runs.resume(project, "last", None, {}, Watcher())

    assert (project / "said").read_text().split() == ["one", "two"]


async def test_a_node_that_an_edited_lambda_gives_again_is_not_called_orphaned(player):
    await player.play([lambda ctx: build("false")])

    result = await player.play([lambda ctx: build("true")], version="2")

    assert (result.status, result.edit.again, result.edit.orphaned) == ("success", ("build",), ())


async def test_a_misspelt_path_fails_the_run_and_names_a_near_one(player):
    def plan(ctx):
        return [Phase("p", build("true")), Shell("ship", "true") if ctx.done("p/biuld") else None]

    result = await player.play(plan)

    assert (result.status, result.error.type) == ("failed", "plan_error")
    assert "'p/biuld'" in result.error.message
    assert "Did you mean 'p/build'" in result.error.message


async def test_a_path_that_was_misspelt_before_a_pause_still_fails_the_run(player):
    plan = [build("true"), Phase("ship", skip_if=lambda ctx: not ctx.done("biuld")), GATE]
    await player.play(plan)
    player.answer("gate", "yes")

    assert "'biuld'" in (await player.play(plan)).error.message


async def test_a_path_in_another_turn_or_a_skipped_group_is_not_misspelt(player):
    def plan(ctx):
        ctx.done("off/later")
        loop = While("w", build("true"), condition=lambda c: not c.done(f"w[{c.iteration}]/build"))
        return [loop, Phase("off", lambda ctx: Shell("later", "true"), skip_if=True)]

    assert (await player.play(plan)).status == "success"


async def test_a_loop_says_that_it_reached_its_limit(player):
    result = await player.play(While("w", build("true"), condition=bool, max_iterations=2))

    assert (result.status, result.nodes[0].detail) == (
        "success",
        "It reached its limit of 2 turns.",
    )
    assert "w: It reached its limit of 2 turns, with its condition still true." in result.notes


async def test_a_loop_can_fail_at_its_limit_and_go_on_under_a_higher_one(player):
    def plan(limit):
        rules = {"condition": lambda ctx: ctx.iteration < 3, "fail_at_limit": True}
        return [While("w", build("true"), max_iterations=limit, **rules), Shell("ship", "true")]

    failed = await player.play(plan(2))
    assert (failed.error.type, statuses(failed)["ship"]) == ("loop_limit", "pending")

    result = await player.play(plan(3), version="2")
    assert (result.status, outputs(result)["w"], result.notes) == ("success", "condition", ())


def test_only_a_loop_with_a_condition_can_fail_at_its_limit():
    with pytest.raises(UsageError, match="condition must be given"):
        While("w", fail_at_limit=True)


async def test_showing_a_run_reads_none_of_its_state(player, project, monkeypatch):
    await player.play(Call("write", lambda ctx: ctx.state.set("rows", "bulky")))
    read, unpack = [], Codec.unpack
    monkeypatch.setattr(Codec, "unpack", lambda self, data: read.append(data) or unpack(self, data))

    assert runs.show(project, "last").status == "success"
    assert read
    assert "bulky" not in str(read)


async def test_an_object_that_its_own_methods_change_is_not_edited(player):
    @dataclass
    class Tally:
        count: int = 0

        def add(self, ctx):
            self.count += 1

    def in_a_new_process():
        tally = Tally()
        return lambda ctx: [
            Call("a", tally.add),
            Call("b", tally.add) if ctx.done("a") else None,
            GATE,
        ]

    await player.play(in_a_new_process())

    assert statuses(await player.play(in_a_new_process()))["b"] == "done"


async def test_an_approval_whose_text_holds_the_time_says_why_it_is_asked_again(player):
    first = await player.play(Approve("go", "Ship at 12:00:01 today?"))
    player.answer("go", "yes")
    again = await player.play(Approve("go", "Ship at 12:00:09 today?"))

    why = again.questions[0].why_again
    assert first.questions[0].why_again == ""
    assert "'12:00:01 today?', which is now '12:00:09 today?'" in why
    assert why in again.recommendation


async def test_an_approval_is_asked_again_if_a_callback_before_it_changes_files(player, project):
    await approved(player, build("true"))
    first = [build("true"), Phase("p", on_start=lambda ctx: (project / "notes").touch())]

    assert statuses(await player.play([*first, GO, GATE], version="2"))["go"] == "waiting"


async def test_an_open_approval_does_not_claim_that_the_same_result_is_another(player):
    await player.play([build("echo one"), GO])

    (asked,) = (await player.play([build("echo  one"), GO], version="2")).questions

    assert (asked.node, asked.why_again) == ("go", "")


async def test_a_lambda_before_an_approval_puts_it_in_doubt_and_later_questions_close(player):
    await approved(player, None)

    result = await player.play([lambda ctx: build("echo new"), GO, GATE], version="2")

    assert result.edit.reconsidered == ("go",)
    assert [one.node for one in result.questions] == ["go"]
    assert statuses(result)["gate"] == "pending"
