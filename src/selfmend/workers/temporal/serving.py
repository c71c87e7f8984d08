"""Takes tickets from the queue, and tells Temporal that they are in good hands.

That happens in a thread of its own, so that a job which holds up the event loop, by a slow import
or a short wait for the ledger, does not look like a dead worker.
"""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial

from temporalio import activity
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from selfmend.core.text import plural
from selfmend.workers.contact import while_connected
from selfmend.workers.queue import Queue
from selfmend.workers.station import Station
from selfmend.workers.temporal.connection import CALL_TIMEOUT, Connection, TemporalError
from selfmend.workers.temporal.errand import ACTIVITY, Errand

BEAT_SECONDS = 1

Work = Callable[[str, int], Awaitable[None]]
"""Takes a ticket, and a token that is higher each time that the ticket is handed out."""


async def serve(queue: Queue, slots: int, station: Station) -> None:
    """Until cancelled. The jobs in hand then go back on the queue."""
    here, aside = asyncio.get_running_loop(), asyncio.new_event_loop()
    in_hand: set[asyncio.Future[None]] = set()

    async def begin(ticket: str, token: int) -> None:
        in_hand.add(job := asyncio.ensure_future(station.work(ticket, token)))
        job.add_done_callback(in_hand.discard)
        await job

    def hand_over(ticket: str, token: int) -> Awaitable[None]:
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(begin(ticket, token), here))

    listen = partial(_listen, queue, slots, hand_over, station.tell)
    listening = aside.create_task(while_connected(station, listen))
    thread = here.run_in_executor(None, aside.run_until_complete, asyncio.wait([listening]))
    try:
        await asyncio.shield(thread)
        listening.result()
    finally:
        aside.call_soon_threadsafe(listening.cancel)
        await thread
        await asyncio.gather(*in_hand, return_exceptions=True)
        aside.close()


async def _listen(queue: Queue, slots: int, work: Work, tell: Callable[[str], None]) -> None:
    @activity.defn(name=ACTIVITY)
    async def play(ticket: str) -> None:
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

    logging.getLogger("temporalio").setLevel(logging.ERROR)  # The station tells what they would.
    worker = Worker(
        await Connection(queue, tell, math.inf).call(admitted),
        task_queue=queue.name,
        workflows=[Errand],
        activities=[play],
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
        await worker.run()
    except RuntimeError as error:
        raise TemporalError(f"Temporal no longer serves {queue}: {error.__cause__}") from error


async def _beat() -> None:
    while True:
        activity.heartbeat()
        await asyncio.sleep(BEAT_SECONDS / 2)
