"""What every part of a live run shares."""

import asyncio
import warnings
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from selfmend.backends.discovery import choose
from selfmend.checks.preflight.inquiry import Inquiries
from selfmend.core.backend import AgentSpec
from selfmend.core.ending import Ending, Halt
from selfmend.core.events import Event, Notice, OnEvent, StillWorking
from selfmend.core.secrets import Redactor
from selfmend.core.settings import Settings
from selfmend.ledger.codec import as_record
from selfmend.ledger.log import RunLog
from selfmend.runtime.agents import Agents
from selfmend.runtime.budget import Budget
from selfmend.runtime.holdout import Holdout
from selfmend.workspace import guardians
from selfmend.workspace.dotenv_files import secrets_in
from selfmend.workspace.project import Project
from selfmend.workspace.sandbox import Isolation, Sandbox

T = TypeVar("T")
WATCH_SECONDS = 0.25
SLOW_SECONDS = 2


class RunContext:
    def __init__(
        self,
        log: RunLog,
        settings: Settings,
        redactor: Redactor,
        open_project: Callable[[], Project],
        *,
        ladder: tuple[AgentSpec, ...] = (),
        on_event: OnEvent | None = None,
    ) -> None:
        self.id = log.id
        self.log = log
        self.journal = log.journal
        self.settings = settings
        self.redactor = redactor
        self.budget = Budget(log, settings)
        self.agents = Agents(self)
        self.watchers: tuple[OnEvent, ...] = (on_event,) if on_event else ()
        self.overhear: OnEvent | None = None
        """The engine's ear. Unlike watchers, it gets events as they are, unredacted."""
        self.inquiries = Inquiries()
        self._open_project = open_project
        self.given_ladder = ladder or settings.agent
        self._told: set[str] = set()
        self._halt: Halt | None = None

    @cached_property
    def project(self) -> Project:
        project = self._open_project()
        project.allow = self.settings.allow
        return project

    @cached_property
    def holdout(self) -> Holdout | None:
        command, visible = self.settings.holdout, self.settings.check
        return Holdout(self.project.root, command, visible or "") if command else None

    @cached_property
    def isolation(self) -> Isolation:
        return Isolation.of(self.settings)

    @cached_property
    def sandbox(self) -> Sandbox:
        return Sandbox.choose(self.isolation)

    @property
    def ladder(self) -> tuple[AgentSpec, ...]:
        """The run's agents, cheapest first. With none set, one is chosen, and then kept."""
        if self.given_ladder:
            return self.given_ladder
        spec = self.journal.get("agent", str)
        if spec is None:
            found = choose()
            self.tell(f"No agent is set, so {found.spec} is chosen: {found.detail}")
            self.journal.put("agent", spec := found.spec)
        return (spec,)

    def emit(self, event: Event) -> None:
        self.journal.stage_event(event)
        self._announce(event)

    def commit(self, events: Sequence[Event]) -> None:
        """Store all that is staged, and only then tell these events, which rest on it."""
        for event in events:
            self.journal.stage_event(event)
        self.journal.commit()
        for event in events:
            self._announce(event)

    def _announce(self, event: Event) -> None:
        if self.overhear:
            self.overhear(event)
        if self.watchers:
            event = as_record(type(event), self.log.ledger.codec.encode(event))
        for watcher in self.watchers:
            try:
                watcher(event)
            except Exception as error:  # A broken watcher must not cost the run.
                warnings.warn(f"on_event raised {error!r}", RuntimeWarning, stacklevel=1)

    def tell(self, text: str, *, warning: bool = False) -> None:
        """Say something once, however many nodes it applies to."""
        if text not in self._told:
            self._told.add(text)
            self.emit(Notice(text, warning))

    @contextmanager
    def step(self, node: str, doing: str) -> Iterator[None]:
        """Say what is going on if it takes long, and then at growing intervals."""

        async def report() -> None:
            seconds = 0
            while True:
                await asyncio.sleep(wait := min(max(SLOW_SECONDS, 2 * seconds), 60))
                self.emit(StillWorking(node, doing, seconds := seconds + wait))

        reporting = asyncio.create_task(report())
        try:
            yield
        finally:
            reporting.cancel()

    def hide_dotenv_values(self) -> None:
        self.redactor.add(secrets_in(self.project.inventory(), self.project.store))

    def halt(self, halt: Halt) -> None:
        """End the run promptly, from outside its work. Safe in signal handlers and threads."""
        self._halt = self._halt or halt

    @property
    def interruption(self) -> Halt:
        return Halt("interrupted", f"The run was stopped. `selfmend resume {self.id}` goes on.")

    async def watch(self, work: Coroutine[Any, Any, T]) -> T | Ending:
        """Do `work` until it ends, its time is up, or someone stops it."""
        with guardians.reused():
            return await self._watch(work)

    async def _watch(self, work: Coroutine[Any, Any, T]) -> T | Ending:
        task = asyncio.create_task(work)
        try:
            while not (await asyncio.wait([task], timeout=WATCH_SECONDS))[0]:
                self.checkpoint()
            return task.result()
        except Halt as halt:
            return halt.ending
        except Exception:
            if self._halt is None:
                raise
            return self._halt.ending  # Ctrl-C also reaches our children, which may fail first.
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    def checkpoint(self) -> None:
        """Store the clock and the staged events, and raise `Halt` if the run must end."""
        self.journal.commit()
        self.log.ledger.update(self.id, seconds=self.budget.seconds)
        if self._halt:
            raise self._halt
        if self.log.ledger.stop_requested(self.id):
            raise self.interruption
        self.budget.require_time()
