"""Copies part of a ledger into another: a whole project, or one run."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from selfmend.core.secrets import Redactor
from selfmend.ledger.database import upsert
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.tables import (
    answers,
    artifacts,
    attempts,
    calls,
    journal,
    leases,
    memories,
    metadata,
    notes,
    objects,
    outcomes,
    reservations,
    runs,
    tallies,
    writers,
)

PAGE = 500
_IN_TRANSIT = (writers, objects, leases, notes, reservations)


def copy(source: Ledger, target: Ledger) -> dict[str, int]:
    """Copy the project, and return how many rows each table gained.

    Rows that are there already stay as they are. So it can be repeated after a break, and several
    people can copy into one project.
    """
    tables = [t for t in metadata.sorted_tables if t not in (outcomes, tallies, *_IN_TRANSIT)]
    gained = {
        table.name: sum(_add(target, table, page) for page in _pages(source, table))
        for table in tables
    }
    # These go in as new outcomes do, which adds them to the tallies that are there.
    entries, theirs = Outcomes(source).entries(), Outcomes(target)
    gained[outcomes.name] = 0
    while page := [entry for _, entry in zip(range(PAGE), entries, strict=False)]:
        gained[outcomes.name] += theirs.add(page)
    return gained


def _pages(ledger: Ledger, table: sa.Table) -> Iterator[Sequence[Any]]:
    if "project" in table.c:
        ours = table.c.project == ledger.project
    else:
        ours = table.c.run_id.in_(sa.select(runs.c.id).where(runs.c.project == ledger.project))
    key = table.primary_key.columns
    query = first = table.select().where(ours).order_by(*key).limit(PAGE)
    while page := ledger.read(query):
        yield page
        query = first.where(sa.tuple_(*key) > tuple(page[-1]._mapping[column] for column in key))


def _add(ledger: Ledger, table: sa.Table, page: Sequence[Any]) -> int:
    renamed = {"project": ledger.project} if "project" in table.c else {}
    rows = [{**row._mapping, **renamed} for row in page]

    def insert(connection: sa.Connection) -> int:
        new = upsert(connection, table).on_conflict_do_nothing()
        return connection.execute(new.execution_options(preserve_rowcount=True), rows).rowcount

    return ledger.transact(insert)


def copy_progress(log: RunLog, run_id: str) -> None:
    """Give a new run all that this one has done. The calls stay, so that no spend counts twice."""
    log.journal.commit()

    def fill(connection: sa.Connection) -> None:
        for table in (journal, artifacts, answers):
            values = (sa.literal(run_id) if one.name == "run_id" else one for one in table.c)
            rows = sa.select(*values).where(table.c.run_id == log.id)
            connection.execute(table.insert().from_select(table.c.keys(), rows))
        for row in connection.execute(attempts.select().filter_by(run_id=log.id)).all():
            own = {"run_id": run_id, "record": {**row.record, "call": None}}
            connection.execute(attempts.insert(), row._asdict() | own)

    log.ledger.transact(fill)


def copy_run(log: RunLog, folder: Path) -> None:
    """Make a ledger in `folder` with all that the run's `ctx` can read, still redacted."""
    log.journal.commit()
    wanted = {
        runs: runs.c.id == log.id,
        memories: memories.c.project == log.ledger.project,
        **{table: table.c.run_id == log.id for table in (journal, attempts, calls, artifacts)},
    }
    with closing(Ledger(log.ledger.root, folder, Redactor({}), None)) as excerpt:

        def fill(connection: sa.Connection) -> None:
            for table, ours in wanted.items():
                # A shared ledger knows the project by another name.
                renamed = {"project": excerpt.project} if "project" in table.c else {}
                if rows := log.ledger.read(table.select().where(ours)):
                    connection.execute(table.insert(), [row._asdict() | renamed for row in rows])

        excerpt.transact(fill)
