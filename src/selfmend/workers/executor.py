"""Runs each job's round on a worker, or on this machine if the job cannot be sent."""

import asyncio
import math
import time

from selfmend.core.ending import Halt
from selfmend.core.events import JobQueued
from selfmend.core.job import Delivery, Job, JobResult
from selfmend.ledger.leases import CLOSED, UNCLAIMED, Lease, has_live_worker
from selfmend.refinement.executor import JobExecutor
from selfmend.refinement.runner import RoundResult, run_round
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import Round
from selfmend.workers import snapshots
from selfmend.workers.messages import JobRequest, WorkerReport, terms_of, why_local
from selfmend.workers.queue import Queue
from selfmend.workers.relay import POLL_SECONDS, Relay
from selfmend.workers.temporal.dispatch import Dispatcher
from selfmend.workspace.concurrency import in_thread

QUEUED_AFTER = 1.0
"""A free worker claims a job sooner."""


class WorkersExecutor:
    def __init__(self, run: RunContext, delivery: Delivery, queue: Queue) -> None:
        self._run, self._dispatcher = run, Dispatcher(run, queue)
        self._relay = Relay(run)
        self._inherited = self._relay.leases.by_node()
        """The jobs that were out when the run's last owner died."""
        self._sending = asyncio.Lock()
        self._executor = JobExecutor(run, delivery, self._run_round)
        run.budget.shared = True

    async def execute(self, job: Job) -> JobResult:
        run, lease = self._run, self._inherited.get(job.node)
        reason = why_local(run, job)
        if lease and (reason or lease.token == CLOSED or lease.terms != terms_of(run, job)):
            self._relay.end(self._inherited.pop(job.node))
        if reason:
            run.events.tell(f"{job.node} runs on this machine, since {reason}.")
        return await self._executor.execute(job)

    async def _run_round(self, job: Job, round_: Round) -> RoundResult:
        if why_local(self._run, job):
            return await run_round(self._run, job, round_)
        lease = self._inherited.pop(job.node, None) or await self._offer(job, round_)
        try:
            result = (await self._report(lease)).unpack()
        finally:
            self._relay.end(lease)
        if not job.files:  # The reply is the result, and it came by way of the ledger.
            self._run.log.ledger.codec.whole(result.outcome.output, "The worker's reply")
        return result

    async def _offer(self, job: Job, round_: Round) -> Lease:
        run = self._run
        if needed := snapshots.of_node(run.log, job.node, round_):
            async with self._sending:  # Jobs that start together need the same files.
                await in_thread(snapshots.send, run.project.store, run.log.ledger, needed)
        request = JobRequest.of(run, job, round_)
        return self._relay.leases.offer(job.node, terms_of(run, job), request)

    async def _report(self, lease: Lease) -> WorkerReport:
        relay = self._relay
        dispatching = asyncio.create_task(self._dispatch(lease.ticket))
        queued_at = time.monotonic() + QUEUED_AFTER
        try:
            while True:
                ended, _ = await asyncio.wait([dispatching], timeout=POLL_SECONDS)
                if (ended or relay.has_new_notes(lease)) and (report := relay.take(lease)):
                    return report
                if ended:
                    advice = f"No work was lost; `selfmend resume {self._run.id}` goes on."
                    raise Halt("paused", f"{dispatching.result()}\n{advice}")
                if time.monotonic() > queued_at and relay.now(lease).token == UNCLAIMED:
                    queued_at = math.inf
                    self._run.events.emit(JobQueued(lease.node))
        finally:
            dispatching.cancel()

    async def _dispatch(self, ticket: str) -> str:
        """Returns a problem only once no job is under way, since a pause would end paid calls."""
        run = self._run
        while True:
            problem = await self._dispatcher.dispatch(ticket)
            if not await has_live_worker(run.log.ledger, run.id):
                return problem
            run.events.tell(f"{problem} The jobs under way go on.", warning=True)
