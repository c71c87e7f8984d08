"""How long to wait for an agent that is out of reach."""

from datetime import datetime

from selfmend.core.failures import Failure
from selfmend.core.policy import Policy

MAX_RETRIES = 6
FIRST_DELAY = 2.0
LONGEST_DELAY = 60.0


def delay(
    failure: Failure, retries: int, now: datetime, jitter: float, policy: Policy | None = None
) -> float | None:
    """The seconds until the next try, or `None` where waiting is not known to help.

    `jitter`, from 0 to 1, keeps runs that failed together from returning together.
    """
    most, first = (policy.retries, policy.backoff) if policy else (MAX_RETRIES, FIRST_DELAY)
    if retries >= most or failure.kind == "auth":
        return None
    backoff = min(first * 2.0**retries, LONGEST_DELAY) * (1 + jitter) / 2
    if failure.resets_at is not None:
        stated = (failure.resets_at - now).total_seconds()
        return stated + jitter if stated > 0 else backoff
    return backoff if failure.retryable else None
