"""The files and folders of snapshots, by their hash, on their way between machines."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from selfmend.ledger.database import upsert
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import leases, objects, runs


def sizes(ledger: Ledger, names: Collection[str]) -> dict[str, int]:
    """The stored size of each of these objects that the ledger has."""
    query = sa.select(objects.c.name, sa.func.length(objects.c.content))
    return dict(ledger.read(query.where(_among(ledger, names))))


def get(ledger: Ledger, names: Collection[str]) -> dict[str, bytes]:
    query = sa.select(objects.c.name, objects.c.content)
    return dict(ledger.read(query.where(_among(ledger, names))))


def add(ledger: Ledger, contents: Mapping[str, bytes]) -> None:
    rows = [
        {"project": ledger.project, "name": name, "content": content}
        for name, content in sorted(contents.items())  # In one order, so that nobody deadlocks.
    ]
    ledger.transact(lambda c: c.execute(upsert(c, objects).on_conflict_do_nothing(), rows))


def collect(ledger: Ledger) -> None:
    """Delete the project's objects, unless a run is using workers or may be about to."""
    busy = (runs.c.status == "running") | runs.c.id.in_(sa.select(leases.c.run_id))
    needed = sa.exists().where(runs.c.project == ledger.project, busy)
    ledger.write(objects.delete().where(objects.c.project == ledger.project, ~needed))


def _among(ledger: Ledger, names: Collection[str]) -> sa.ColumnElement[bool]:
    return sa.and_(objects.c.project == ledger.project, objects.c.name.in_(names))
