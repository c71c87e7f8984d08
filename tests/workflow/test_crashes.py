"""Random plans, cut off just before or just after each write, end as if they never were."""

import asyncio
import random
from collections import Counter
from contextlib import suppress

import pytest
import sqlalchemy as sa

from selfmend import Agent, Approve, Call, Human, Parallel, Phase, While
from selfmend.core.events import NodeChanged
from selfmend.ledger.damage import LedgerError
from selfmend.ledger.ledger import Ledger
from tests.support.plans import Executor, Player, outcome

PLANS = 12


class KilledError(LedgerError):
    pass


class World:
    """The effects of one run, and a disk that dies at one write and stays dead until a resume.

    It is no dataclass, whose changing fields would count as an edit of the nodes that use it.
    """

    def __init__(self, fatal_write=0, survives=False):
        self.fatal_write, self.survives = fatal_write, survives
        self.writes, self.dead = 0, False
        self.effects, self.may_repeat = Counter(), set()

    def append(self, write):
        self.writes += 1
        fatal = self.writes == self.fatal_write
        if not self.dead and (self.survives or not fatal):
            write()
        self.dead = self.dead or fatal
        if self.dead:
            raise KilledError

    def happen(self, path):
        self.effects[path] += not self.dead

    async def effect(self, ctx):
        self.happen(ctx._path)
        await asyncio.sleep(0)
        ctx.state[ctx._path] = ctx.state.get(ctx._path, 0) + 1
        return [ctx.iteration, ctx.state[ctx._path]]

    async def repeatable_effect(self, ctx):
        self.may_repeat.add(ctx._path)
        return await self.effect(ctx)


def bump(ctx):
    ctx.state["bumps"] = ctx.state.get("bumps", 0) + 1


def random_node(dice, world, name, depth=0):
    """Its results do not depend on the order of parallel nodes, so that runs can be compared."""

    def children():
        return [
            random_node(dice, world, f"{name}{n}", depth + 1) for n in range(dice.randint(1, 2))
        ]

    turns, limit = dice.randint(0, 3), dice.randint(1, 3)
    leaves = [
        lambda: Call(name, world.effect),
        lambda: Call(name, world.repeatable_effect, repeatable=True),
        lambda: Agent(name, lambda ctx: f"Do {ctx._path}."),
        lambda: dice.choice([Human, Approve])(name, "Well?"),
        lambda: [lambda ctx: leaves[-1](), lambda ctx: Call(f"{name}+", world.effect)],
        lambda: lambda ctx: Call(f"{name}-{ctx.state.get('bumps')}", world.effect),
    ]
    groups = [
        lambda: Phase(name, *children(), skip_if=dice.random() < 0.2),
        lambda: Parallel(name, *children(), Call("c", world.effect), limit=limit),
        lambda: While(name, *children(), condition=lambda c: c.iteration < turns, max_iterations=2),
    ]
    return dice.choice([groups, groups + leaves, leaves][depth])()


def random_plan(seed, world):
    def plan(ctx):
        dice = random.Random(seed)
        late = Call("late", lambda ctx: len(ctx.state.history("bumps")), repeatable=True)
        return [
            Phase("one", random_node(dice, world, "a"), on_complete=bump),
            Phase("two", random_node(dice, world, "b"), on_start=bump),
            late if ctx.state.get("bumps") == 2 else None,
        ]

    return plan


async def finish(home, seed, world):
    """Resume and answer until the run ends. Returns its nodes, and the paths that were retried."""
    player, plan, retried = Player(home), random_plan(seed, world), set()
    told_done = Counter()

    def execute(job):
        world.may_repeat.add(job.node)
        world.happen(job.node)
        return outcome(output=job.task)

    for _ in range(50):
        world.dead = False
        with suppress(KilledError):
            result = await player.play(plan, Executor(execute))
            if result.status == "success":
                assert all(world.effects[path] == count for path, count in told_done.items())
                return result.nodes, retried
            assert result.questions, result.recommendation
            for question in result.questions:
                player.answer(question.node, (question.choices or ["text"])[0])
                retried |= {question.node} if "retry" in question.choices else set()
        for event in player.events:
            if isinstance(event, NodeChanged) and event.status == "done":
                told_done[event.node] = told_done.get(event.node, world.effects[event.node])
    raise AssertionError("The run never ended.")


@pytest.mark.parametrize("seed", range(PLANS))
async def test_a_cut_anywhere_changes_no_result_and_repeats_no_finished_effect(
    player, monkeypatch, seed
):
    append = Ledger.append
    monkeypatch.setattr(Ledger, "append", lambda *call: world.append(lambda: append(*call)))
    if not player.home.ledger.shared:  # The process does not really die.
        player.home.ledger.write(sa.text("PRAGMA synchronous=OFF"))
    world = whole = World()
    expected, _ = await finish(player.home, seed, whole)
    assert set(whole.effects.values()) <= {1}

    for write in range(1, whole.writes + 1):
        for survives in (False, True):
            world = World(write, survives)
            nodes, retried = await finish(player.home, seed, world)

            assert nodes == expected, (write, survives)
            assert +world.effects >= whole.effects
            twice = {path for path, count in world.effects.items() if count > 1}
            assert twice <= retried | world.may_repeat
