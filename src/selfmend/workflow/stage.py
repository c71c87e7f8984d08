"""What is in flight while one version of a plan plays. It outlasts each render."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from selfmend.checks.combined import as_check
from selfmend.core.ending import WAITING, Ending, ErrorDetails, Halt
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.events import Notice
from selfmend.core.job import Executor
from selfmend.core.tree import lineage, parent_of
from selfmend.ledger import answers
from selfmend.runtime.context import RunContext
from selfmend.workflow import usercode
from selfmend.workflow.board import Board
from selfmend.workflow.context import Acts, Context, View
from selfmend.workflow.nodes import Agent, Hook, Text, several
from selfmend.workflow.pins import Pins
from selfmend.workflow.plans import Plan
from selfmend.workflow.rendering import Slot, Tree
from selfmend.workflow.usercode import QUICK_SECONDS, SLOW_SECONDS, PlanError

Work = Callable[["Stage", Slot], Awaitable[None]]


class Stage:
    def __init__(self, run: RunContext, executor: Executor, view: View, plan: Plan) -> None:
        self.run, self.executor, self.view, self.plan = run, executor, view, plan
        self.board = Board(run, view)
        self.pins = Pins(run.journal, plan.version)
        self.running: dict[str, asyncio.Task[None]] = {}
        self.agents: dict[str, tuple[Slot, asyncio.Future[Any]]] = {}
        self.stuck: dict[str, Ending] = {}
        """Nodes that failed or wait for a person. Only an answer or another play moves them."""
        self.begun: set[str] = set()
        self.failing: set[str] = set()
        """Both hold the ancestors of such nodes too."""
        self.halt: Exception | None = None
        """Why nothing more may start."""

    def place(self, tree: Tree) -> None:
        """Record the nodes that the tree has gained."""
        slots = tree.take_new()
        for slot in slots:
            if isinstance(node := slot.node, Agent):
                self._admit(slot.path, node)
        self.board.place(slots, self.plan.version)

    def take_answers(self, *, always: bool = False) -> bool:
        """Whether a node that was waiting has been answered."""
        taken = dict(answers.take(self.run.log)) if always or self.stuck else {}
        for path, text in taken.items():
            if (record := self.board[path]).status == "waiting":
                self.stuck.pop(path, None)
                said = (*record.answers, text)
                self.board.update(path, status="pending", detail=None, answers=said)
        return bool(taken)

    def start(self, slot: Slot, work: Work) -> None:
        for path in reversed(list(lineage(parent_of(slot.path)))):
            if self.board[path].status != "running":
                self.board.update(path, status="running", detail=None)
        self.begun.update(lineage(slot.path))
        self.running[slot.path] = asyncio.create_task(self._perform(slot, work))

    def hold(self, path: str, ending: Ending, detail: str, **changes: Any) -> None:
        """Leave the node failed or waiting."""
        self.stuck[path] = ending
        if ending.status not in WAITING:
            self.failing.update(lineage(path))
        status = "waiting" if ending.status in WAITING else "failed"
        self.board.update(path, status=status, detail=detail, **changes)

    def fail(self, slot: Slot, problem: str, kind: str = "node_error", advice: str = "") -> None:
        advice = advice or f"Put that right, then `selfmend resume {self.run.id}`."
        details = ErrorDetails(kind, problem, advice)
        ending = Ending("failed", f"{problem}\n{advice}", slot.path, error=details)
        self.hold(slot.path, ending, problem, doubt=None)

    async def evaluate(self, slot: Slot, argument: Any, timeout: float = QUICK_SECONDS) -> Any:
        """An argument, or what its `lambda ctx:` gives now."""
        if not callable(argument):
            return argument
        self.board.commit()
        ctx = Context(self.view, slot.path)
        return await usercode.call(argument, ctx, timeout=timeout, site=slot.node.site)

    async def text(self, slot: Slot, argument: Text) -> str:
        text = await self.evaluate(slot, argument)
        if not isinstance(text, str):
            site = usercode.site_of(argument) or slot.node.site
            raise PlanError(site, f"{slot.path} needs text here, not {type(text).__name__}.")
        return text

    async def act(
        self,
        slot: Slot,
        function: Hook | None,
        timeout: float | None = SLOW_SECONDS,
        convert: Callable[[Any], Any] = lambda _: None,
    ) -> Any:
        """Call code that may change things.

        Record the node before the next `await`: its writes to state are then stored with that.
        """
        if function is None:
            return None
        self.board.commit()
        acts, site = Acts(), slot.node.site
        ctx = Context(self.view, slot.path, acts=acts)
        result = await usercode.call(function, ctx, timeout=timeout, site=site)
        try:
            result = convert(result)
            changes = list(acts.writes.changes(self.view.recorded.state, slot.path))
        except SelfmendError as error:
            raise PlanError(usercode.site_of(function) or site, str(error)) from None
        self.board.write_state(changes)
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
        tasks = list(self.running.values())
        for task in tasks if cancel else ():
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=cancel)

    def _admit(self, path: str, node: Agent) -> None:
        if not callable(node.check):
            self.pins.pin(path, as_check(node.check) if node.check else None)
        try:
            for spec in several(node.agent):
                if not callable(spec):
                    self.run.agents.open(spec)
        except UsageError as error:
            raise PlanError(node.site, str(error)) from None

    def _rebase(self, reason: str) -> None:
        for path, (_, execution) in self.agents.items():
            if execution.cancel():
                self.board.update(path, iteration=self.board[path].iteration + 1)
                self.board.tell(
                    Notice(f"{path} starts again on the current files. {reason}".strip())
                )

    async def _perform(self, slot: Slot, work: Work) -> None:
        try:
            await work(self, slot)
        except PlanError as error:
            self.fail(slot, str(error))
        except Exception as halt:  # It ends the run once the other running nodes have finished.
            self.halt = self.halt or halt
        finally:
            del self.running[slot.path]


async def current_files(run: RunContext) -> str:
    """A snapshot that has no edit half applied."""
    async with run.project.lock():
        return await asyncio.to_thread(run.project.snapshot)
