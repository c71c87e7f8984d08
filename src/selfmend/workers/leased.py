"""A run as a worker sees it: one job's part of the journal, for as long as its claim holds."""

import time
from collections.abc import Callable

from selfmend.core.events import Event
from selfmend.core.secrets import Redactor
from selfmend.core.settings import Settings
from selfmend.ledger.attempts import Attempts
from selfmend.ledger.journal import MAX_STORED_EVENTS, Journal
from selfmend.ledger.leases import Claim, WorkerNote
from selfmend.ledger.log import RunLog
from selfmend.refinement.tests_first import with_its_tests
from selfmend.runtime.context import RunContext
from selfmend.workers.orders import Order, WorkerReport
from selfmend.workspace.project import Project

ASK_SECONDS = 1


class Notebook(Journal):
    """It starts from the owner's entries and earlier workers' notes, and adds notes of its own."""

    def __init__(self, claim: Claim, order: Order) -> None:
        earlier = claim.notes()
        self._values = order.memory | {key: v for kind, key, v in earlier if kind == "entry"}
        self._events = len(earlier)
        self._claim = claim
        self._notes: list[WorkerNote] = []

    def stage(self, key: str, value: object) -> None:
        self._values[key] = value
        self._notes.append(WorkerNote("entry", key, value))

    def stage_event(self, event: Event) -> None:
        if event.stored and self._events < MAX_STORED_EVENTS:
            self._events += 1
            self._notes.append(WorkerNote("event", event.type, event))

    def commit(self) -> None:
        if self._notes:
            self._claim.add(self._notes)
            self._notes = []

    def close(self, report: WorkerReport) -> None:
        self._claim.add([*self._notes, WorkerNote("report", "", report)])


class LeasedRun(RunContext):
    def __init__(
        self, claim: Claim, order: Order, redactor: Redactor, open_project: Callable[[], Project]
    ) -> None:
        log = RunLog(claim.ledger, claim.run_id)
        log.journal = self.notebook = Notebook(claim, order)
        log.attempts = Attempts(claim.ledger, claim.run_id, with_its_tests(order.job.node))
        super().__init__(log, Settings(**order.settings), redactor, open_project)
        self.budget.limits = Settings(**order.limits)
        self.budget.shared = True
        self._claim = claim
        self._asked_at = 0.0

    def checkpoint(self) -> None:
        self.journal.commit()
        self.budget.require_time()
        if time.monotonic() - self._asked_at > ASK_SECONDS:
            self._asked_at = time.monotonic()
            self._claim.require()
