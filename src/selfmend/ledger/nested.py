"""Runs that another run starts, each as a project of its own in the same database.

So a nested run learns nothing from the project's fixes, lessons or policy, and adds nothing to
them. No listing shows it, and nobody can apply it.
"""

import re

import sqlalchemy as sa

from selfmend.core.usage import Usage
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.ledger.tables import attempts, calls, metadata, runs

_WITHIN = " within "
_NESTED = re.compile(rf"{_WITHIN}[0-9a-f]+ [\w-]+$")


def nested(ledger: Ledger, parent: str, name: str) -> Ledger:
    return ledger.fenced(f"{ledger.project}{_WITHIN}{parent} {name}", lambda _: None)


def is_nested(ledger: Ledger) -> bool:
    return _NESTED.search(ledger.project) is not None


def all_nested(ledger: Ledger) -> list[tuple[str, str]]:
    """The parent and the name of each that has a run."""
    start = ledger.project + _WITHIN
    query = sa.select(runs.c.project).where(runs.c.project.startswith(start, autoescape=True))
    rests = (row.project.removeprefix(start).partition(" ") for row in ledger.read(query))
    return [(parent, name) for parent, _, name in rests]


def unadopted(log: RunLog) -> dict[str, Usage]:
    """What each of its nested runs has spent that is not yet part of its own calls."""
    names = (name for parent, name in all_nested(log.ledger) if parent == log.id)
    ledgers = {name: nested(log.ledger, log.id, name) for name in names}
    return {
        name: RunLog(ledger, run.id).calls.spend().usage
        for name, ledger in ledgers.items()
        for run in ledger.recent()
    }


def total_usage(log: RunLog) -> Usage:
    """All that a run has spent, with its nested runs that are under way or were cut short."""
    return sum(unadopted(log).values(), log.calls.spend().usage)


def adopt(ledger: Ledger, parent: str, name: str) -> None:
    """Make the nested run's calls and attempts the parent's, under `name`, and delete the rest."""
    own = nested(ledger, parent, name)

    def move(connection: sa.Connection, run_id: str) -> None:
        last = sa.select(sa.func.max(calls.c.number)).where(calls.c.run_id == parent)
        offset = connection.scalar(last) or 0
        moved = {"run_id": parent, "node": name, "number": calls.c.number + offset}
        connection.execute(calls.update().filter_by(run_id=run_id).values(moved))
        made = attempts.select().filter_by(run_id=run_id).order_by(attempts.c.finished_at)
        for row in connection.execute(made).all():
            node = "/".join([name, *row.node.split("/")[1:]])
            call = row.record["call"] and row.record["call"] + offset
            record = {**row.record, "node": node, "call": call, "snapshot": None}
            changed = {"run_id": parent, "node": node, "record": record}
            connection.execute(attempts.insert(), row._asdict() | changed)
        connection.execute(attempts.delete().filter_by(run_id=run_id))

    for run in own.recent():
        ledger.transact(lambda connection, run_id=run.id: move(connection, run_id))  # type: ignore[misc]
    discard(own)


def discard(own: Ledger) -> None:
    """Delete all that a nested project holds. Its run goes last, so that a kill hides nothing."""
    shared = (table for table in metadata.sorted_tables if "project" in table.c)
    own.write(*(one.delete().filter_by(project=own.project) for one in shared if one is not runs))
    for run in own.recent():
        own.delete(run.id)
