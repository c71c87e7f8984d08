"""What every part of a live run shares."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import cached_property
from typing import Any, TypeVar

from selfmend.core import defaults
from selfmend.core.backend import AgentSpec
from selfmend.core.check import Verdict
from selfmend.core.ending import Ending, Halt
from selfmend.core.events import OnEvent
from selfmend.core.secrets import Redactor
from selfmend.core.settings import Settings
from selfmend.ledger.log import RunLog
from selfmend.runtime.agents import Agents
from selfmend.runtime.branch import RunBranch
from selfmend.runtime.budget import Budget
from selfmend.runtime.check_runs import CheckRunner
from selfmend.runtime.confinement import RunSandbox
from selfmend.runtime.events import EventStream
from selfmend.runtime.preflight import Preflight
from selfmend.runtime.rounds import has_gain_to_deliver
from selfmend.workspace.process import reusing_guardians
from selfmend.workspace.project import Project

T = TypeVar("T")
WATCH_SECONDS = 0.25


class RunContext:
    """A live run: its records, and the services that all of its jobs share."""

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
        """`ladder` stands in for the settings' agents, where some are callables."""
        self.id, self.log, self.journal = log.id, log, log.journal
        self.settings, self.redactor = settings, redactor
        self.events = EventStream(log.journal, log.ledger.codec, on_event)
        self.budget = Budget(log, settings)
        self.branch = RunBranch(log)
        sandbox = RunSandbox(log, settings, lambda: self.project, self.events)
        self.agents = Agents(log, settings, ladder, self.budget, self.events, redactor, sandbox)
        self.checks = CheckRunner(
            settings, lambda: self.project, self.agents, self.events, redactor, log.journal, sandbox
        )
        self.preflight = Preflight(log, lambda: self.project, self.checks, self.events)
        self.verdicts: dict[tuple[str, str], Verdict] = {}
        """Recent verdicts by command and snapshot, so that no command need run twice on one."""
        self._open_project = open_project
        self._halt: Halt | None = None

    @cached_property
    def project(self) -> Project:
        project = self._open_project()
        project.allow = self.settings.allow
        return project

    def halt(self, halt: Halt) -> None:
        """End the run promptly, from outside its work. Safe in signal handlers and threads."""
        self._halt = self._halt or halt

    @property
    def interruption(self) -> Halt:
        return Halt("interrupted", f"The run was stopped. `selfmend resume {self.id}` goes on.")

    async def watch(self, work: Coroutine[Any, Any, T]) -> T | Ending:
        """Do `work` until it ends, its time is up, or someone stops it."""
        with reusing_guardians():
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
        self.require_time()

    def require_time(self) -> None:
        """A gain on a metric is paid for, so the time limit leaves room to prove and deliver it."""
        late = self.budget.seconds - self.budget.limits.max_time
        if late >= 0 and not (late < defaults.OVERTIME and has_gain_to_deliver(self.log)):
            self.budget.require_time()
