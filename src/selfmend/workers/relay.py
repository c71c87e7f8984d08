"""Copies workers' notes into the run's journal, which only the run's owner writes."""

import asyncio
import time

from selfmend.core import events
from selfmend.ledger.codec import as_record
from selfmend.ledger.leases import Lease, Leases
from selfmend.refinement.tests_first import with_its_tests
from selfmend.runtime.context import RunContext
from selfmend.workers import snapshots
from selfmend.workers.messages import WorkerReport

POLL_SECONDS = 0.1


class Relay:
    def __init__(self, run: RunContext) -> None:
        self.leases = Leases(run.log.ledger, run.id)
        self._run = run
        self._seen: dict[str, Lease] = {}
        self._seen_at = 0.0
        self._waits: set[asyncio.Task[None]] = set()

    def now(self, lease: Lease) -> Lease:
        """The lease as it stands. One query serves all the jobs that are out."""
        if time.monotonic() - self._seen_at > POLL_SECONDS:
            self._seen, self._seen_at = self.leases.by_node(), time.monotonic()
        seen = self._seen.get(lease.node)
        return seen if seen and seen.ticket == lease.ticket else lease

    def has_new_notes(self, lease: Lease) -> bool:
        return self.now(lease).notes > self._taken(lease)

    def take(self, lease: Lease) -> WorkerReport | None:
        """Take in the new notes, and return the report if it is among them."""
        run, taken, report = self._run, self._taken(lease), None
        notes = self.leases.notes(lease.ticket, taken)
        run.log.attempts.load(with_its_tests(lease.node))
        for kind, key, value in notes:
            if kind == "entry":
                run.journal.stage(key, value)
            elif kind == "event":
                self._tell(as_record(getattr(events, key), value))
            else:
                report = as_record(WorkerReport, value)
        run.journal.stage(f"notes:{lease.ticket}", taken + len(notes))
        return report

    def end(self, lease: Lease) -> None:
        """Take the job back, with all that was done on it. No worker can write after this."""
        run = self._run
        self.leases.revoke(lease.ticket)
        self.take(lease)
        if made := snapshots.of_node(run.log, lease.node):
            # Not in a thread: a cancellation must not leave records without their files.
            snapshots.fetch(run.project.store, run.log.ledger, made)
            for snapshot in made:
                run.project.store.keep(run.id, snapshot)
        run.journal.commit()
        self.leases.forget(lease.ticket)

    def end_all(self) -> None:
        for lease in self.leases.by_node().values():
            self.end(lease)

    def _taken(self, lease: Lease) -> int:
        return self._run.journal.get(f"notes:{lease.ticket}", int) or 0

    def _tell(self, event: events.Event) -> None:
        if isinstance(event, events.Notice):
            self._run.events.tell(event.text, warning=event.warning)
            return
        self._run.events.emit(event)
        if isinstance(event, events.Waiting):
            self._waits.add(wait := asyncio.create_task(self._stop_the_clock(event.seconds)))
            wait.add_done_callback(self._waits.discard)

    async def _stop_the_clock(self, seconds: float) -> None:
        with self._run.budget.waiting():
            await asyncio.sleep(seconds)
