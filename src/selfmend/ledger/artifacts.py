"""The named files that a run keeps, as `ctx.artifacts`."""

from dataclasses import dataclass

import sqlalchemy as sa

from selfmend.ledger.database import put
from selfmend.ledger.log import RunLog
from selfmend.ledger.tables import artifacts


@dataclass(frozen=True)
class Artifact:
    name: str
    node: str
    size: int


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


def _artifact(log: RunLog, name: str) -> sa.ColumnElement[bool]:
    return sa.and_(artifacts.c.run_id == log.id, artifacts.c.name == log.ledger.codec.text(name))
