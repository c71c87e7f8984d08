"""People's answers. Anyone may add one; the run's owner takes them into its journal."""

from collections.abc import Iterator

import sqlalchemy as sa

from selfmend.ledger.ledger import take_turn
from selfmend.ledger.log import RunLog
from selfmend.ledger.tables import answers

_TAKEN = "answers taken"


def add(log: RunLog, node: str, text: str) -> None:
    last = sa.select(sa.func.coalesce(sa.func.max(answers.c.number), 0) + 1)
    number = last.where(answers.c.run_id == log.id).scalar_subquery()
    row = {"run_id": log.id, "number": number, "node": node, "text": log.ledger.codec.pack(text)}

    def insert(connection: sa.Connection) -> None:
        take_turn(connection, log.id)
        connection.execute(answers.insert().values(row))

    log.ledger.transact(insert)


def take(log: RunLog) -> Iterator[tuple[str, str]]:
    """Each new answer's node and text. It counts as taken from the journal's next commit."""
    for row in log.ledger.read(_untaken(log)):
        log.journal.stage(_TAKEN, row.number)
        yield row.node, log.ledger.codec.unpack(row.text)


def any_untaken(log: RunLog) -> bool:
    return bool(log.ledger.read(_untaken(log)))


def _untaken(log: RunLog) -> sa.Executable:
    newer = answers.c.number > (log.journal.get(_TAKEN, int) or 0)
    return answers.select().where(answers.c.run_id == log.id, newer).order_by(answers.c.number)
