"""The supervisor's loop: play a version, get a rewrite if it meets trouble, and play that.

It keeps no position. The version to play is read from the record of changes each time.
"""

import asyncio
import math
from collections.abc import Mapping
from dataclasses import replace

from selfmend.core.change import OPEN
from selfmend.core.ending import FINISHED, Ending, ErrorDetails
from selfmend.core.errors import SelfmendError
from selfmend.core.events import Notice
from selfmend.core.job import Executor
from selfmend.core.text import clip, first_line
from selfmend.ledger.log import RunLog
from selfmend.rewriting import cases, loader, verification
from selfmend.rewriting.monitor import Monitor, SwitchPoint
from selfmend.rewriting.records import PERFORMANCE, PlanMetrics, Trigger, Trouble, analyses
from selfmend.rewriting.rewrites import Rewrite, RewriteDetails
from selfmend.rewriting.workflow import Workflow
from selfmend.runtime.context import RunContext
from selfmend.workflow import engine, goals, usercode
from selfmend.workflow.context import Context, RunView
from selfmend.workflow.groups import Supervisor
from selfmend.workflow.nodes import several
from selfmend.workflow.plans import Plan
from selfmend.workflow.records import NOT_BEGUN, NodeRecord
from selfmend.workflow.usercode import PlanError

POLL_SECONDS = 0.25
GRACE_SECONDS = 1.0
"""How long a stalled plan gets to reach the end of a node, before it is cancelled."""
Next = Ending | Trouble | None
"""The run's ending, or trouble to attend to, or else another version to play."""
_NOT_FAILURES = ("success", "unchecked", "interrupted", "paused", "budget_exhausted")
_USERS_OWN_DOING = ("refused", "stopped")


async def play(
    run: RunContext,
    executor: Executor,
    plan: Plan,
    text: str,
    inputs: Mapping[str, str],
    *,
    forced: bool,
) -> Ending:
    """As `engine.play`, under the plan's Supervisor if it has one or one is `forced` on it."""
    # As a new run would find it, so that no node can change the settings through state.
    ctx = Context(RunView.of(RunLog(run.log.ledger, ""), inputs))
    root = await usercode.call(plan.function, ctx, timeout=usercode.QUICK_SECONDS)
    settings = root if isinstance(root, Supervisor) else Supervisor() if forced else None
    if settings is None or not settings.max_rewrites:
        return await engine.play(run, executor, plan, inputs)
    for spec in several(settings.rewriter):
        run.agents.open(spec)  # A misspelt one is reported now, and not when it is needed.
    return await _supervise(Workflow(run, plan, text, settings, inputs, forced), executor)


async def _supervise(workflow: Workflow, executor: Executor) -> Ending:
    workflow.open()
    step: Next = cases.unfinished(workflow)
    while not isinstance(step, Ending):
        if step is None:
            step = _awaited(workflow) or await VersionPlayer(workflow, executor).play()
        else:
            step = _following(workflow, step, await cases.attend(workflow, step))
    return step


def _awaited(workflow: Workflow) -> Ending | None:
    """The ending for a run that must wait for a rewrite's approval, if it must."""
    for one in workflow.own:
        if one.change.status == "proposed" and not one.details.deferred:
            said = (
                f"The run stopped for your decision on a rewrite of {workflow.subject}: "
                f"`selfmend approve {one.id}` or `selfmend reject {one.id}`, "
                f"then `selfmend resume {workflow.run.id}`."
            )
            return Ending("human_needed", said)
    return None


def _following(workflow: Workflow, trouble: Trouble, found: Rewrite | str) -> Next:
    """What to do next, given a rewrite or the reason that there is none."""
    if isinstance(found, Rewrite):
        if not found.details.deferred:
            return None
        asks = found.change.status == "proposed"
        condition = f", after `selfmend approve {found.id}`" if asks else ""
        found = f"Rewrite {found.id} is saved for the next run{condition}."
    if trouble.ending:
        return replace(trouble.ending, notes=(*trouble.ending.notes, found))
    workflow.run.events.emit(Notice(found))
    return None


class VersionPlayer:
    """Plays one version under a `Monitor`, until it ends or must give way to another."""

    def __init__(self, workflow: Workflow, executor: Executor) -> None:
        self._workflow, self._run, self._executor = workflow, workflow.run, executor
        self._head, self._version = workflow.head, workflow.version

    async def play(self) -> Next:
        workflow, run = self._workflow, self._run
        ready_at = math.inf if cases.is_spent(workflow) else workflow.cool_at
        self._monitor = Monitor(
            run, workflow.settings, await self._switch(), self._muted(), ready_at
        )
        with loader.imported_from(workflow.files(self._version)):
            playing = asyncio.create_task(self._perform())
            try:
                return await self._oversee(playing)
            finally:
                playing.cancel()
                await asyncio.gather(playing, return_exceptions=True)

    async def _switch(self) -> SwitchPoint:
        """Record the switch to this version, unless the run is on it already."""
        run, head = self._run, self._head
        mark = run.journal.get("mark", SwitchPoint)
        if mark and mark.version == self._version:
            return mark
        if head:
            await verification.pin_judges(self._workflow)
        run.journal.stage("mark", mark := SwitchPoint.now(run, self._version))
        if head:
            for path in head.details.stale:
                # With its fingerprint it counts as begun, and so is listed as run again.
                record = run.journal.get(f"node:{path}", NodeRecord) or NOT_BEGUN
                run.journal.stage(f"node:{path}", NodeRecord("pending", record.fingerprint))
            run.events.commit([Notice(f"Switching to rewrite {head.id}.")])
            await self._workflow.call_back("on_rewrite", head.change)
        return mark

    def _muted(self) -> set[Trigger]:
        """The triggers to ignore: those already analysed, or with a rewrite pending for later."""
        workflow = self._workflow
        muted = {one.trigger for one in analyses(self._run.journal) if one.version == self._version}
        if any(one.change.status in OPEN for one in workflow.for_later_runs):
            muted |= {"errors", "custom", *PERFORMANCE}
        if self._head or cases.is_spent(workflow, performance=True):
            muted |= {*PERFORMANCE}
        return muted

    async def _perform(self) -> Ending:
        workflow, monitor = self._workflow, self._monitor
        try:
            plan = await workflow.playable(self._version)
            stops = (*plan.stop_when, monitor.pause, *([self._stops] if self._head else []))
            plan = replace(plan, stop_when=stops, on_event=(*plan.on_event, monitor))
            return await engine.play(self._run, self._executor, plan, workflow.inputs)
        except PlanError as error:
            if self._head is None:
                raise
            return Ending("failed", str(error), error=ErrorDetails("plan_error", str(error), ""))

    async def _stops(self, _ctx: Context) -> bool:
        """A stop condition, so that no node starts between a rollback and the next poll."""
        return self._rolled_back() is not None

    def _rolled_back(self) -> Ending | None:
        """How the run ends, if the user has taken back the version that it plays."""
        head = self._head and self._workflow.rewrites.get(self._head.id)
        if head is None or head.change.status != "rolled_back":
            return None
        said = f"Rewrite {head.id} was rolled back, so the run has stopped playing it."
        return Ending("interrupted", f"{said} `selfmend resume {self._run.id}` goes on without it.")

    async def _oversee(self, playing: asyncio.Task[Ending]) -> Next:
        monitor, attended = self._monitor, None
        while not (await asyncio.wait([playing], timeout=POLL_SECONDS))[0]:
            if ending := self._rolled_back():
                return ending
            await monitor.observe()
            if (stall := monitor.stall()) and attended != monitor.moved_at:
                attended = monitor.moved_at
                worse = await self._is_worse(stall)
                if worse or await self._mends(stall, playing):
                    monitor.pausing = True
                    await asyncio.wait([playing], timeout=GRACE_SECONDS)
                    return self._fall_back() if worse else None
        ending = playing.result()
        stopped = None if ending.status in FINISHED else self._rolled_back()
        return stopped or await self._after(ending)

    async def _mends(self, stall: Trouble, playing: asyncio.Task[Ending]) -> bool:
        """Whether a rewrite is found for the stall before the node makes progress again."""
        since = self._monitor.moved_at
        attending = asyncio.create_task(cases.attend(self._workflow, stall))
        try:
            while not (await asyncio.wait([attending], timeout=POLL_SECONDS))[0]:
                if playing.done() or self._monitor.moved_at != since:
                    cases.close(self._workflow)
                    return False
        finally:
            attending.cancel()
            await asyncio.gather(attending, return_exceptions=True)
        if isinstance(found := attending.result(), str):
            self._run.events.emit(Notice(f"{stall.node} is left running. {found}", warning=True))
        if isinstance(found, str) or found.details.deferred:
            return False
        if recovered := playing.done() or self._monitor.moved_at != since:
            why = f"{stall.node} went on by itself."
            self._workflow.tell(self._workflow.rewrites.withdraw(found, why))
        return not recovered

    async def _after(self, ending: Ending) -> Next:
        workflow, monitor = self._workflow, self._monitor
        if monitor.paused and ending.status == "interrupted":
            return monitor.found
        if ending.status in FINISHED:
            ending = await verification.conclude(workflow, self._head, ending, monitor.metrics)
            if self._head or ending.status not in FINISHED:
                return ending
            if found := monitor.found or monitor.overcome:
                return replace(found, ending=ending)
            return await monitor.trouble("complete", ending) or ending
        trouble = _trouble_in(self._run.log, ending, monitor.metrics)
        if trouble and await self._is_worse(trouble):
            return self._fall_back()
        return trouble if trouble and "error" in workflow.settings.observe_on else ending

    async def _is_worse(self, trouble: Trouble) -> bool:
        """Whether the rewrite in effect has failed to help. If so, it is rolled back."""
        workflow = self._workflow
        head = self._head and workflow.rewrites.get(self._head.id)
        if head is None:
            return False
        if _is_further(head.details, trouble):
            if head.change.status == "applied":
                said = "It got further, to another fault. Your file is unchanged."
                workflow.tell(workflow.rewrites.move(head, "applied", said))
            return False
        if head.change.status == "applied":
            gist = " ".join(first_line(line, 200) for line in trouble.message.splitlines()[:3])
            why = f"It did not help. {trouble.node or 'The plan'}: {gist}"
            workflow.tell(workflow.rewrites.withdraw(head, why, after=trouble.metrics))
            await workflow.call_back("on_error", SelfmendError(f"Rewrite {head.id}: {why}"))
        return True

    def _fall_back(self) -> Next:
        """After a rollback, the earlier version's trouble, if this run has already met it."""
        assert self._head is not None
        trouble = self._head.details.trouble
        return trouble if trouble.blocks and self._head.change.run_id == self._run.id else None


def _trouble_in(log: RunLog, ending: Ending, metrics: PlanMetrics) -> Trouble | None:
    """The trouble that an ending shows, unless it is an outage, a limit or the user's choice."""
    error, attempts = ending.error, log.attempts.of(ending.node or "")
    if ending.status in _NOT_FAILURES or (error and error.type in _USERS_OWN_DOING):
        return None
    latest = [one for one in attempts if one.round == attempts[-1].round]
    gave_up = bool(latest) and not any(one.accepted for one in latest)
    if ending.status == "human_needed" and not gave_up:
        return None
    message = error.message if error else ending.recommendation
    if gave_up and not error:
        message = f"No attempt passed. The last:\n{attempts[-1].feedback}"
    message = clip(message.replace(f"{log.ledger.root}/", ""), 2_000)
    at_goal = error and not ending.node and error.type in ("goal_failed", "evaluation_error")
    if at_goal:
        return Trouble("goal", message, metrics, None, ending, goals.last_score(log))
    return Trouble("failure", message, metrics, ending.node, ending)


def _is_further(rewrite: RewriteDetails, now: Trouble) -> bool:
    """Whether the rewrite got past its fault to an unrelated one, or nearer to the goal."""
    before = rewrite.trouble
    if before.trigger == now.trigger == "goal":
        return now.score > before.score
    if before.trigger not in ("failure", "stall"):
        return False
    if now.trigger == "goal":
        return True
    return now.node is not None and now.node not in (before.node, *rewrite.touched, *rewrite.stale)
