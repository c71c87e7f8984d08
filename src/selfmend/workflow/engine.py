"""The loop: render the plan, run what can run, and render again when what it read has changed.

It keeps no position. Each pass reads the journal, so resuming is starting it again.
"""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial

from selfmend.core.ending import FINISHED, Ending, Halt
from selfmend.core.job import Executor
from selfmend.runtime.context import RunContext
from selfmend.workflow import agents, conclusions, goals, identity, rechecks, stamps
from selfmend.workflow.context import View
from selfmend.workflow.groups import Supervisor, TaskList
from selfmend.workflow.nodes import Solo
from selfmend.workflow.plans import Plan
from selfmend.workflow.rendering import Tree, render
from selfmend.workflow.stage import Stage
from selfmend.workflow.usercode import PlanError
from selfmend.workflow.walking import Outdated, Walk

POLL_SECONDS = 0.25


async def play(
    run: RunContext, executor: Executor, plan: Plan, inputs: Mapping[str, str]
) -> Ending:
    """Take the plan as far as it goes. It may be called again, with this plan or another.

    A plan that cannot even be rendered raises `PlanError`, and nothing has changed.
    """
    if stamps.are_outdated(run.journal) and stamps.version_played(run.journal) == plan.version:
        await stamps.renew(run.log, plan, inputs)
    stage = Stage(run, executor, View.of(run.log, inputs), plan)
    tree = await render(plan, stage.view)
    with _attached(stage):
        try:
            _adopt(stage, tree)
            problem = await _loop(stage, tree)
            if isinstance(tree.root, TaskList) and not (problem or stage.halt):
                problem = await rechecks.of(stage, tree.items)
            ending = conclusions.of(stage, problem)
        finally:
            await stage.drain(cancel=True)
            stage.board.close()
    goal = stage.pins.pin(goals.GOAL, None)
    return await goals.judge(run, goal, ending) if goal and ending.status in FINISHED else ending


async def _loop(stage: Stage, tree: Tree) -> Ending | None:
    while not stage.halt:
        try:
            if stage.board.stale:
                tree = await _render_again(stage)
            with suppress(Outdated):
                problem = await _watch(stage, asyncio.create_task(Walk(stage, tree).whole()))
                await stage.drain()  # Nodes that the plan has dropped may still be running.
                if not stage.take_answers() and not stage.board.stale:
                    return problem
        except (PlanError, Halt) as halt:
            stage.halt = stage.halt or halt
    await stage.drain()
    return None


async def _watch(stage: Stage, walk: asyncio.Task[Ending | None]) -> Ending | None:
    try:
        while not (await asyncio.wait([walk], timeout=POLL_SECONDS))[0]:
            if stage.take_answers() or stage.board.stale:
                raise Outdated
        return walk.result()
    finally:
        walk.cancel()
        await asyncio.gather(walk, return_exceptions=True)


async def _render_again(stage: Stage) -> Tree:
    stage.board.commit()
    stage.board.stale = False
    stage.view.watched.clear()
    tree = await render(stage.plan, stage.view)
    _install(stage, tree)
    return tree


def _adopt(stage: Stage, tree: Tree) -> None:
    """Take over what is recorded, and say what an edit has changed."""
    board, journal, version = stage.board, stage.run.journal, stage.plan.version
    board.quiet = isinstance(tree.root, Solo)
    board.mark_interrupted()
    board.show(stage.view.recorded.shapes)
    stage.take_answers(always=True)
    if stamps.version_played(journal) not in (None, version):
        edit = identity.compare(stage.view.recorded, tree.slots)
        journal.stage("edit", edit)
        board.tell(edit)
    stamps.note_version(journal, version)
    _install(stage, tree)


def _install(stage: Stage, tree: Tree) -> None:
    if isinstance(tree.root, Supervisor):
        stage.pins.pin(goals.GOAL, tree.root.goal)
    stage.place(tree)
    stage.board.sweep(tree.slots, stage.plan.version, stage.running)


@contextmanager
def _attached(stage: Stage) -> Iterator[None]:
    run = stage.run
    before = (run.agents.middleware, run.watchers, run.overhear)
    run.agents.middleware += (partial(agents.around_calls, stage),)
    run.watchers += stage.plan.on_event
    run.overhear = partial(agents.follow, stage)
    try:
        yield
    finally:
        run.agents.middleware, run.watchers, run.overhear = before
