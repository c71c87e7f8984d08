"""The loop and the nodes, in one process."""

import asyncio
import enum
import subprocess
import threading
from dataclasses import replace

import pytest

from selfmend import Agent, Approve, Call, Human, Parallel, Phase, Shell, Step, While
from selfmend.api import plans
from selfmend.api.home import open_home
from selfmend.api.launch import Watcher
from selfmend.core.events import NodeChanged, Notice
from selfmend.workflow import rendering
from tests.support.plans import Effects, Player, outputs, statuses


def fail(ctx):
    raise ValueError("no good")


def count(ctx):
    ctx.state["n"] = ctx.state.get("n", 0) + 1
    return ctx.state["n"]


async def test_nodes_run_in_order_and_lambdas_see_earlier_outputs(player, project):
    async def double(ctx):
        return {"twice": int(ctx.output("a/lines")) * 2}

    result = await player.play(
        [
            Phase("a", Shell("lines", "wc -l < calc.py"), None, [Call("double", double)]),
            Shell("say", lambda ctx: f"echo {ctx.output('a/double')['twice']}"),
            lambda ctx: [Shell(f"n{n}", f"echo {n}") for n in range(int(ctx.output("a/lines")))],
        ]
    )

    assert result.status == "success"
    assert list(outputs(result).items()) == [
        ("a", None),
        ("a/lines", "2"),
        ("a/double", {"twice": 4}),
        ("say", "4"),
        ("n0", "0"),
        ("n1", "1"),
    ]


async def test_a_plan_is_rendered_again_only_when_what_it_read_changes(player):
    renders = []

    def plan(ctx):
        renders.append(n := ctx.state.get("n", 0))
        other = Call("other", lambda ctx: ctx.state.set("unread", 1))
        return [other, *(Call(f"c{i}", count) for i in range(min(n + 1, 3)))]

    result = await player.play(plan)

    assert renders == [0, 1, 2, 3]
    assert outputs(result) == {"other": None, "c0": 1, "c1": 2, "c2": 3}


async def test_a_plan_can_be_a_state_machine(player):
    def plan(ctx):
        if not ctx.done("first/x"):
            return [Phase("first", Call("x", count)), Call("never", fail)]
        return Phase("second", Call("y", count))

    result = await player.play(plan)

    assert result.status == "success"
    assert statuses(result) == dict.fromkeys(["first", "first/x", "second", "second/y"], "done")


async def test_state_has_a_history_and_a_failed_node_writes_none(player):
    def append(ctx):
        ctx.state.setdefault("list", []).append(ctx._path)

    def spoil(ctx):
        append(ctx)
        fail(ctx)

    def history(ctx):
        return [(change.node, change.value) for change in ctx.state.history("list")]

    await player.play([Call("a", append), Call("b", spoil)])
    result = await player.play([Call("a", append), Call("b", append), Call("h", history)])

    assert outputs(result)["h"] == [["a", ["a"]], ["b", ["a", "b"]]]


async def test_memories_outlive_a_run_and_artifacts_belong_to_it(player, project):
    def keep(ctx):
        ctx.memories["runs"] = ctx.memories.get("runs", 0) + 1
        ctx.artifacts[f"copy{ctx.memories['runs']}"] = project / "calc.py"
        return [dict(ctx.memories), list(ctx.artifacts)]

    await player.play(Call("keep", keep))
    result = await Player(player.home).play(Call("keep", keep))

    assert outputs(result)["keep"] == [{"runs": 2}, ["copy2"]]
    assert [(one.node, one.size) for one in result.artifacts] == [
        ("keep", (project / "calc.py").stat().st_size)
    ]


async def test_a_phase_calls_back_once_and_can_be_skipped(player):
    told = []
    hooks = {name: lambda ctx, name=name: told.append(name) for name in ("on_start", "on_error")}
    hooks["on_complete"] = lambda ctx: told.append("on_complete")

    def plan(last):
        skipped = Phase("no", Call("x", fail), skip_if=lambda ctx: ctx.state["n"] == 1, **hooks)
        return [Phase("yes", Call("a", count), Call("b", last), **hooks), skipped]

    assert statuses(await player.play(plan(fail)))["yes"] == "failed"
    result = await player.play(plan(lambda ctx: None))

    assert told == ["on_start", "on_error", "on_complete"]
    assert (result.status, statuses(result)["no/x"]) == ("success", "skipped")


@pytest.mark.parametrize(
    ("wanted", "limit", "turns", "output"),
    [(3, 5, 3, "condition"), (9, 2, 2, "max"), (0, 2, 0, "condition")],
)
async def test_a_loop_ends_by_its_condition_or_its_limit(player, wanted, limit, turns, output):
    def more(ctx):
        return ctx.state.get("n", 0) < wanted

    body = (Call("x", count), Shell("turn", lambda ctx: f"echo {ctx.iteration}"))
    result = await player.play(While("loop", *body, condition=more, max_iterations=limit))

    assert (result.status, outputs(result)["loop"]) == ("success", output)
    done = {node.path: node.output for node in result.nodes if node.name == "turn" and node.output}
    assert done == {f"loop[{n}]/turn": str(n) for n in range(1, turns + 1)}


async def test_parallel_keeps_to_its_limit_across_renders(player):
    inside, peaks = set(), []

    async def work(ctx):
        inside.add(ctx._path)
        peaks.append(len(inside))
        await asyncio.sleep(0.01 * (1 + len(peaks) % 3))
        inside.remove(ctx._path)
        count(ctx)

    def plan(ctx):
        names = range(min(ctx.state.get("n", 0) + 5, 9))
        return Parallel("p", *(Call(f"c{n}", work) for n in reversed(names)), limit=3)

    assert (await player.play(plan)).status == "success"
    assert (len(peaks), max(peaks)) == (9, 3)


async def test_a_failure_lets_running_siblings_finish_and_starts_no_others(player):
    effects = Effects()

    async def outlast(ctx):
        while statuses_so_far(player).get("p/bad") != "failed":  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    slow = [Call("slow", outlast), Call("rest", effects())]
    both = Parallel("p", slow, Call("bad", fail), Call("queued", effects()), limit=2)
    result = await player.play([both, Call("after", effects())])

    assert (result.status, effects) == ("failed", ["p/rest"])
    assert f"line {fail.__code__.co_firstlineno + 1}: ValueError: no good" in result.recommendation
    assert statuses(result) == {
        **dict.fromkeys(["p", "p/bad"], "failed"),
        **dict.fromkeys(["p/slow", "p/rest"], "done"),
        **dict.fromkeys(["p/queued", "after"], "pending"),
    }


def statuses_so_far(player):
    return {one.node: one.status for one in player.events if isinstance(one, NodeChanged)}


async def test_people_are_asked_once_and_a_refusal_fails_the_run(player):
    plan = [
        Human("name", "Which name?"),
        Approve("go", lambda ctx: f"Publish {ctx.output('name')}?"),
        Shell("publish", "echo done"),
    ]
    assert (await player.play(plan)).status == "human_needed"
    player.answer("name", "<v1>")
    assert [one.question for one in (await player.play(plan)).questions] == ["Publish <v1>?"]
    player.answer("go", "No, not yet")
    refused = await player.play(plan)
    assert (refused.status, statuses(refused)["publish"]) == ("failed", "pending")

    assert (await player.play(plan)).status == "human_needed"
    player.answer("go", "yes")

    assert outputs(await player.play(plan)) == {"name": "<v1>", "go": True, "publish": "done"}


async def test_a_live_run_picks_up_an_answer(player):
    answered = threading.Event()

    async def answer(ctx):
        player.answer("p/ask", "42")
        await asyncio.to_thread(answered.wait, 60)

    asking = [Human("ask", "How many?"), Call("use", lambda ctx: answered.set())]
    result = await player.play(Parallel("p", asking, Call("meanwhile", answer), limit=2))

    assert (result.status, outputs(result)["p/ask"], answered.is_set()) == ("success", "42", True)


async def test_a_node_or_a_condition_can_stop_the_run(player):
    plan = [Call("a", lambda ctx: ctx.stop("enough")), Call("b", count), Call("c", count)]

    stopped = await player.play(plan)
    assert (stopped.status, statuses(stopped)["b"]) == ("interrupted", "pending")
    assert "a asked the run to stop: enough." in stopped.recommendation

    limited = await player.play(plan, stop_when=(lambda ctx: ctx.state.get("n") and "one",))
    assert list(statuses(limited).values()) == ["done", "done", "pending"]
    assert (await player.play(plan)).status == "success"


async def test_time_limits_end_a_node_and_a_run(player):
    timed = await player.play(Shell("slow", "sleep 60", timeout=0.1))
    assert "`sleep 60` did not finish within" in timed.recommendation

    result = await player.play(Shell("slow", "sleep 60"), settings={"max_time": 1})

    assert (result.status, statuses(result)) == ("budget_exhausted", {"slow": "interrupted"})


async def test_a_plan_that_grows_for_ever_meets_a_limit(player, monkeypatch):
    monkeypatch.setattr(rendering, "MAX_NODES", 20)

    result = await player.play(lambda ctx: Call(f"c{ctx.state.get('n', 0)}", count))

    assert (result.status, result.error.type) == ("failed", "plan_error")
    assert "more than 20 nodes" in result.recommendation


async def test_an_output_that_was_too_long_to_keep_fails_only_the_node_that_reads_it(player):
    flood = Shell("flood", "head -c 3000000 /dev/zero | tr '\\0' x")

    result = await player.play([flood, Call("read", lambda ctx: len(ctx.output("flood")))])

    assert statuses(result) == {"flood": "done", "read": "failed"}
    assert "over the limit of 2 MiB" in result.recommendation


async def test_a_reply_that_was_cut_off_keeps_its_edits_but_is_no_output(player, project):
    async def cut_off(node, request, ask):
        return replace(await ask(request), cut_off=True)

    agent = Agent("a", "Write.", agent="cmd:echo 1 > new.txt; echo Half of", middleware=cut_off)

    result = await player.play([agent, Call("read", lambda ctx: ctx.output("a"))])

    assert (statuses(result)["read"], (project / "new.txt").exists()) == ("failed", True)
    assert "its agent's limit on a reply" in result.recommendation


async def test_bytes_that_are_not_utf8_reach_the_next_command(player, project):
    echo = Shell("b", lambda ctx: f"printf %s {ctx.output('a')} > name.txt")

    result = await player.play([Shell("a", r"printf 'caf\351'"), echo])

    assert (result.status, (project / "name.txt").read_bytes()) == ("success", b"caf\xe9")


async def test_no_part_of_a_secret_is_stored(project, monkeypatch):
    monkeypatch.setenv("API_TOKEN", secret := "q7Zx" * 10)
    plan = [Shell("a", f"echo {secret}"), Shell("b", f"{'true; ' * 13}echo {secret}; false")]

    with open_home(project) as home:
        result = await Player(home).play(plan)
        stored = b"".join(file.read_bytes() for file in home.ledger.folder.glob("ledger.db*"))

    assert outputs(result)["a"] == "[redacted:API_TOKEN]"
    assert b"q7Zx" not in stored


async def test_a_step_commits_its_own_changes_alone(player, project):
    def git(*words):
        return subprocess.check_output(["git", *words], cwd=project, text=True).split()

    git("init", "-q")
    git("config", "user.name", "A"), git("config", "user.email", "a@localhost")
    git("add", "."), git("commit", "-qm", "Start")
    (project / "staged.txt").write_text("mine")
    git("add", "staged.txt")

    change = Shell("change", "echo new > '*.txt'; rm calc.py")
    result = await player.play(Step("s", change, commit="Change things"))

    output = outputs(result)["s"]
    assert (output["changed"], [output["commit"]]) == (["*.txt", "calc.py"], git("rev-parse", "@"))
    assert git("show", "--name-only", "--format=%s") == ["Change", "things", "*.txt", "calc.py"]
    assert git("status", "--short") == ["A", "staged.txt"]
    assert player.home.project.store.read(output["before"], "calc.py").startswith(b"def double")


async def test_a_plans_file_can_watch_wrap_and_stop_its_run(project):
    (file := project / "plan.py").write_text(
        "from dataclasses import replace\n"
        "from selfmend import Agent, Call, While\n"
        "seen = []\n"
        "def on_event(event):\n"
        "    if event.type == 'NodeChanged' and event.status in ('done', 'unchecked'):\n"
        "        seen.append(event.node)\n"
        "async def middleware(node, request, ask):\n"
        "    return replace(await ask(request), text='wrapped')\n"
        "def stop_when(ctx):\n"
        "    return ctx.done('seen')\n"
        "def plan(ctx):\n"
        "    loop = While('w', Agent('a', 'Go.', agent=lambda prompt: 'hi'), max_iterations=1)\n"
        "    return [loop, Call('seen', lambda ctx: list(seen)), Call('never', print)]\n"
    )

    result = await plans.run(project, "run", file, {}, {}, Watcher())

    assert (result.status, outputs(result)["w[1]/a"]) == ("interrupted", "wrapped")
    assert outputs(result)["seen"] == ["w[1]/a", "w[1]", "w"]


async def test_a_step_calls_back_and_a_call_has_a_time_limit(player):
    told = []
    hooks = {name: lambda ctx, name=name: told.append(name) for name in ("on_start", "on_error")}
    slow = Call("slow", lambda ctx: asyncio.sleep(60), timeout=0.05)

    result = await player.play([Step("no", slow, skip_if=True), Step("s", slow, **hooks)])

    assert (told, statuses(result)["no"]) == (["on_start", "on_error"], "skipped")
    assert "it did not return within" in result.recommendation


async def test_a_command_may_be_any_kind_of_text(player):
    commands = enum.StrEnum("Commands", {"GREET": "echo hi"})

    assert outputs(await player.play(Shell("a", commands.GREET))) == {"a": "hi"}


async def test_a_parallel_of_one_list_warns_that_it_is_a_sequence(player):
    def two(prefix):
        return [Call(f"{prefix}{number}", count) for number in (1, 2)]

    await player.play([Parallel("slip", two("a")), Parallel("chains", two("a"), two("b"))])

    [warning] = [event for event in player.events if isinstance(event, Notice)]
    assert "write Parallel('slip', *nodes)" in str(warning)


async def test_groups_start_again_from_the_outside_in(player):
    plan = Phase("a", Phase("b", Human("c", "?")))
    await player.play(plan)
    player.answer("a/b/c", "so")
    player.events.clear()

    await player.play(plan)

    changes = [event for event in player.events if isinstance(event, NodeChanged)]
    assert [one.node for one in changes if one.status == "running"] == ["a", "a/b"]
