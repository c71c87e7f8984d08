"""A client for Temporal that retries a failed call for a bounded time."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import cache
from typing import TypeVar

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RetryConfig, RPCError, RPCStatusCode, TLSConfig

from selfmend.core.errors import SelfmendError
from selfmend.core.text import first_line
from selfmend.workers.queue import Queue

T = TypeVar("T")
PATIENCE_SECONDS = 30
RETRY_SECONDS = 1
CALL_TIMEOUT = timedelta(seconds=10)
_FINAL = (
    RPCStatusCode.UNAUTHENTICATED,
    RPCStatusCode.PERMISSION_DENIED,
    RPCStatusCode.INVALID_ARGUMENT,
)
# A server that is starting up, or overloaded, can miss a namespace that it has.
_REFUSALS = (*_FINAL, RPCStatusCode.NOT_FOUND)


class TemporalError(SelfmendError):
    """Temporal refused, or stayed out of reach."""


class Connection:
    def __init__(self, queue: Queue, warn: Callable[[str], None], max_wait: float) -> None:
        self._queue, self._warn = queue, warn
        self._patience = min(PATIENCE_SECONDS, max_wait)
        self._client: Client | None = None
        self._connecting = asyncio.Lock()

    async def call(self, request: Callable[[Client], Awaitable[T]]) -> T:
        place, deadline = f"Temporal at {self._queue.address}", time.monotonic() + self._patience
        warned = False
        while True:
            try:
                return await request(await self._connected(deadline))
            except (RPCError, RuntimeError, TimeoutError) as error:
                status = error.status if isinstance(error, RPCError) else None
                late = time.monotonic() >= deadline
                if status in (_REFUSALS if late else _FINAL):
                    raise TemporalError(
                        f"{place} refuses: {_reason(error)}. Check SELFMEND_TEMPORAL_NAMESPACE "
                        "and SELFMEND_TEMPORAL_API_KEY."
                    ) from error
                if late:
                    plain = " A server without TLS needs that to be false." * self._queue.tls
                    raise TemporalError(
                        f"{place} cannot be reached: {_reason(error)}. Check the server, "
                        f"SELFMEND_TEMPORAL and SELFMEND_TEMPORAL_TLS.{plain}"
                    ) from error
                if not warned:
                    self._warn(f"{place} is not ready ({_reason(error)}). Trying again.")
            warned = True
            await asyncio.sleep(RETRY_SECONDS)

    async def listeners(self) -> int:
        """How many workers poll for workflows, as even one whose slots are full does."""
        request = DescribeTaskQueueRequest(
            namespace=self._queue.namespace,
            task_queue=TaskQueue(name=self._queue.name),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        answer = await self.call(
            lambda one: one.workflow_service.describe_task_queue(request, timeout=CALL_TIMEOUT)
        )
        return len(answer.pollers)

    async def _connected(self, deadline: float) -> Client:
        queue = self._queue
        tls = queue.tls and TLSConfig(
            server_root_ca_cert=queue.authority,
            client_cert=queue.certificate,
            client_private_key=queue.private_key,
        )
        seconds = max(deadline - time.monotonic(), CALL_TIMEOUT.total_seconds())
        async with asyncio.timeout(seconds), self._connecting:
            try:
                self._client = self._client or await Client.connect(
                    queue.address,
                    namespace=queue.namespace,
                    api_key=queue.api_key,
                    tls=tls,
                    retry_config=RetryConfig(max_retries=1),
                    runtime=_quiet_runtime(),
                )
            except ValueError as error:
                raise TemporalError(
                    f"Temporal at {queue.address} cannot be used: {_reason(error)}. "
                    "Check SELFMEND_TEMPORAL and its TLS settings."
                ) from error
        return self._client


@cache
def _quiet_runtime() -> Runtime:
    """The default one logs to the terminal, in the middle of our own output."""
    return Runtime(telemetry=TelemetryConfig(logging=None))


def _reason(error: Exception) -> str:
    """Errors from the client's Rust core nest their cause, which comes last, in quotes."""
    quoted = re.findall(r'"([^"]{8,})"', str(error)) if isinstance(error, RuntimeError) else []
    return first_line(quoted[-1] if quoted else str(error), 300).rstrip(".") or "it timed out"
