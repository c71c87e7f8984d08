"""The loop: render the plan, run what can run, and render again when what it read has changed.

It keeps no position. Each pass reads the journal, so resuming is starting it again.
"""

import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial

from selfmend.core.ending import FINISHED, Ending, ErrorDetails, Halt
from selfmend.core.job import Executor
from selfmend.core.text import plural, some_of
from selfmend.core.tree import OVER, NodeReport, did_you_mean, lineage, parent_of
from selfmend.refinement import holdouts
from selfmend.runtime.context import RunContext
from selfmend.workflow import agents, drift, edits, goals, rechecks, stamps, undone
from selfmend.workflow.context import RunView
from selfmend.workflow.groups import Supervisor
from selfmend.workflow.plans import Plan
from selfmend.workflow.recorder import NodeRecorder
from selfmend.workflow.rendering import PlanTree, render
from selfmend.workflow.runner import Runner
from selfmend.workflow.traversal import Outdated, Walk
from selfmend.workflow.usercode import PlanError

POLL_SECONDS = 0.25
MAX_NAMED = 10
_TURN = re.compile(r"\[\d+]")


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
    texts = {} if plan.single_task else await drift.texts_now(runner.view, tree)
    with _attached(runner), closing(runner.recorder):
        try:
            _adopt(runner, tree, texts)
            ending = holdouts.with_unproven(run, _ending(runner, await _loop(runner, tree)))
            if ending.status not in FINISHED and runner.begun and not plan.single_task:
                await drift.note_shapes(runner)
            if runner.stuck and not runner.halt:
                runner.recorder.withdraw_waits({*runner.begun, *runner.stuck})
        finally:
            await runner.drain(cancel=True)
            if not plan.single_task:  # In a task of its own, since this one may be cancelled.
                await asyncio.create_task(drift.note_texts(runner))
    goal = runner.pins.pin(goals.GOAL, None)
    return await goals.judge(run, goal, ending) if goal and ending.status in FINISHED else ending


async def has_changed(run: RunContext, plan: Plan, inputs: Mapping[str, str]) -> bool:
    """Whether a finished run has anything to do: for an edit, for other data, or for an undo."""
    if plan.version != stamps.version_played(run.journal) or undone.rounds(run.log):
        return True
    view = RunView.of(run.log, inputs)
    if not NodeRecorder(run, view, plan.version, quiet=True).settled:
        return False
    try:
        tree = await render(plan, view)
    except PlanError:  # The plan may have used up the data that it was made from.
        return False
    if any(then != now for then, now in (await drift.texts_now(view, tree)).values()):
        return True
    shapes = view.recorded.shapes
    return any(
        path not in shapes or slot.fingerprint != shapes[path].fingerprint
        for path, slot in tree.slots.items()
    )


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
                if runner.view.scripts and not (problem or runner.halt or runner.recorder.stale):
                    problem = await goals.judge_scripts(runner)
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


def _adopt(runner: Runner, tree: PlanTree, texts: Mapping[str, tuple[str, str]]) -> None:
    """Take over what is recorded, and say what has changed since."""
    recorder, journal, version = runner.recorder, runner.run.journal, runner.plan.version
    recorded, is_plan = runner.view.recorded, not runner.plan.single_task
    recorder.mark_interrupted()
    recorder.show(recorded.shapes)
    runner.take_answers(always=True)
    edited = stamps.version_played(journal) not in (None, version)
    stamps.note_version(journal, version)
    begun = {path: recorded[path] for path in edits.begun(recorded)}
    _install(runner, tree, compare=is_plan and recorder.settled)
    drift.take_over(runner, texts)
    edited = edited or any(recorded[path].over < record.over for path, record in begun.items())
    if is_plan:
        undone.reopen(runner.run.log, recorder, recorded.shapes)
    if edited:
        journal.stage("edit", edit := edits.compare(recorded, tree, begun))
        recorder.tell(edit)


def _install(runner: Runner, tree: PlanTree, *, compare: bool = False) -> None:
    if isinstance(tree.root, Supervisor):
        runner.pins.pin(goals.GOAL, tree.root.goal)
    runner.place(tree, compare=compare)
    runner.recorder.sweep(tree.slots, runner.plan.version, runner.running)
    runner.recorder.settle()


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
        return _plan_error(runner, str(runner.halt))
    if runner.halt:
        raise runner.halt
    nodes = [node for node in runner.view.recorded.reports() if node.status != "orphaned"]
    endings = [ending for node in nodes if (ending := runner.recorder[node.path].ending)]
    if runner.plan.single_task:
        return problem or endings[0]
    notes = tuple(dict.fromkeys(note for ending in endings for note in ending.notes))
    if problem:
        # A Parallel that failed its last checks holds the same ending as its agent.
        stuck = {one.node: one for one in (problem, *runner.stuck.values())}
        each = list(stuck.values())[:MAX_NAMED]
        said = "\n".join(": ".join(filter(None, [one.node, one.recommendation])) for one in each)
        notes = tuple(dict.fromkeys([*problem.notes, *notes]))
        return replace(problem, recommendation=said, notes=notes)
    if left := [node.path for node in nodes if node.status not in OVER]:
        said = (
            f"{some_of(left, MAX_NAMED)} did not finish. `selfmend resume {runner.run.id}` goes on."
        )
        return Ending("failed", said, notes=notes)
    if misspelt := " ".join(list(_paths_never_had(runner))[:MAX_NAMED]):
        return replace(_plan_error(runner, misspelt), notes=notes)
    said = f"{plural(len(nodes), 'node')} finished."
    if unchecked := _unchecked(runner, nodes):
        said += f" No check proves the work of {some_of(unchecked, MAX_NAMED)}."
    return Ending("unchecked" if unchecked else "success", said, notes=notes)


def _plan_error(runner: Runner, problem: str) -> Ending:
    advice = f"Put that right, then `selfmend resume {runner.run.id}`."
    return Ending(
        "failed", f"{problem}\n{advice}", error=ErrorDetails("plan_error", problem, advice)
    )


def _paths_never_had(runner: Runner) -> Iterator[str]:
    """A sentence for each path that `ctx.done` was asked about, and that no render has held.

    Any turn of a loop stands for all. What a skipped group would have held cannot be known.
    """
    view, recorded = runner.view, runner.view.recorded
    rendered = (key.removeprefix("done:") for key in view.watched if key.startswith("done:"))
    if not (asked := view.unknown.union(rendered) - recorded.shapes.keys()):
        return
    runner.recorder.commit()
    ever = {key.removeprefix("shape:") for key in runner.run.journal.keys_in_order(["shape:"])}
    known = {_TURN.sub("[]", path) for path in ever}
    for path in sorted(asked):
        skipped = any(recorded[above].status == "skipped" for above in lineage(path))
        if _TURN.sub("[]", path) not in known and not skipped:
            advice = did_you_mean(path, sorted(ever))
            yield f"The plan asks ctx.done({path!r}), and has never had such a node. {advice}"


def _unchecked(runner: Runner, nodes: Sequence[NodeReport]) -> list[str]:
    """The agents that no check covers. A subplan's check covers all of its steps."""
    subplans = {node.path for node in nodes if node.kind == "Subplan"}
    scripted = {parent_of(node.path) for node in nodes if node.kind == "Script"}
    vouched = (subplans - scripted).intersection(
        parent_of(node.path) for node in nodes if (node.kind, node.status) == ("Agent", "done")
    )
    vouched.update(path for path in scripted if goals.has_proof(runner.run.journal, path))
    unchecked = (node.path for node in nodes if node.status == "unchecked")
    return [path for path in unchecked if vouched.isdisjoint(lineage(path))]
