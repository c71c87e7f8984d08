"""The record of how one task ended."""

import os
import time
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from datetime import UTC, datetime
from typing import Any, Self

from selfmend.core.errors import UsageError
from selfmend.tuning.outcomes.fields import read_fields

SOURCE = "selfmend"
"""The `source` of the outcomes of selfmend's own runs."""


def new_id() -> str:
    """A unique id. Ids sort by time, which keeps the ledger's index quick to add to."""
    return f"{time.time_ns() // 1000:013x}{os.urandom(5).hex()}"


def iso_time(epoch: float) -> str:
    return datetime.fromtimestamp(epoch, UTC).isoformat()


@dataclass
class Outcome:
    id: str = field(default_factory=new_id)
    """Recording an id again adds nothing."""
    timestamp: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    source: str = "generic"
    task_type: str = "unknown"
    success: bool = True
    quality: int = 3
    """From 1 to 5."""
    issues: list[str] = field(default_factory=list)
    error_message: str = ""
    model: str = ""
    duration_ms: int = 0
    notes: str = ""
    tags: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    policy_version: int | None = None
    trial: str | None = None
    arm: str | None = None
    """With `trial`: which of its two policies the task was given."""
    input: str | None = None
    output: str | None = None
    expected: str | None = None
    """The right answer. With `input`, it is an example from which a prompt can be improved."""

    def to_dict(self) -> dict[str, Any]:
        """A line of outcomes.jsonl. What is unknown is left out."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        known = {name: value for name, value in values.items() if value is not None}
        return {"ts" if name == "timestamp" else name: value for name, value in known.items()}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        try:
            return cls(**_timed(read_fields(data)))
        except ValueError as error:
            raise UsageError(f"This is not an outcome: {error}.") from None


def outcome_of(record: Mapping[str, Any]) -> Outcome:
    """The outcome for a ledger record, in which the time is a number called `at`."""
    return Outcome(**_timed(record))


def _timed(record: Mapping[str, Any]) -> dict[str, Any]:
    values = dict(record)
    if "at" in values:
        values["timestamp"] = iso_time(values.pop("at"))
    return values
