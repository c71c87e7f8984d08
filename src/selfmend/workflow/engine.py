"""The loop: render the plan, run what can run, and render again when what it read has changed.

It keeps no position. Each pass reads the journal, so resuming is starting it again.
"""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from selfmend.core.ending import FINISHED, Ending, ErrorDetails, Halt
from selfmend.core.job import Executor
from selfmend.core.text import plural, some_of
from selfmend.core.tree import OVER, NodeReport, parent_of
from selfmend.refinement import holdouts
from selfmend.runtime.context import RunContext
from selfmend.workflow import agents, edits, goals, rechecks, stamps
from selfmend.workflow.context import RunView
from selfmend.workflow.groups import Supervisor
from selfmend.workflow.plans import Plan
from selfmend.workflow.rendering import PlanTree, render
from selfmend.workflow.runner import Runner
from selfmend.workflow.traversal import Outdated, Walk
from selfmend.workflow.usercode import PlanError

POLL_SECONDS = 0.25
MAX_NAMED = 10


async def play(
    run: RunContext, executor: Executor, plan: Plan, inputs: Mapping[str, str]
) -> Ending:
    """Take the plan as far as it goes. It may be called again, with this plan or another.

    A plan that cannot even be rendered raises `PlanError`, and nothing has changed.
    """
    if stamps.are_outdated(run.journal) and stamps.version_played(run.journal) == plan.version:
        await stamps.renew(run.log, plan, inputs)
    runner = Runner(run, executor, RunView.of(run.log, inputs), plan)
    tree = await render(plan, runner.view)
    with _attached(runner):
        try:
            _adopt(runner, tree)
            ending = holdouts.with_unproven(run, _ending(runner, await _loop(runner, tree)))
        finally:
            await runner.drain(cancel=True)
            runner.recorder.close()
    goal = runner.pins.pin(goals.GOAL, None)
    return await goals.judge(run, goal, ending) if goal and ending.status in FINISHED else ending


async def _loop(runner: Runner, tree: PlanTree) -> Ending | None:
    while not runner.halt:
        try:
            if runner.recorder.stale:
                tree = await _render_again(runner)
            with suppress(Outdated):
                problem = await _watch(runner, asyncio.create_task(Walk(runner, tree).whole()))
                await runner.drain()  # Nodes that the plan has dropped may still be running.
                if runner.take_answers() or runner.recorder.stale:
                    continue
                if not (problem or runner.halt or runner.plan.single_task):
                    problem = await rechecks.of(runner)
                if problem or not runner.recorder.stale:
                    return problem
        except (PlanError, Halt) as halt:
            runner.halt = runner.halt or halt
    await runner.drain()
    return None


async def _watch(runner: Runner, walk: asyncio.Task[Ending | None]) -> Ending | None:
    """Wait for the walk, but raise `Outdated` once an answer comes or the render is stale."""
    try:
        while not (await asyncio.wait([walk], timeout=POLL_SECONDS))[0]:
            if runner.take_answers() or runner.recorder.stale:
                raise Outdated
        return walk.result()
    finally:
        walk.cancel()
        await asyncio.gather(walk, return_exceptions=True)


async def _render_again(runner: Runner) -> PlanTree:
    runner.recorder.commit()
    runner.recorder.stale = False
    runner.view.watched.clear()
    tree = await render(runner.plan, runner.view)
    _install(runner, tree)
    return tree


def _adopt(runner: Runner, tree: PlanTree) -> None:
    """Take over what is recorded, and say what an edit has changed."""
    recorder, journal, version = runner.recorder, runner.run.journal, runner.plan.version
    recorder.mark_interrupted()
    recorder.show(runner.view.recorded.shapes)
    runner.take_answers(always=True)
    if stamps.version_played(journal) not in (None, version):
        edit = edits.compare(runner.view.recorded, tree.slots)
        journal.stage("edit", edit)
        recorder.tell(edit)
    stamps.note_version(journal, version)
    _install(runner, tree)


def _install(runner: Runner, tree: PlanTree) -> None:
    if isinstance(tree.root, Supervisor):
        runner.pins.pin(goals.GOAL, tree.root.goal)
    runner.place(tree)
    runner.recorder.sweep(tree.slots, runner.plan.version, runner.running)


@contextmanager
def _attached(runner: Runner) -> Iterator[None]:
    """Add the plan's middleware and event handlers to the run, for the length of the block."""
    run = runner.run
    before = (run.agents.middleware, run.events.watchers, run.events.listener)
    run.agents.middleware += (partial(agents.around_calls, runner),)
    run.events.watchers += runner.plan.on_event
    run.events.listener = partial(agents.follow, runner)
    try:
        yield
    finally:
        run.agents.middleware, run.events.watchers, run.events.listener = before


def _ending(runner: Runner, problem: Ending | None) -> Ending:
    """How the plan ended, given the first problem that its walk met, if any."""
    if isinstance(runner.halt, Halt):
        return runner.halt.ending
    if isinstance(runner.halt, PlanError):
        advice = f"Put that right, then `selfmend resume {runner.run.id}`."
        details = ErrorDetails("plan_error", str(runner.halt), advice)
        return Ending("failed", f"{runner.halt}\n{advice}", error=details)
    if runner.halt:
        raise runner.halt
    nodes = [node for node in runner.view.recorded.reports() if node.status != "orphaned"]
    endings = [ending for node in nodes if (ending := runner.recorder[node.path].ending)]
    if runner.plan.single_task:
        return problem or endings[0]
    if problem:
        # A Parallel that failed its last checks holds the same ending as its agent.
        stuck = {one.node: one for one in (problem, *runner.stuck.values())}
        each = list(stuck.values())[:MAX_NAMED]
        said = "\n".join(": ".join(filter(None, [one.node, one.recommendation])) for one in each)
        return replace(problem, recommendation=said)
    if left := [node.path for node in nodes if node.status not in OVER]:
        said = (
            f"{some_of(left, MAX_NAMED)} did not finish. `selfmend resume {runner.run.id}` goes on."
        )
        return Ending("failed", said)
    notes = tuple(dict.fromkeys(note for ending in endings for note in ending.notes))
    said = f"{plural(len(nodes), 'node')} finished."
    if unchecked := _unchecked(nodes):
        said += f" No check proves the work of {some_of(unchecked, MAX_NAMED)}."
    return Ending("unchecked" if unchecked else "success", said, notes=notes)


def _unchecked(nodes: Sequence[NodeReport]) -> list[str]:
    """The agents that no check covers. A subplan's check covers all of its steps."""
    subplans = {node.path for node in nodes if node.kind == "Subplan"}
    vouched = subplans.intersection(
        parent_of(node.path) for node in nodes if (node.kind, node.status) == ("Agent", "done")
    )
    unchecked = (node.path for node in nodes if node.status == "unchecked")
    return [path for path in unchecked if parent_of(path) not in vouched]
