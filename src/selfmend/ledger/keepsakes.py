"""A project's memories and a run's artifacts."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from selfmend.ledger.database import put
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.ledger.tables.plans import artifacts, memories


@dataclass(frozen=True)
class Artifact:
    name: str
    node: str
    size: int


def memory_keys(ledger: Ledger) -> list[str]:
    query = sa.select(memories.c.key).where(memories.c.project == ledger.project)
    return [row.key for row in ledger.read(query.order_by(memories.c.key))]


def recall(ledger: Ledger, key: str) -> Any:
    for row in ledger.read(memories.select().where(_memory(ledger, key))):
        return ledger.codec.decode(row.value)
    raise KeyError(key)


def remember(ledger: Ledger, key: str, value: object) -> None:
    codec = ledger.codec
    row = {"project": ledger.project, "key": codec.text(key), "value": codec.encode(value)}
    ledger.transact(lambda connection: put(connection, memories, row))


def forget(ledger: Ledger, key: str) -> None:
    ledger.write(memories.delete().where(_memory(ledger, key)))


def artifacts_of(log: RunLog) -> list[Artifact]:
    query = sa.select(artifacts.c.name, artifacts.c.node, sa.func.length(artifacts.c.content))
    query = query.where(artifacts.c.run_id == log.id).order_by(artifacts.c.name)
    return [Artifact(*row) for row in log.ledger.read(query)]


def artifact(log: RunLog, name: str) -> bytes:
    for row in log.ledger.read(sa.select(artifacts.c.content).where(_artifact(log, name))):
        return bytes(row.content)
    raise KeyError(name)


def keep_artifact(log: RunLog, name: str, node: str, content: bytes) -> None:
    codec = log.ledger.codec
    redacted = codec.encode(content.decode(errors="surrogateescape"))
    content = redacted.encode(errors="surrogateescape")
    row = {"run_id": log.id, "name": codec.text(name), "node": node, "content": content}
    log.ledger.transact(lambda connection: put(connection, artifacts, row))


def _memory(ledger: Ledger, key: str) -> sa.ColumnElement[bool]:
    return sa.and_(memories.c.project == ledger.project, memories.c.key == ledger.codec.text(key))


def _artifact(log: RunLog, name: str) -> sa.ColumnElement[bool]:
    return sa.and_(artifacts.c.run_id == log.id, artifacts.c.name == log.ledger.codec.text(name))
