"""A worker: it claims a job, fetches its files, runs its round and reports to the run's owner."""

import hashlib
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from selfmend.core.errors import CheckError, SelfmendError
from selfmend.core.events import Event, JobClaimed
from selfmend.core.secrets import Redactor
from selfmend.core.settings import Settings
from selfmend.ledger.attempts import Attempts
from selfmend.ledger.codec import as_record
from selfmend.ledger.damage import LedgerError
from selfmend.ledger.journal import MAX_STORED_EVENTS, Journal
from selfmend.ledger.leases import Claim, FencedError, WorkerNote, has_live_worker
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.ledger.privacy import make_private_folder
from selfmend.ledger.tallies import DAY
from selfmend.refinement.runner import RoundResult, run_round
from selfmend.refinement.tests_first import with_its_tests
from selfmend.runtime.context import RunContext
from selfmend.workers import snapshots
from selfmend.workers.messages import JobRequest, WorkerReport, our_version
from selfmend.workers.protection import WorkerProtection
from selfmend.workspace.concurrency import in_thread
from selfmend.workspace.project import Project
from selfmend.workspace.sandbox import Isolation

ASK_SECONDS = 1
CACHED_DAYS = 7


class WorkerJournal(Journal):
    """A job's part of the run's journal. What is written to it goes to the owner as notes."""

    def __init__(self, claim: Claim, request: JobRequest) -> None:
        earlier = claim.notes()
        entries = {key: value for kind, key, value in earlier if kind == "entry"}
        self._load(request.memory | entries, has_state=True)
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
    """A run as a worker sees it: one job, for as long as its claim holds."""

    def __init__(
        self,
        claim: Claim,
        request: JobRequest,
        settings: Settings,
        redactor: Redactor,
        open_project: Callable[[], Project],
    ) -> None:
        log = RunLog(claim.ledger, claim.run_id)
        log.journal = self.worker_journal = WorkerJournal(claim, request)
        log.attempts = Attempts(claim.ledger, claim.run_id, with_its_tests(request.job.node))
        super().__init__(log, settings, redactor, open_project)
        self.budget.limits = Settings(**request.limits)
        self.budget.shared = True
        self._claim = claim
        self._asked_at = 0.0

    def checkpoint(self) -> None:
        self.journal.commit()
        self.require_time()
        if time.monotonic() - self._asked_at > ASK_SECONDS:
            self._asked_at = time.monotonic()
            self._claim.require()


class Worker:
    """Runs the jobs that the queue hands to this process."""

    def __init__(
        self,
        ledger: Ledger,
        home: Path,
        redactor: Redactor,
        tell: Callable[[str], None],
        limit: Isolation | None = None,
    ) -> None:
        """No job's checks get more than `limit`, or than the default sandbox without one."""
        self._protection = WorkerProtection(limit or Isolation())
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.reported = 0
        self._ledger, self._home, self._redactor, self.tell = ledger, home, redactor, tell
        self._tidied: dict[Path, float] = {}

    def reaches_ledger(self) -> bool:
        """Whether a query succeeds. It may block while the ledger is out of reach."""
        with suppress(SelfmendError):
            return bool(self._ledger.read(sa.select(1)))
        return False

    async def work(self, ticket: str, token: int, withdrawn: Callable[[], bool]) -> None:
        """Claims and runs the ticket's job. Raises only if another worker should try it.

        While a live worker has the job, this one stands by, until the queue's offer is withdrawn.
        """
        run_id = ticket.partition("-")[0]
        job, standing_by = f"A job of run {run_id}", False
        try:
            while not withdrawn() and await has_live_worker(self._ledger, run_id, ticket):
                if not standing_by:
                    self.tell(f"{job}: handed out again, though its worker lives. Standing by.")
                standing_by = True
            if not withdrawn() and (claim := Claim.make(self._ledger, ticket, token)):
                with claim.held():
                    request = self._request_in(claim)
                    job = f"[{request.job.node}] Run {run_id}"
                    await self._run_job(claim, request, job)
        except FencedError as error:
            self.tell(f"{job}: dropped. {error}")
            raise
        except Exception as error:
            self.tell(f"{job}: handed back to the queue. {str(error) or repr(error)}")
            raise

    def _request_in(self, claim: Claim) -> JobRequest:
        if (theirs := claim.job["version"]) != our_version():
            raise SelfmendError(f"The run has selfmend {theirs}, and {self.name} {our_version()}.")
        return as_record(JobRequest, claim.job)

    async def _run_job(self, claim: Claim, request: JobRequest, job: str) -> None:
        open_project = partial(self._project, claim.ledger, request)
        asked = Settings(**request.settings)
        settings, warning = self._protection.confine(asked), self._protection.warning(asked)
        run = LeasedRun(claim, request, settings, self._redactor, open_project)
        self.tell(f"{job}: started")
        run.events.commit([JobClaimed(request.job.node, self.name, claim.taken_over)])
        if warning:
            run.events.tell(warning, warning=True)
        try:
            report = WorkerReport.of(await run.watch(self._run_round(run, request)))
        except (FencedError, LedgerError):
            raise
        except SelfmendError as error:
            report = WorkerReport.of(error)
            if warning and isinstance(error, CheckError):  # Its advice names only the run's flags.
                report = replace(report, suggestion=f"{error.suggestion}\n{warning}")
        finally:
            await run.agents.close()
        run.worker_journal.close(report)
        self.reported += 1
        ending = report.result.outcome.ending if report.result else report.halt
        self.tell(f"{job}: {ending.status if ending else report.error}")

    async def _run_round(self, run: LeasedRun, request: JobRequest) -> RoundResult:
        self._protection.admit(run.settings, request.job)
        if needed := snapshots.of_node(run.log, request.job.node, request.round):
            project = run.project
            await in_thread(snapshots.fetch, project.store, run.log.ledger, needed)
            if time.time() - self._tidied.get(project.root, 0) > DAY:
                self._tidied[project.root] = time.time()
                await in_thread(project.store.collect, CACHED_DAYS * DAY)
        return await run_round(run, request.job, request.round)

    def _project(self, ledger: Ledger, request: JobRequest) -> Project:
        """An empty folder stands in for the owner's, so setup must supply what git ignores."""
        digest = hashlib.sha256(ledger.project.encode()).hexdigest()[:12]
        make_private_folder(stand_ins := self._home / "stand-ins")
        # A path in place of the name would show the job one of the worker's own folders.
        name = Path(request.folder).name
        root = stand_ins / digest / (name if name.strip(".") else "project")
        root.mkdir(parents=True, exist_ok=True)
        project = Project(root, self._home)
        project.store = snapshots.SendingStore(project.store.path, ledger)
        project.is_stand_in = True
        return project
