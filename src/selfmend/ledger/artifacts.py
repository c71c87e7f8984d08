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
    """Its content as it may be shown."""
    return _as_bytes(log.ledger.codec.shown(_packed(log, name)))


def whole_artifact(log: RunLog, name: str) -> bytes:
    """Its content as it was given."""
    codec = log.ledger.codec
    return _as_bytes(codec.whole(codec.unpack(_packed(log, name)), f"The artifact {name!r}"))


def keep_artifact(log: RunLog, name: str, node: str, content: bytes) -> None:
    codec, text = log.ledger.codec, content.decode(errors="surrogateescape")
    if (packed := codec.pack(text)) != text:
        codec.learn(text)
    row = {"run_id": log.id, "name": codec.text(name), "node": node, "content": _as_bytes(packed)}
    log.ledger.transact(lambda connection: put(connection, artifacts, row))


def _packed(log: RunLog, name: str) -> str:
    for row in log.ledger.read(sa.select(artifacts.c.content).where(_artifact(log, name))):
        return bytes(row.content).decode(errors="surrogateescape")
    raise KeyError(name)


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _artifact(log: RunLog, name: str) -> sa.ColumnElement[bool]:
    return sa.and_(artifacts.c.run_id == log.id, artifacts.c.name == log.ledger.codec.text(name))
