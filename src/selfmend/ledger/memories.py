"""Values by key that all runs of a project share, as `ctx.memories`."""

from typing import Any

import sqlalchemy as sa

from selfmend.ledger.database import put
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import memories

OWN = "selfmend:"
"""Starts the keys of selfmend's own values, which a plan does not list."""


def memory_keys(ledger: Ledger) -> list[str]:
    query = sa.select(memories.c.key).where(memories.c.project == ledger.project)
    keys = (row.key for row in ledger.read(query.order_by(memories.c.key)))
    return [key for key in keys if not key.startswith(OWN)]


def holds(ledger: Ledger, key: str) -> bool:
    return bool(ledger.read(sa.select(memories.c.key).where(_memory(ledger, key))))


def recall(ledger: Ledger, key: str) -> Any:
    for row in ledger.read(memories.select().where(_memory(ledger, key))):
        return ledger.codec.whole(ledger.codec.unpack(row.value), f"The memory {key!r}")
    raise KeyError(key)


def remember(ledger: Ledger, key: str, value: object) -> None:
    codec = ledger.codec
    codec.learn(value)
    row = {"project": ledger.project, "key": codec.text(key), "value": codec.pack(value)}
    ledger.transact(lambda connection: put(connection, memories, row))


def forget(ledger: Ledger, key: str) -> None:
    ledger.write(memories.delete().where(_memory(ledger, key)))


def _memory(ledger: Ledger, key: str) -> sa.ColumnElement[bool]:
    return sa.and_(memories.c.project == ledger.project, memories.c.key == ledger.codec.text(key))
