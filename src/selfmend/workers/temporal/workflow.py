"""The Temporal workflow: offers a ticket to a worker, and to another if its heartbeat stops."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

ACTIVITY = "selfmend.play"
SILENCE = timedelta(seconds=5)
MAX_CLAIMS = 10


@workflow.defn(name="selfmend.job", sandboxed=False)
class JobWorkflow:
    @workflow.run
    async def run(self, ticket: str) -> None:
        await workflow.execute_activity(
            ACTIVITY,
            ticket,
            heartbeat_timeout=SILENCE,
            schedule_to_close_timeout=workflow.info().execution_timeout,
            retry_policy=RetryPolicy(backoff_coefficient=1, maximum_attempts=MAX_CLAIMS),
        )
