"""Starts a Temporal workflow for each ticket, and notices when no worker will finish it."""

import asyncio
import time
from datetime import timedelta
from functools import partial

from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDConflictPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError

from selfmend.core.durations import format_duration
from selfmend.runtime.context import RunContext
from selfmend.workers.queue import Queue
from selfmend.workers.temporal.connection import CALL_TIMEOUT, Connection, TemporalError
from selfmend.workers.temporal.workflow import JobWorkflow

LOOK_SECONDS = 5
NO_WORKER_SECONDS = 300


class Dispatcher:
    def __init__(self, run: RunContext, queue: Queue) -> None:
        self._run, self._queue = run, queue
        self._warn = partial(run.events.tell, warning=True)
        self._connection = Connection(queue, self._warn, run.settings.max_wait)
        self._asked_at = self._heard_at = time.monotonic()

    async def dispatch(self, ticket: str) -> str:
        """Keeps the ticket's workflow running until cancelled. Returns only to name a problem."""
        began = time.monotonic()
        try:
            # Starting it again does nothing, unless Temporal has lost it or it has ended.
            while await self._connection.call(partial(self._start, ticket)):
                await asyncio.sleep(LOOK_SECONDS)
                if problem := await self._missing_workers(began):
                    return problem
            return await self._connection.call(partial(self._why_it_ended, ticket))
        except TemporalError as error:
            return str(error)

    async def _start(self, ticket: str, client: Client) -> bool:
        limits = self._run.settings
        try:
            await client.start_workflow(
                JobWorkflow.run,
                ticket,
                id=ticket,
                task_queue=self._queue.name,
                execution_timeout=timedelta(seconds=limits.max_time + limits.max_wait),
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                rpc_timeout=CALL_TIMEOUT,
            )
        except WorkflowAlreadyStartedError:
            return False
        return True

    async def _why_it_ended(self, ticket: str, client: Client) -> str:
        try:
            await client.get_workflow_handle(ticket).result(rpc_timeout=CALL_TIMEOUT)
        except WorkflowFailureError as error:
            cause = error.cause.__cause__ or error.cause
            return f"No worker on {self._queue} could finish a job. The last fault: {cause}"
        return f"A worker on {self._queue} dropped a job. Has it the same SELFMEND_DB as this run?"

    async def _missing_workers(self, began: float) -> str | None:
        if time.monotonic() - self._asked_at >= LOOK_SECONDS:  # One job asks for all.
            self._asked_at = time.monotonic()
            if await self._connection.listeners():
                self._heard_at = time.monotonic()
                return None
            patience = min(NO_WORKER_SECONDS, self._run.settings.max_wait)
            said = f"No worker is listening on {self._queue}. Start one with `selfmend worker`."
            if time.monotonic() - max(began, self._heard_at) >= patience:
                return said
            self._warn(f"{said} Waiting for up to {format_duration(patience)}.")
        return None
