"""A worker's side: it claims a job, fetches its files, runs its round and reports."""

import hashlib
import os
import socket
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from selfmend.core.errors import SelfmendError
from selfmend.core.events import JobClaimed
from selfmend.core.secrets import Redactor
from selfmend.ledger.codec import as_record
from selfmend.ledger.damage import LedgerError
from selfmend.ledger.leases import Claim, FencedError
from selfmend.ledger.ledger import Ledger
from selfmend.refinement.runner import RoundResult, run_round
from selfmend.workers import snapshots
from selfmend.workers.leased import LeasedRun
from selfmend.workers.orders import Order, WorkerReport, our_version
from selfmend.workspace.concurrency import in_thread
from selfmend.workspace.project import Project

DAY = 86_400
CACHED_DAYS = 7


class Station:
    def __init__(
        self, ledger: Ledger, home: Path, redactor: Redactor, tell: Callable[[str], None]
    ) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.reported = 0
        self._ledger, self._home, self._redactor, self.tell = ledger, home, redactor, tell
        self._tidied: dict[Path, float] = {}

    def ask_ledger(self) -> None:
        """Blocks or raises while the ledger is out of reach."""
        self._ledger.read(sa.select(1))

    async def work(self, ticket: str, token: int) -> None:
        """It raises only where another worker might do better."""
        job = f"A job of run {ticket.partition('-')[0]}"
        try:
            if claim := Claim.make(self._ledger, ticket, token):
                order = self._order_in(claim)
                job = f"[{order.job.node}] Run {claim.run_id}"
                await self._carry_out(claim, order, job)
        except FencedError as error:
            self.tell(f"{job}: dropped. {error}")
            raise
        except Exception as error:
            self.tell(f"{job}: handed back to the queue. {str(error) or repr(error)}")
            raise

    def _order_in(self, claim: Claim) -> Order:
        if (theirs := claim.job["version"]) != our_version():
            raise SelfmendError(f"The run has selfmend {theirs}, and {self.name} {our_version()}.")
        return as_record(Order, claim.job)

    async def _carry_out(self, claim: Claim, order: Order, job: str) -> None:
        run = LeasedRun(claim, order, self._redactor, partial(self._project, claim.ledger, order))
        self.tell(f"{job}: started")
        run.events.commit([JobClaimed(order.job.node, self.name, claim.taken_over)])
        try:
            report = WorkerReport.of(await run.watch(self._run_round(run, order)))
        except (FencedError, LedgerError):
            raise
        except SelfmendError as error:
            report = WorkerReport.of(error)
        finally:
            await run.agents.close()
        run.notebook.close(report)
        self.reported += 1
        ending = report.result.outcome.ending if report.result else report.halt
        self.tell(f"{job}: {ending.status if ending else report.error}")

    async def _run_round(self, run: LeasedRun, order: Order) -> RoundResult:
        if needed := snapshots.of_node(run.log, order.job.node, order.round):
            project = run.project
            await in_thread(snapshots.fetch, project.store, run.log.ledger, needed)
            if time.time() - self._tidied.get(project.root, 0) > DAY:
                self._tidied[project.root] = time.time()
                await in_thread(project.store.collect, CACHED_DAYS * DAY)
        return await run_round(run, order.job, order.round)

    def _project(self, ledger: Ledger, order: Order) -> Project:
        """An empty folder stands in for the owner's, so setup must supply what git ignores."""
        digest = hashlib.sha256(ledger.project.encode()).hexdigest()[:12]
        root = self._home / "stand-ins" / digest / (order.folder or "project")
        root.mkdir(parents=True, exist_ok=True)
        project = Project(root, self._home)
        project.store = snapshots.SendingStore(project.store.path, ledger)
        project.is_stand_in = True
        return project
