"""What is kept, run again and orphaned when a plan's source changes."""

import asyncio
import textwrap

import pytest

from selfmend import Agent, Approve, Call, Command, Human, Phase, Shell, While
from selfmend.core.events import PlanEdited
from selfmend.workflow import plans
from selfmend.workflow.context import RunView
from selfmend.workflow.rendering import render
from tests.support.plans import Effects, Executor, outputs, statuses

GATE = Human("gate", "Go on?")


def count(ctx):
    ctx.state["n"] = ctx.state.get("n", 0) + 1


async def test_an_edit_keeps_what_is_unchanged_and_says_what_is_not(player):
    effects, executor = Effects(), Executor()

    def plan(word, *extra):
        return [
            *extra,
            Call("same", effects()),
            Agent("agent", f"Say {word}."),
            Shell("safe", f"echo {word}", repeatable=True),
            Shell("unsafe", f"echo {word}"),
            GATE,
        ]

    await player.play(plan("one", Call("old", effects())), executor)
    result = await player.play(plan("two", Call("new", effects())), executor, version="2")

    assert result.edit == PlanEdited(("same",), ("agent", "safe", "gate"), ("unsafe",), ("old",))
    assert (result.status, effects) == ("paused", ["old", "same", "new"])
    assert statuses(result)["old"] == "orphaned"
    assert outputs(result)["safe"] == "two"
    assert len({job.revision for job in executor.jobs}) == 2


@pytest.mark.parametrize(("answer", "output"), [("retry", "two"), ("skip", "one")])
async def test_a_changed_effect_waits_for_retry_or_skip(player, answer, output):
    await player.play(Shell("x", "echo one"))
    edited = Shell("x", "echo two")
    for _ in range(2):
        (question,) = (await player.play(edited, version="2")).questions
    assert question.choices == ("retry", "skip")

    player.answer("x", answer)

    assert outputs(await player.play(edited, version="2")) == {"x": output}
    assert outputs(await player.play(edited, version="3")) == {"x": output}


async def test_taking_an_edit_back_takes_its_question_back(player):
    await player.play(Shell("x", "echo one"))
    await player.play(Shell("x", "echo two"), version="2")
    assert (await player.play(Shell("x", "echo two"), version="3")).status == "paused"

    assert outputs(await player.play(Shell("x", "echo one"), version="4")) == {"x": "one"}


@pytest.mark.parametrize(("repeatable", "status"), [(True, "success"), (False, "paused")])
async def test_a_call_that_was_cut_off_runs_again_only_if_repeatable(player, repeatable, status):
    begun = asyncio.Event()

    async def once(ctx):
        if not begun.is_set():
            begun.set()
            await asyncio.sleep(60)

    playing = asyncio.create_task(player.play(Call("x", once)))
    await begun.wait()
    playing.cancel()
    await asyncio.gather(playing, return_exceptions=True)

    result = await player.play(Call("x", once, repeatable=repeatable), version="2")

    assert result.status == status


async def test_a_definition_that_moves_with_state_is_no_edit(player):
    def plan(ctx):
        n = ctx.state.get("n", 0)
        return [
            Shell("say", f"echo {n}"),
            lambda ctx: Call(f"at{ctx.state.get('n', 0)}", count),
            Call("count", count),
            GATE,
        ]

    await player.play(plan)
    result = await player.play(plan, version="2")

    assert result.edit.kept == ("say", "count", "at0")
    assert (result.status, outputs(result)["say"]) == ("human_needed", "0")


async def test_nested_lambdas_give_the_same_nodes_after_a_resume(player):
    def counting(name):
        return lambda ctx: Call(f"{name}{ctx.state.get('n', 0)}", count)

    plan = [lambda ctx: [counting("a"), counting("b")], counting("c"), GATE]
    await player.play(plan)

    assert list(statuses(await player.play(plan))) == ["a0", "b1", "c2", "gate"]


async def test_only_a_loops_latest_turn_is_compared_and_its_limit_can_be_raised(player):
    executor = Executor()
    await player.play(While("w", Agent("a", "One."), max_iterations=2), executor)

    edited = While("w", Agent("a", "Two."), max_iterations=3)
    result = await player.play(edited, executor, version="2")

    assert executor.order == ["w[1]/a", "w[2]/a", "w[2]/a", "w[3]/a"]
    assert set(statuses(result).values()) == {"done"}


async def test_a_failing_phase_can_be_skipped_by_an_edit(player):
    await player.play(Phase("p", Shell("x", "false")))

    result = await player.play(Phase("p", Shell("x", "false"), skip_if=True), version="2")

    assert (result.status, statuses(result)) == ("success", {"p": "skipped", "p/x": "skipped"})


async def test_an_approval_does_not_carry_over_to_other_words(player):
    def plan(rows):
        counted = Shell("rows", f"echo {rows}", repeatable=True)
        return [counted, Approve("go", lambda ctx: f"Delete {ctx.output('rows')} rows?")]

    await player.play(plan(5))
    player.answer("go", "yes")

    (question,) = (await player.play(plan(5000), version="2")).questions
    assert question.question == "Delete 5000 rows?"


async def test_a_check_is_pinned_until_the_source_changes(player):
    def plan(ctx):
        check = Command("true" if ctx.state.get("n") else "pytest")
        return [Call("weaken", count), GATE, Agent("a", "Do it.", check=check)]

    executor = Executor()
    await player.play(plan, executor)
    player.answer("gate", "yes")
    await player.play(plan, executor)

    assert [job.check for job in executor.jobs] == [Command("pytest")]


SOURCE = """
    from selfmend import Call
    import helper
    LIMIT, SEEN = 3, []
    def inner(n): return n + LIMIT
    def work(ctx):
        SEEN.append(1)
        return inner(1) + helper.value()
    def unused(): return 1
    def plan(ctx): return Call("x", work)
"""


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("def work", "# A comment.\n\n\n    def work", True),
        ("inner(1) + ", "inner(\n        1\n        ) + ", True),
        ("unused(): return 1", "unused(): return 2", True),
        ("inner(1)", "inner(2)", False),
        ("n + LIMIT", "n - LIMIT", False),
        ("3, []", "4, []", False),
        ("return 7", "return 8", False),
    ],
)
async def test_a_function_has_changed_if_what_it_uses_has(player, tmp_path, old, new, same):
    async def fingerprint(edit):
        (tmp_path / "helper.py").write_text(edit("def value(): return 7"))
        plan = await plans.load(tmp_path / "plan.py", textwrap.dedent(edit(SOURCE)))
        tree = await render(plan, RunView.of(player.home.log(player.run.id), {}))
        return plan.version, tree.slots["x"].fingerprint

    await player.play([])
    before, after = await fingerprint(str), await fingerprint(lambda text: text.replace(old, new))

    assert (before[0] == after[0], before[1] == after[1]) == (False, same)
