"""Takes tickets from the queue, and tells Temporal that they are in good hands."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from datetime import timedelta

from temporalio import activity
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from selfmend.core.text import plural
from selfmend.workers.queue import Queue
from selfmend.workers.temporal.connection import CALL_TIMEOUT, Connection, TemporalError
from selfmend.workers.temporal.errand import ACTIVITY, Errand

BEAT_SECONDS = 2


async def serve(
    queue: Queue, slots: int, work: Callable[[str], Awaitable[None]], tell: Callable[[str], None]
) -> None:
    """Until cancelled. The jobs in hand then go back on the queue."""

    @activity.defn(name=ACTIVITY)
    async def play(ticket: str) -> None:
        beating = asyncio.create_task(_beat())
        try:
            await work(ticket)
        except Exception as error:
            tell(f"Gave up {ticket}: {error}")
            raise ApplicationError(str(error) or repr(error)) from None
        finally:
            beating.cancel()

    async def admitted(client: Client) -> Client:
        request = DescribeNamespaceRequest(namespace=queue.namespace)
        await client.workflow_service.describe_namespace(request, timeout=CALL_TIMEOUT)
        return client

    logging.getLogger("temporalio").setLevel(logging.ERROR)  # Its warnings are told above.
    worker = Worker(
        await Connection(queue, tell, math.inf).call(admitted),
        task_queue=queue.name,
        workflows=[Errand],
        activities=[play],
        max_concurrent_activities=slots,
        max_heartbeat_throttle_interval=timedelta(seconds=BEAT_SECONDS),
        # No job is tied to this worker, and one that is cut off here goes to any other.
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
