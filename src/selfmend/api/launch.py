"""Takes a run from its start, or from where it stopped, to a recorded ending."""

import asyncio
import math
import signal
import time
from collections.abc import Callable, Collection, Coroutine, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from selfmend.api import caller, committing, secrets
from selfmend.api.home import Home
from selfmend.api.notifications import Notifier
from selfmend.api.results import Result, result_of
from selfmend.api.settings import note_configured
from selfmend.api.tracing import traced
from selfmend.core.backend import AgentSpec
from selfmend.core.ending import Ending, Status
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.events import OnEvent, RunFinished, RunStarted
from selfmend.core.job import Executor
from selfmend.core.settings import Settings
from selfmend.core.text import first_line
from selfmend.delivery import writes
from selfmend.delivery.applier import Applier
from selfmend.ledger.damage import LedgerError
from selfmend.ledger.listing import RunListing, Wanted
from selfmend.ledger.log import RunLog
from selfmend.refinement.endings import with_best_scores
from selfmend.refinement.executor import JobExecutor
from selfmend.refinement.rechecks import note_settings
from selfmend.refinement.runner import run_round
from selfmend.runtime.context import RunContext
from selfmend.tuning.outcomes.runs import record_run
from selfmend.tuning.policies.executor import TunedExecutor
from selfmend.tuning.undone import account_for_undo
from selfmend.workers.queue import Queue
from selfmend.workers.relay import Relay

T = TypeVar("T")
Work = Callable[[RunContext], Coroutine[Any, Any, Ending]]
ECHO_SECONDS: dict[int, float] = {signal.SIGINT: 1, signal.SIGTERM: 10, signal.SIGHUP: math.inf}
"""Shells and `timeout` send a signal twice. Only one that comes later than this kills."""
_SEARCHED = 50


@dataclass(frozen=True)
class Watcher:
    on_event: OnEvent | None = None
    signals: bool = False
    """Ctrl-C and its like end the run as `interrupted`, rather than raising."""
    on_question: Callable[[], None] | None = None
    """Called when the run needs the user, and goes on with other work meanwhile."""


@dataclass(frozen=True)
class Launch:
    kind: str
    title: str
    spec: Mapping[str, Any]
    """The JSON from which `resume` makes the same launch again."""
    settings: Settings
    work: Work
    ladder: tuple[AgentSpec, ...] = ()
    """Agents that settings cannot name, because some are callables."""
    keeps_refusal: bool = True
    """Whether to keep a run that a `UsageError` ends before any call, so it can be resumed."""
    limits: str = ""
    """What to announce, if not all of the settings' limits apply."""
    follows_branch: bool = True
    """Whether its files are the checked-out branch's, so that a move to another holds it."""

    @property
    def pinned(self) -> dict[str, Any]:
        settings, chosen = self.settings.model_dump(mode="json"), self.settings.model_fields_set
        return {**self.spec, **caller.described(), "settings": settings, "chosen": sorted(chosen)}


def executor_for(run: RunContext) -> Executor:
    """The executor for the run's jobs: on workers if there is a queue, else in this process."""
    delivery = Applier(run, run.branch.require)
    if queue := Queue.from_environment():
        from selfmend.workers.executor import WorkersExecutor

        return TunedExecutor(run, WorkersExecutor(run, delivery, queue))
    Relay(run).end_all()  # An earlier owner of the run may have had workers.
    return TunedExecutor(run, JobExecutor(run, delivery, partial(run_round, run)))


async def start(home: Home, launch: Launch, watcher: Watcher) -> Result:
    Queue.from_environment()  # Refuses a wrong setting before a run is created.
    secrets.gather(home, launch.pinned)
    with home.ledger.create(launch.kind, _title(home, launch), launch.pinned) as run_id:
        log = RunLog(home.ledger, run_id)
        note_configured(log)
        try:
            return await _drive(home, log, launch, watcher, resumed=False)
        except UsageError:
            if not (launch.keeps_refusal or log.calls.spend().usage.calls):
                home.ledger.delete(run_id)
            raise


async def restart(home: Home, log: RunLog, launch: Launch, watcher: Watcher) -> Result:
    """Goes on with a stored run under the launch's settings. The caller must own the run."""
    before = log.record()
    changes = {"status": "running", "ending": None, "stop_requested": False}
    note_settings(log, before.spec["settings"], launch.pinned["settings"])
    home.ledger.update(log.id, spec=launch.pinned, title=_title(home, launch), **changes)
    try:
        return await _drive(home, log, launch, watcher, resumed=True)
    except UsageError:
        note_settings(log, launch.pinned["settings"], before.spec["settings"])
        home.ledger.update(log.id, spec=before.spec, title=before.title)
        raise


def unfinished_run(home: Home, kind: str, key: str, over: Collection[Status]) -> RunLog | None:
    """The last run whose spec has this `key`, unless its status says that it is `over`."""
    for row in RunListing(home.ledger).page(Wanted(kind=kind), _SEARCHED):
        log = home.log(row.id)
        if home.ledger.is_local(row.id) and log.record().spec.get("key") == key:
            return None if row.status in over else log
    return None


async def start_or_go_on(
    home: Home, log: RunLog | None, launch: Launch, watcher: Watcher
) -> Result:
    if log is None:
        return await start(home, launch, watcher)
    with home.ledger.own(log.id):
        return await restart(home, log, launch, watcher)


def blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run to the end, also where an event loop is running already, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _in_another_thread(work)
    return asyncio.run(work)


def _title(home: Home, launch: Launch) -> str:
    return first_line(home.redactor.redact(launch.title))  # A secret cut in two would be missed.


async def _drive(
    home: Home, log: RunLog, launch: Launch, watcher: Watcher, *, resumed: bool
) -> Result:
    run = RunContext(
        log,
        launch.settings,
        home.redactor,
        lambda: home.project,
        ladder=launch.ladder,
        on_event=watcher.on_event,
    )
    notifier = Notifier(run, _title(home, launch), watcher.on_question)
    with _interruptible(run, watcher.signals):
        async with notifier.watching():
            await _work_to_an_ending(home, run, launch, resumed=resumed)
            result = result_of(home, log)
        await notifier.tell(result.status, result.recommendation)
    return result


async def _work_to_an_ending(home: Home, run: RunContext, launch: Launch, *, resumed: bool) -> None:
    with traced(run, launch.kind):
        try:
            if launch.spec.get("files", True) and launch.follows_branch:
                run.branch.pin_once()
                committing.note_base(run)
            run.events.emit(RunStarted(run.id, launch.limits or launch.settings.limits, resumed))
            work = committing.around(home, run, partial(launch.work, run))
            _end(run, with_best_scores(run.log, await run.watch(work)))
        except asyncio.CancelledError:
            _end(run, run.interruption.ending)
            raise
        except SelfmendError as error:
            with suppress(SelfmendError):
                _end(run, Ending("failed", str(error)), tell=False)
            if isinstance(error, LedgerError):
                raise type(error)(f"{error} Then `selfmend resume {run.id}` goes on.") from error
            raise
        finally:
            await run.agents.close()


def _end(run: RunContext, ending: Ending, *, tell: bool = True) -> None:
    Relay(run).end_all()  # Jobs that a resumed plan no longer has, or never got to.
    if tell:
        run.events.emit(RunFinished(run.id, ending.status))
    if ending.status == "human_needed":
        writes.note_wait(run.log)
    run.journal.commit()
    record_run(run, ending.status)
    account_for_undo(run, ending.status)
    run.log.ledger.update(run.id, status=ending.status, ending=ending, seconds=run.budget.seconds)


@contextmanager
def _interruptible(run: RunContext, wanted: bool) -> Iterator[None]:
    first: dict[int, float] = {}

    def interrupt(number: int, _frame: object) -> None:
        run.halt(run.interruption)
        if time.monotonic() - first.setdefault(number, time.monotonic()) > ECHO_SECONDS[number]:
            signal.signal(number, signal.SIG_DFL)  # The user insists, and a kill is safe too.
            signal.raise_signal(number)

    numbers = ECHO_SECONDS if wanted else ()
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    earlier = {
        n: signal.signal(n, interrupt) for n in numbers if n != signal.SIGHUP or not under_nohup
    }
    try:
        yield
    finally:
        # The process is about to print its result and exit, which no late echo may prevent.
        closing = first.keys() - {signal.SIGINT}
        for number, handler in earlier.items():
            ignored = closing and number != signal.SIGINT
            signal.signal(number, signal.SIG_IGN if ignored else handler)


def _in_another_thread(work: Coroutine[Any, Any, T]) -> T:
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    try:
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(loop.run_until_complete, task).result()
            finally:
                loop.call_soon_threadsafe(task.cancel)  # Takes effect only after Ctrl-C.
    finally:
        loop.close()
