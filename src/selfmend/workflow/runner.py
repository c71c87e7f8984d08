"""Starts a plan's nodes, and tracks those that are running, waiting or failed."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable
from typing import Any

from selfmend.checks.combined import all_commands_of, as_check
from selfmend.core.ending import WAITING, Ending, ErrorDetails, Halt
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.events import Notice
from selfmend.core.job import Executor
from selfmend.core.tree import lineage, parent_of
from selfmend.ledger import answers
from selfmend.refinement import unapplied
from selfmend.runtime.context import RunContext
from selfmend.runtime.holdout import OwnHoldout, note_own
from selfmend.workflow import edits, usercode
from selfmend.workflow.context import Context, PendingActions, RunView
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.nodes import Agent, Hook, Text, several
from selfmend.workflow.pins import Pins
from selfmend.workflow.plans import Plan
from selfmend.workflow.recorder import NodeRecorder
from selfmend.workflow.rendering import NodeSlot, PlanTree
from selfmend.workflow.usercode import QUICK_SECONDS, SLOW_SECONDS, PlanError

Work = Callable[["Runner", NodeSlot], Awaitable[None]]


class Runner:
    """The live state of one version of a plan. It outlasts each render."""

    def __init__(self, run: RunContext, executor: Executor, view: RunView, plan: Plan) -> None:
        self.run, self.executor, self.view, self.plan = run, executor, view, plan
        self.recorder = NodeRecorder(run, view, plan.version, quiet=plan.single_task)
        self.pins = Pins(run.journal, run.log.ledger.codec, plan.version)
        self.slots: dict[str, NodeSlot] = {}
        """The latest render's nodes, by path."""
        self.running: dict[str, asyncio.Task[None]] = {}
        self.agents: dict[str, tuple[NodeSlot, asyncio.Future[Any]]] = {}
        self.stuck: dict[str, Ending] = {}
        """Nodes that failed or wait for a person. Only an answer or another play moves them."""
        self.begun: set[str] = set()
        self.failing: set[str] = set()
        """The paths of the nodes that have begun or failed, and of their ancestors."""
        self.halt: Exception | None = None
        """Why nothing more may start."""
        self.texts: dict[str, str] = {}
        """A digest of each task, command or question that a `lambda ctx:` has given."""
        shapes = view.recorded.shapes
        self.approvals = {
            path for path in edits.begun(view.recorded) if shapes[path].kind == "Approve"
        }
        """Those that have been asked."""

    def place(self, tree: PlanTree, *, compare: bool = False) -> None:
        """Record the nodes that the tree has gained."""
        self.slots, slots = tree.slots, tree.take_new()
        for slot in slots:
            if isinstance(node := slot.node, Agent):
                self._admit(slot.path, node)
        self.recorder.place(slots, self.plan.version, compare=compare)

    def can_run_again(self, path: str) -> bool:
        """Whether the node is in the plan, and in no earlier turn of a loop."""
        loops = {turn: parent_of(turn) for turn in lineage(path) if turn.endswith("]")}
        latest = (
            turn == f"{loop}[{self.recorder[loop].iteration}]" for turn, loop in loops.items()
        )
        return path in self.slots and all(latest)

    def take_answers(self, *, always: bool = False) -> bool:
        """Give waiting nodes the answers that have come, and return whether there were any."""
        taken = dict(answers.take(self.run.log)) if always or self.stuck else {}
        for path, text in taken.items():
            if (record := self.recorder[path]).status == "waiting":
                self.stuck.pop(path, None)
                said = (*record.answers, text)
                self.recorder.update(path, status="pending", detail=None, answers=said)
        return bool(taken)

    def start(self, slot: NodeSlot, work: Work) -> None:
        for path in reversed(list(lineage(parent_of(slot.path)))):
            if self.recorder[path].status != "running":
                self.recorder.update(path, status="running", detail=None)
        self.begun.update(lineage(slot.path))
        self.running[slot.path] = asyncio.create_task(self._perform(slot, work))

    def hold(self, path: str, ending: Ending, detail: str, **changes: Any) -> None:
        """Record that the node has failed or waits for a person, and why."""
        self.stuck[path] = ending
        if ending.status not in WAITING:
            self.failing.update(lineage(path))
        status = "waiting" if ending.status in WAITING else "failed"
        self.recorder.update(path, status=status, detail=detail, **changes)

    def note(self, path: str, said: str) -> None:
        """Have the run's result say this of a group that is about to finish."""
        self.recorder.update(path, ending=Ending("success", "", path, notes=(f"{path}: {said}",)))

    def fail(
        self, slot: NodeSlot, problem: str, kind: str = "node_error", advice: str = ""
    ) -> None:
        advice = advice or self._how_to_go_on(slot.path)
        details = ErrorDetails(kind, problem, advice)
        ending = Ending("failed", f"{problem}\n{advice}", slot.path, error=details)
        self.hold(slot.path, ending, problem, doubt=None)

    async def evaluate(self, slot: NodeSlot, argument: Any, timeout: float = QUICK_SECONDS) -> Any:
        """An argument, or what its `lambda ctx:` gives now."""
        if not callable(argument):
            return argument
        self.recorder.commit()
        ctx = Context(self.view, slot.path)
        return await usercode.call(argument, ctx, timeout=timeout, site=slot.node.site)

    async def text(self, slot: NodeSlot, argument: Text) -> str:
        text = await self.evaluate(slot, argument)
        if not isinstance(text, str):
            site = usercode.site_of(argument) or slot.node.site
            raise PlanError(site, f"{slot.path} needs text here, not {type(text).__name__}.")
        if callable(argument) and argument is slot.node.subject and slot.node.kind in edits.WORK:
            self.texts[slot.path] = digest(text)
        return text

    async def act(
        self,
        slot: NodeSlot,
        function: Hook | None,
        timeout: float | None = SLOW_SECONDS,
        convert: Callable[[Any], Any] = lambda _: None,
    ) -> Any:
        """Call a `Call`'s function or a callback, which may write state and make requests.

        Record the node before the next `await`, so that its writes are stored in the same commit.
        """
        if function is None:
            return None
        self.recorder.commit()
        acts, site = PendingActions(), slot.node.site
        ctx = Context(self.view, slot.path, acts=acts)
        with self.run.branch.following():
            result = await usercode.call(function, ctx, timeout=timeout, site=site)
        try:
            result = convert(result)
            changes = list(acts.writes.changes(self.view.recorded.state, slot.path))
        except SelfmendError as error:
            raise PlanError(usercode.site_of(function) or site, str(error)) from None
        self.recorder.write_state(changes)
        if acts.stop is not None:
            self.stop(f"{slot.path} asked the run to stop", acts.stop)
        if acts.rebase is not None:
            self._rebase(acts.rebase)
        return result

    def stop(self, who: str, reason: object) -> Halt:
        why = f": {reason.rstrip('.')}" if reason and isinstance(reason, str) else ""
        halt = Halt("interrupted", f"{who}{why}. `selfmend resume {self.run.id}` goes on.")
        self.halt = self.halt or halt
        return halt

    async def check_stop_conditions(self) -> None:
        for condition in self.plan.stop_when:
            if reason := await usercode.call(condition, Context(self.view), timeout=QUICK_SECONDS):
                raise self.stop("The plan's stop condition was met", reason)

    async def drain(self, *, cancel: bool = False) -> None:
        """Wait for the running nodes to end."""
        tasks = list(self.running.values())
        for task in tasks if cancel else ():
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=cancel)

    def _how_to_go_on(self, path: str) -> str:
        """The user cannot edit a subplan's script, but can have another written."""
        resume = f"selfmend resume {self.run.id}"
        said = f"Put that right, then `{resume}`."
        for subplan in map(parent_of, self.view.scripts):
            if subplan in lineage(path):
                said += f" For another script: `{resume} --from {shlex.quote(f'{subplan}/plan')}`."
        return said

    def _admit(self, path: str, node: Agent) -> None:
        if not callable(node.check):
            self.pins.pin(path, as_check(node.check) if node.check else None)
        own = None
        if node.holdout:
            visible = tuple(all_commands_of(self.pins.pin(path, None)))
            own = OwnHoldout(node.holdout, several(node.holdout_files), visible)
        note_own(self.run.journal, path, own)
        try:
            for spec in (*several(node.agent), *several(node.judge)):
                if not callable(spec):
                    self.run.agents.open(spec)
        except UsageError as error:
            raise PlanError(node.site, str(error)) from None

    def _rebase(self, reason: str) -> None:
        for path, (_, execution) in self.agents.items():
            if execution.cancel():
                self.recorder.update(path, iteration=self.recorder[path].iteration + 1)
                self.recorder.tell(
                    Notice(f"{path} starts again on the current files. {reason}".strip())
                )

    async def _perform(self, slot: NodeSlot, work: Work) -> None:
        try:
            self.run.branch.require()
            await work(self, slot)
        except PlanError as error:
            self.fail(slot, str(error))
        except Exception as halt:  # It ends the run once the other running nodes have finished.
            self.halt = self.halt or halt
        finally:
            del self.running[slot.path]


async def current_files(run: RunContext) -> str:
    """The project with the run's unapplied edits, taken while no edit is being applied."""
    async with run.project.lock():
        run.branch.require()
        return await unapplied.files(run)
