"""Jobs that a run's owner has offered to workers, and what those have noted about them.

A claim must bring a higher token than the lease has, and a worker's every write tests it. So only
the worker that claimed the job last can write, whatever an earlier one still believes.

A worker also keeps a heartbeat here. That, and not the queue's opinion, says whether it lives: a
queue that stalls takes every worker for dead, and a job that changes hands loses a paid call.
"""

import asyncio
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from selfmend.core.errors import SelfmendError
from selfmend.ledger.database import put
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import leases, notes, runs

UNCLAIMED, CLOSED = 0, -1
BEAT_SECONDS = 1.0
MISSED_BEATS = 5
_HEARTBEAT = 0
"""The number of the note that holds it. Notes for the owner start at 1."""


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
        ledger.write(take.where(leases.c.token < token).values(token=token))
        row = next(iter(ledger.read(leases.select().filter_by(ticket=ticket))), None)
        if row is None or row.token == CLOSED:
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

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep up the heartbeat, and afterwards let another worker have the job at once.

        It beats in a thread, so that a job which holds up the event loop does not look dead.
        """
        done = threading.Event()

        def keep_beating() -> None:
            while not done.wait(BEAT_SECONDS):
                with suppress(SelfmendError):  # The job meets the same error, and ends.
                    self.ledger.transact(self._beat)

        (beating := threading.Thread(target=keep_beating, daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            beating.join()
            release = leases.update().filter_by(ticket=self.ticket).values(token=UNCLAIMED)
            with suppress(SelfmendError):  # It is closed or taken, or else its silence frees it.
                self.ledger.write(release)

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
        so_far = sa.select(leases.c.notes).filter_by(ticket=self.ticket)
        count = leases.update().filter_by(ticket=self.ticket)
        count = count.values(notes=leases.c.notes + len(new), **closing)
        own, pack = {"run_id": self.run_id, "ticket": self.ticket}, self.ledger.codec.pack
        rows = [{**own, **note._asdict(), "value": pack(note.value)} for note in new]

        def insert(connection: sa.Connection) -> None:
            first = connection.scalars(so_far).one() + 1  # The fence has locked the row.
            numbered = [{**row, "number": number} for number, row in enumerate(rows, first)]
            connection.execute(notes.insert(), numbered)
            connection.execute(count)

        self.ledger.transact(insert)

    def _beat(self, connection: sa.Connection) -> None:
        place = {"run_id": self.run_id, "ticket": self.ticket, "number": _HEARTBEAT}
        put(connection, notes, {**place, "kind": "heartbeat", "key": secrets.token_hex(4)})


async def has_live_worker(ledger: Ledger, run_id: str, ticket: str | None = None) -> bool:
    """Watch one job, or all of a run's, until a worker's heartbeat is seen or has stayed away.

    This counts readings and not seconds, so that a stall of the ledger is not held against anyone.
    """
    same = (notes.c.run_id == leases.c.run_id, notes.c.ticket == leases.c.ticket)
    beats = leases.outerjoin(notes, sa.and_(*same, notes.c.number == _HEARTBEAT))
    query = sa.select(leases.c.ticket, leases.c.token, notes.c.key).select_from(beats)
    query = query.where(leases.c.run_id == run_id, leases.c.token > UNCLAIMED)
    query = query.where(leases.c.ticket == ticket) if ticket else query
    seen = set(ledger.read(query))
    for _ in range(MISSED_BEATS):
        if not seen:
            break
        await asyncio.sleep(BEAT_SECONDS)
        before, seen = seen, set(ledger.read(query))
        if seen - before:
            return True
    return False


def _notes(ledger: Ledger, run_id: str, ticket: str, after: int) -> list[WorkerNote]:
    query = notes.select().filter_by(run_id=run_id, ticket=ticket).where(notes.c.number > after)
    rows = ledger.read(query.order_by(notes.c.number))
    return [WorkerNote(row.kind, row.key, ledger.codec.unpack(row.value)) for row in rows]
