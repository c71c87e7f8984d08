"""Takes tickets from the queue for a worker, and sends Temporal a heartbeat for each.

That happens in a thread of its own, so that a job which holds up the event loop, by a slow import
or a short wait for the ledger, does not look like a dead worker.

A job that has begun goes on when Temporal cancels its activity, as it does after any stall of its
own. Only the ledger takes a job from a worker.
"""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable, Coroutine
from datetime import timedelta
from functools import partial
from typing import Any

from temporalio import activity
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.worker import PollerBehaviorSimpleMaximum
from temporalio.worker import Worker as TemporalWorker

from selfmend.core.durations import format_duration
from selfmend.core.text import plural
from selfmend.workers.queue import Queue
from selfmend.workers.temporal.connection import CALL_TIMEOUT, Connection, TemporalError
from selfmend.workers.temporal.workflow import ACTIVITY, JobWorkflow
from selfmend.workers.worker import Worker

BEAT_SECONDS = 1
ASK_SECONDS = 1.0
SILENCE_SECONDS = 10.0
"""Long enough for the ledger's server to restart."""

Work = Callable[[str, int], Awaitable[None]]
"""Takes a ticket, and a token that is higher each time that the ticket is handed out."""


async def serve(queue: Queue, slots: int, worker: Worker) -> None:
    """Runs jobs from the queue until cancelled. Unfinished ones then go back on the queue."""
    here, aside = asyncio.get_running_loop(), asyncio.new_event_loop()
    running: set[asyncio.Task[None]] = set()
    free = asyncio.Semaphore(slots)  # Temporal does not count a job that outlives its activity.

    async def work(ticket: str, token: int, withdrawn: asyncio.Event) -> None:
        async with free:
            await worker.work(ticket, token, withdrawn.is_set)

    async def begin(ticket: str, token: int) -> None:
        withdrawn = asyncio.Event()
        running.add(job := asyncio.create_task(work(ticket, token, withdrawn)))
        job.add_done_callback(running.discard)
        try:
            await asyncio.shield(job)
        finally:
            withdrawn.set()

    def hand_over(ticket: str, token: int) -> Awaitable[None]:
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(begin(ticket, token), here))

    listen = partial(_listen, queue, slots, hand_over, worker.tell)
    listening = aside.create_task(_while_connected(worker, listen))
    thread = here.run_in_executor(None, aside.run_until_complete, asyncio.wait([listening]))
    try:
        await asyncio.shield(thread)
        await asyncio.gather(*running, return_exceptions=True)  # They can end without Temporal.
        listening.result()
    finally:
        aside.call_soon_threadsafe(listening.cancel)
        _cancel(running)  # At once, since a stalled Temporal holds up the thread.
        await thread
        _cancel(running)
        await asyncio.gather(*running, return_exceptions=True)
        aside.close()


def _cancel(jobs: set[asyncio.Task[None]]) -> None:
    for job in jobs:
        if not job.cancelling():  # A second time would cut its cleaning up short.
            job.cancel()


async def _listen(queue: Queue, slots: int, work: Work, tell: Callable[[str], None]) -> None:
    @activity.defn(name=ACTIVITY)
    async def run_job(ticket: str) -> None:
        beating = asyncio.create_task(_beat())
        try:
            await work(ticket, int(activity.info().started_time.timestamp() * 1_000))
        except Exception as error:
            raise ApplicationError(str(error) or repr(error)) from None
        finally:
            beating.cancel()

    async def admitted(client: Client) -> Client:
        request = DescribeNamespaceRequest(namespace=queue.namespace)
        await client.workflow_service.describe_namespace(request, timeout=CALL_TIMEOUT)
        return client

    logging.getLogger("temporalio").setLevel(logging.ERROR)  # The worker reports the same events.
    poller = TemporalWorker(
        await Connection(queue, tell, math.inf).call(admitted),
        task_queue=queue.name,
        workflows=[JobWorkflow],
        activities=[run_job],
        max_concurrent_activities=slots,
        max_heartbeat_throttle_interval=timedelta(seconds=BEAT_SECONDS),
        # Each request that a cut-off worker has left open swallows a job for one more silence.
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
        # Nothing is tied to this worker, so nothing waits for it once it is gone.
        max_cached_workflows=0,
        disable_eager_activity_execution=True,
    )
    tell(f"Listening on {queue}, with {plural(slots, 'slot')}.")
    try:
        await poller.run()
    except RuntimeError as error:
        raise TemporalError(f"Temporal no longer serves {queue}: {error.__cause__}") from error


async def _beat() -> None:
    while True:
        activity.heartbeat()
        await asyncio.sleep(BEAT_SECONDS / 2)


async def _while_connected(worker: Worker, listen: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Runs `listen` only while the ledger answers, since a job can record nothing without it."""
    while True:
        listening = asyncio.create_task(listen())
        try:
            while await _answers(worker):
                if (await asyncio.wait([listening], timeout=ASK_SECONDS))[0]:
                    return listening.result()
            worker.tell(
                f"The ledger has not answered for {format_duration(SILENCE_SECONDS)}. "
                "This worker takes no jobs until it does, and others may take over its own."
            )
        finally:
            listening.cancel()
            await asyncio.gather(listening, return_exceptions=True)
        while not await _answers(worker):  # noqa: ASYNC110 - only asking can tell
            await asyncio.sleep(ASK_SECONDS)


async def _answers(worker: Worker) -> bool:
    asking = asyncio.get_running_loop().run_in_executor(None, worker.reaches_ledger)
    try:
        await asyncio.wait([asking], timeout=SILENCE_SECONDS)
    except asyncio.CancelledError:
        await asyncio.wait([asking], timeout=ASK_SECONDS)  # The connection is about to be closed.
        raise
    finally:
        asking.cancel()
    return not asking.cancelled() and asking.result()
