"""Goes through a rendered tree in order, passing what has finished and starting what has not.

A walk keeps no state of its own, so it can be cancelled at any `await` and begun on a newer tree.
Each method returns why its part did not finish, or `None` if it did.
"""

import asyncio
from collections.abc import Sequence
from functools import partial

from selfmend.core.ending import WAITING, Ending
from selfmend.core.tree import parent_of
from selfmend.refinement import unapplied
from selfmend.workflow import actions, agents, approvals, steps, usercode
from selfmend.workflow.branches import Branches, prerequisites
from selfmend.workflow.context import Context
from selfmend.workflow.edits import WORK
from selfmend.workflow.groups import Parallel, Phase, Script, Step, TaskList, While
from selfmend.workflow.nodes import Agent, Call, Human, Node, Shell
from selfmend.workflow.records import LambdaCall
from selfmend.workflow.rendering import Item, Later, NodeSlot, PlanTree, slots_in
from selfmend.workflow.runner import Runner, Work

AGAIN = Ending("running", "The agent must be executed again.")
_ONE_LIST = (
    "Parallel {0!r} holds one list, whose nodes run one after another. "
    "To run them side by side, write Parallel({0!r}, *nodes)."
)
_LEAVES: dict[type, Work] = {
    Call: actions.call,
    Shell: actions.shell,
    Agent: agents.agent,
    Human: actions.human,
}


class Outdated(Exception):  # noqa: N818 - it is no fault
    """The plan must be rendered again, or the run is ending."""


class Walk:
    """One pass over a rendered tree."""

    def __init__(self, runner: Runner, tree: PlanTree) -> None:
        self._runner, self._recorder, self._tree = runner, runner.recorder, tree

    async def whole(self) -> Ending | None:
        root, items = self._tree.root, self._tree.items
        if isinstance(root, TaskList):
            return await self._parallel("", items, root.limit)
        return await self._sequence(items)

    async def _sequence(self, items: Sequence[Item]) -> Ending | None:
        for item in items:
            while (problem := await self._visit(item)) is AGAIN:
                pass
            if problem:
                return problem
        return None

    async def _parallel(self, path: str, items: Sequence[Item], limit: int) -> Ending | None:
        branches, problems = Branches(self._runner, path, items), list[Ending]()
        active: dict[asyncio.Task[Ending | None], Item] = {}
        try:
            while True:
                while len(active) < limit and (branch := branches.take()) is not None:
                    active[asyncio.create_task(self._visit(branch))] = branch
                if not active:
                    return min(problems, key=lambda one: _comes_later(one, path), default=None)
                await asyncio.wait(active, return_when=asyncio.FIRST_COMPLETED)
                for task in [task for task in active if task.done()]:
                    problem, branch = task.result(), active.pop(task)
                    if problem is AGAIN:
                        branches.put_back(branch)
                    elif problem:
                        problems.append(problem)
                    else:
                        branches.finished(branch)
        finally:
            for task in active:
                task.cancel()
            await asyncio.gather(*active, return_exceptions=True)

    async def _visit(self, item: Item) -> Ending | None:
        if isinstance(item, list):
            return await self._sequence(item)
        if isinstance(item, Later):
            return await self._sequence(await self._open(item))
        if item.path in self._runner.running:
            await self._join(item)
        if item.path in self._runner.stuck:
            return self._runner.stuck[item.path]
        work = next((work for kind, work in _LEAVES.items() if isinstance(item.node, kind)), None)
        return await (self._leaf(item, work) if work else self._group(item))

    async def _leaf(self, slot: NodeSlot, work: Work) -> Ending | None:
        if self._recorder[slot.path].over:
            return None
        if problem := await self._sequence(prerequisites(self._recorder, slot)):
            return problem
        await self._runner.check_stop_conditions()
        problem = await self._perform(slot, work)
        return problem or (None if self._recorder[slot.path].over else AGAIN)

    async def _group(self, slot: NodeSlot) -> Ending | None:
        recorder, path = self._recorder, slot.path
        begun = recorder[path].fingerprint
        is_new = begun != slot.fingerprint if isinstance(slot.node, Script) else not begun
        if is_new and (problem := await self._perform(slot, actions.enter)):
            return problem
        if recorder[path].status == "skipped":
            return None
        if problem := await self._inside(slot):
            if problem.status in WAITING:
                recorder.update(path, status="waiting")
            elif recorder[path].status != "failed":
                await self._perform(slot, actions.report_failure)
            return problem
        return None if recorder[path].over else await self._perform(slot, actions.leave)

    async def _inside(self, slot: NodeSlot) -> Ending | None:
        node, recorder = slot.node, self._recorder
        if isinstance(node, Parallel):
            match slot.children:
                case [[_, _, *_]]:
                    self._runner.run.events.tell(_ONE_LIST.format(node.name), warning=True)
            return await self._parallel(slot.path, slot.children, node.limit)
        if not isinstance(node, While):
            return await self._sequence(self._unfolded(slot))
        while True:
            turn = self._unfolded(slot) if recorder[slot.path].iteration else []
            if (problem := await self._sequence(turn)) or recorder[slot.path].over:
                return problem
            if problem := await self._perform(slot, actions.decide):
                return problem

    def _unfolded(self, slot: NodeSlot) -> list[Item]:
        self._tree.unfold(slot)
        self._runner.place(self._tree)
        return slot.children

    async def _open(self, later: Later) -> list[Item]:
        runner = self._runner
        if later.items is None:
            self._require_current()
            self._recorder.commit()
            seen: dict[str, int] = {}
            ctx = Context(runner.view, later.parent, seen=seen)
            children = await usercode.call(later.function, ctx, timeout=usercode.QUICK_SECONDS)
            self._tree.open(later, children)
            paths = tuple(slot.path for slot in slots_in(later))
            runner.run.journal.stage(later.key, LambdaCall(runner.plan.version, seen, paths))
            runner.place(self._tree)
        return later.items or []

    async def _perform(self, slot: NodeSlot, work: Work) -> Ending | None:
        self._require_current()
        direct = _uses_the_folder(slot.node, work)
        whole = partial(_on_applied_files, work) if direct else work
        if self._runner.approvals and (direct or slot.node.kind in WORK):
            whole = partial(_before_approvals, whole)
        self._runner.start(slot, whole)
        await self._join(slot)
        return self._runner.stuck.get(slot.path)

    async def _join(self, slot: NodeSlot) -> None:
        await asyncio.shield(self._runner.running[slot.path])
        self._require_current()

    def _require_current(self) -> None:
        if self._recorder.stale or self._runner.halt:
            raise Outdated


def _uses_the_folder(node: Node, work: Work) -> bool:
    """Whether the work runs the user's own code or commands, which see only the user's files."""
    if isinstance(node, Phase) and work is actions.enter:
        return callable(node.skip_if) or bool(node.on_start)
    if isinstance(node, Phase) and work is actions.leave:
        return bool(node.on_complete or (isinstance(node, Step) and node.commit))
    if isinstance(node, While) and work is actions.decide:
        return bool(node.condition or node.on_iteration)
    return isinstance(node, Shell | Call)


async def _before_approvals(work: Work, runner: Runner, slot: NodeSlot) -> None:
    await approvals.reopen_after(runner, slot)
    await work(runner, slot)


async def _on_applied_files(work: Work, runner: Runner, slot: NodeSlot) -> None:
    """Do the work, unless it would act on files that lack the run's edits."""
    run = runner.run
    if await unapplied.are_missing(run):
        said = (
            f"It waits for edits that are not applied. Read `selfmend diff {run.id}`, "
            f"then `selfmend apply {run.id}` and `selfmend resume {run.id}`."
        )
        runner.hold(slot.path, Ending("human_needed", said, slot.path), "")
        return
    # A step has made its commit by the time that its `on_complete` runs.
    owner = parent_of(slot.path) if work is actions.leave else slot.path
    try:
        if steps.commits_around(runner, owner):
            async with steps.recording(run, slot.path):
                await work(runner, slot)
        else:
            await work(runner, slot)
    finally:
        run.verdicts.clear()  # It may have changed ignored files, which no snapshot shows.


def _comes_later(problem: Ending, path: str) -> bool:
    """The sort key for problems: a `Parallel` reports failures first, a task list questions."""
    return (problem.status in WAITING) == bool(path)
