"""The kinds of failure, and how to tell them apart."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Failure:
    kind: str
    retryable: bool = False
    """The same request may succeed within minutes."""
    resets_at: datetime | None = None
    """When a limit lifts, where the error says so; Retry-After counts."""

    @property
    def outage(self) -> bool:
        """The service was out of reach, which says nothing about the task."""
        return self.kind in {"rate_limit", "overloaded", "network", "quota_exhausted", "auth"}


def classify(error: BaseException | str, *, now: datetime | None = None) -> Failure:
    return Failure("other")
