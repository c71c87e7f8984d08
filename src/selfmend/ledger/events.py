"""Reads a run's stored events, for those who watch from another process. They stay redacted."""

from dataclasses import dataclass
from typing import Any

from selfmend.core.events import Event
from selfmend.ledger.codec import as_record
from selfmend.ledger.log import RunLog
from selfmend.ledger.tables import events


@dataclass(frozen=True)
class StoredEvent:
    number: int
    at: float
    type: str
    text: str
    data: dict[str, Any]


def after(log: RunLog, number: int, limit: int) -> list[StoredEvent]:
    query = events.select().where(events.c.run_id == log.id, events.c.number > number)
    return [*map(_event, log.ledger.read(query.order_by(events.c.number).limit(limit)))]


def latest(log: RunLog, limit: int) -> list[StoredEvent]:
    """The run's latest events, the newest first."""
    query = events.select().where(events.c.run_id == log.id).order_by(events.c.number.desc())
    return [*map(_event, log.ledger.read(query.limit(limit)))]


def _event(row: Any) -> StoredEvent:
    kind = next((kind for kind in Event.__subclasses__() if kind.__name__ == row.type), None)
    text = str(as_record(kind, row.data)) if kind else row.type
    return StoredEvent(row.number, row.at, row.type, text, row.data)
