"""Plays one version under watch, until it ends or must give way to another."""

import asyncio
import math
from dataclasses import replace

from selfmend.core.change import OPEN
from selfmend.core.ending import FINISHED, Ending, ErrorDetails
from selfmend.core.errors import SelfmendError
from selfmend.core.events import Notice
from selfmend.core.job import Executor
from selfmend.core.text import first_line
from selfmend.rewriting import cases, failures, loading, verifying
from selfmend.rewriting.records import PERFORMANCE, Trigger, Trouble, analyses
from selfmend.rewriting.rewrites import Rewrite
from selfmend.rewriting.watching import Mark, Watch
from selfmend.rewriting.workflow import Workflow
from selfmend.workflow import engine
from selfmend.workflow.records import NOT_BEGUN
from selfmend.workflow.usercode import PlanError

POLL_SECONDS = 0.25
GRACE_SECONDS = 1.0
"""How long a stalled plan gets to reach the end of a node, before it is cancelled."""
Next = Ending | Trouble | None
"""The run's ending, or trouble to attend to, or else another version to play."""


class Playing:
    def __init__(self, workflow: Workflow, executor: Executor) -> None:
        self._workflow, self._run, self._executor = workflow, workflow.run, executor
        self._head, self._version = workflow.head, workflow.version

    async def play(self) -> Next:
        workflow, run = self._workflow, self._run
        ready_at = math.inf if cases.is_spent(workflow) else workflow.cool_at
        self._watch = Watch(run, workflow.settings, await self._switch(), self._muted(), ready_at)
        with loading.imported_from(workflow.files(self._version)):
            playing = asyncio.create_task(self._perform())
            try:
                return await self._oversee(playing)
            finally:
                playing.cancel()
                await asyncio.gather(playing, return_exceptions=True)

    async def _switch(self) -> Mark:
        run, head = self._run, self._head
        mark = run.journal.get("mark", Mark)
        if mark and mark.version == self._version:
            return mark
        if head:
            await verifying.pin_judges(self._workflow)
        run.journal.stage("mark", mark := Mark.now(run, self._version))
        if head:
            for path in head.details.stale:
                run.journal.stage(f"node:{path}", NOT_BEGUN)
            run.events.commit([Notice(f"Switching to rewrite {head.id}.")])
            await self._workflow.call_back("on_rewrite", head.change)
        return mark

    def _muted(self) -> set[Trigger]:
        """Each trigger is analysed once a version, and only one rewrite waits for later runs."""
        workflow = self._workflow
        muted = {one.trigger for one in analyses(self._run.journal) if one.version == self._version}
        if any(one.change.status in OPEN for one in workflow.bequeathed):
            muted |= {"errors", "custom", *PERFORMANCE}
        if self._head or cases.is_spent(workflow, performance=True):
            muted |= {*PERFORMANCE}
        return muted

    async def _perform(self) -> Ending:
        workflow, watch = self._workflow, self._watch
        try:
            plan = await workflow.playable(self._version)
            plan = replace(
                plan, stop_when=(*plan.stop_when, watch.pause), on_event=(*plan.on_event, watch)
            )
            return await engine.play(self._run, self._executor, plan, workflow.inputs)
        except PlanError as error:
            if self._head is None:
                raise
            return Ending("failed", str(error), error=ErrorDetails("plan_error", str(error), ""))

    async def _oversee(self, playing: asyncio.Task[Ending]) -> Next:
        watch, attended = self._watch, None
        while not (await asyncio.wait([playing], timeout=POLL_SECONDS))[0]:
            await watch.observe()
            if (stall := watch.stall()) and attended != watch.moved_at:
                attended = watch.moved_at
                worse = await self._is_worse(stall)
                if worse or await self._mends(stall, playing):
                    watch.pausing = True
                    await asyncio.wait([playing], timeout=GRACE_SECONDS)
                    return self._fall_back() if worse else None
        return await self._after(playing.result())

    async def _mends(self, stall: Trouble, playing: asyncio.Task[Ending]) -> bool:
        """The stalled node runs on meanwhile, and nothing is done if it comes to life."""
        since = self._watch.moved_at
        attending = asyncio.create_task(cases.attend(self._workflow, stall))
        try:
            while not (await asyncio.wait([attending], timeout=POLL_SECONDS))[0]:
                if playing.done() or self._watch.moved_at != since:
                    cases.close(self._workflow)
                    return False
        finally:
            attending.cancel()
            await asyncio.gather(attending, return_exceptions=True)
        if isinstance(found := attending.result(), str):
            self._run.events.emit(Notice(f"{stall.node} is left running. {found}", warning=True))
        return isinstance(found, Rewrite) and not found.details.deferred

    async def _after(self, ending: Ending) -> Next:
        workflow, watch = self._workflow, self._watch
        if watch.paused and ending.status == "interrupted":
            return watch.found
        if ending.status in FINISHED:
            ending = await verifying.conclude(workflow, self._head, ending, watch.metrics)
            if self._head or ending.status not in FINISHED:
                return ending
            if watch.found:
                return replace(watch.found, ending=ending)
            return await watch.trouble("complete", ending) or ending
        trouble = failures.trouble_in(self._run.log, ending, watch.metrics)
        if trouble and await self._is_worse(trouble):
            return self._fall_back()
        return trouble if trouble and "error" in workflow.settings.observe_on else ending

    async def _is_worse(self, trouble: Trouble) -> bool:
        """If so, it is rolled back."""
        workflow = self._workflow
        head = self._head and workflow.rewrites.get(self._head.id)
        if head is None:
            return False
        if failures.is_further(head.details, trouble):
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
        """The earlier version's trouble is known, where this run has already met it."""
        assert self._head is not None
        trouble = self._head.details.trouble
        return trouble if trouble.blocks and self._head.change.run_id == self._run.id else None
