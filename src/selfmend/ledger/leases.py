"""Jobs that a run's owner has offered to workers, and what those have noted about them.

A claim must bring a higher token than the lease has, and a worker's every write tests it. So only
the worker that was handed the job last can write, whatever an earlier one still believes.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from selfmend.core.errors import SelfmendError
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import leases, notes, runs

UNCLAIMED, CLOSED = 0, -1


class FencedError(SelfmendError):
    def __init__(self) -> None:
        super().__init__("The job has passed to another worker, or its owner has taken it back.")


class WorkerNote(NamedTuple):
    """A journal entry, an event or the final report, on its way to the run's owner."""

    kind: Literal["entry", "event", "report"]
    key: str
    value: Any


class Lease(NamedTuple):
    node: str
    ticket: str
    terms: str
    """Equal for offers of the same job under the same settings."""
    token: int
    notes: int
    """How many there are."""


class Leases:
    """A run's leases, as its owner offers, reads and revokes them."""

    def __init__(self, ledger: Ledger, run_id: str) -> None:
        self._ledger, self._run_id = ledger, run_id

    def by_node(self) -> dict[str, Lease]:
        query = sa.select(*leases.c[Lease._fields]).where(leases.c.run_id == self._run_id)
        return {row.node: Lease(*row) for row in self._ledger.read(query)}

    def offer(self, node: str, terms: str, job: object) -> Lease:
        lease = Lease(node, f"{self._run_id}-{secrets.token_hex(6)}", terms, UNCLAIMED, 0)
        row = {"run_id": self._run_id, "job": self._ledger.codec.pack(job), **lease._asdict()}
        self._ledger.insert(leases, row)
        return lease

    def notes(self, ticket: str, after: int) -> list[WorkerNote]:
        return _notes(self._ledger, self._run_id, ticket, after)

    def revoke(self, ticket: str | None = None) -> None:
        """One lease, or all of the run's."""
        which = {"run_id": self._run_id} if ticket is None else {"ticket": ticket}
        self._ledger.write(leases.update().filter_by(**which).values(token=CLOSED))

    def forget(self, ticket: str) -> None:
        own = {"run_id": self._run_id, "ticket": ticket}
        self._ledger.write(leases.delete().filter_by(**own), notes.delete().filter_by(**own))


@dataclass(frozen=True)
class Claim:
    """A worker's hold on one lease."""

    ledger: Ledger
    """It refuses every write once the claim has lapsed."""
    run_id: str
    ticket: str
    token: int
    job: Any
    taken_over: bool

    @classmethod
    def make(cls, ledger: Ledger, ticket: str, token: int) -> "Claim | None":
        """Take the job from whoever has it, unless it is over."""
        run_id = ticket.partition("-")[0]
        found = ledger.read(sa.select(runs.c.project).where(runs.c.id == run_id))
        if not found:
            raise SelfmendError(
                f"The ledger at {ledger.place} has no run {run_id}. "
                "A worker needs the same SELFMEND_DB as the run's owner."
            )
        take = leases.update().where(leases.c.ticket == ticket, leases.c.token != CLOSED)
        higher = sa.case((leases.c.token < token, token), else_=leases.c.token)
        taking = take.values(token=higher).returning(*leases.c["token", "notes", "job"])
        row = ledger.transact(lambda connection: connection.execute(taking).first())
        if row is None:
            return None
        if row.token != token:
            raise FencedError
        # An update, because it holds off the next claim until this transaction has ended.
        hold = leases.update().filter_by(ticket=ticket, token=token).values(token=token)

        def fence(connection: sa.Connection) -> None:
            if not connection.execute(hold).rowcount:
                raise FencedError

        fenced = ledger.fenced(found[0].project, fence)
        return cls(fenced, run_id, ticket, token, ledger.codec.unpack(row.job), row.notes > 0)

    def require(self) -> None:
        """Raise if the claim has lapsed."""
        held = sa.select(leases.c.token).filter_by(ticket=self.ticket, token=self.token)
        if not self.ledger.read(held):
            raise FencedError

    def notes(self) -> list[WorkerNote]:
        return _notes(self.ledger, self.run_id, self.ticket, 0)

    def add(self, new: Sequence[WorkerNote]) -> None:
        """Store notes for the run's owner. A report among them closes the lease."""
        closing = {"token": CLOSED} if new[-1].kind == "report" else {}
        count = leases.update().filter_by(ticket=self.ticket)
        count = count.values(notes=leases.c.notes + len(new), **closing)
        own, pack = {"run_id": self.run_id, "ticket": self.ticket}, self.ledger.codec.pack
        rows = [{**own, **note._asdict(), "value": pack(note.value)} for note in new]

        def insert(connection: sa.Connection) -> None:
            first = connection.scalars(count.returning(leases.c.notes)).one() - len(new) + 1
            numbered = [{**row, "number": number} for number, row in enumerate(rows, first)]
            connection.execute(notes.insert(), numbered)

        self.ledger.transact(insert)


def _notes(ledger: Ledger, run_id: str, ticket: str, after: int) -> list[WorkerNote]:
    query = notes.select().filter_by(run_id=run_id, ticket=ticket).where(notes.c.number > after)
    rows = ledger.read(query.order_by(notes.c.number))
    return [WorkerNote(row.kind, row.key, ledger.codec.unpack(row.value)) for row in rows]
