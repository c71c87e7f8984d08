"""Runs a check on a snapshot or a reply, in a place where it can harm nothing."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import cached_property, partial, reduce
from operator import or_
from typing import Literal

from selfmend.checks.combined import all_commands_of, metric_of
from selfmend.checks.command import Command
from selfmend.core.check import Candidate, Check, Fault, Rival, Verdict, Workdir
from selfmend.core.errors import CheckError
from selfmend.core.events import CheckStarted
from selfmend.core.secrets import Redactor, is_lost
from selfmend.core.settings import Settings
from selfmend.core.text import some_of
from selfmend.core.waivers import Waivers
from selfmend.ledger.codec import Codec
from selfmend.ledger.journal import Journal
from selfmend.runtime.agents import Agents
from selfmend.runtime.confinement import RunSandbox
from selfmend.runtime.events import EventStream
from selfmend.runtime.holdout import Holdout, holdouts_of, own_holdouts
from selfmend.runtime.waivers import of_node
from selfmend.workspace.concurrency import lock
from selfmend.workspace.copies import WorkingCopy, blank, lease
from selfmend.workspace.project import Project
from selfmend.workspace.sandbox import Isolation, Sandbox, Unconfined, choose_sandbox
from selfmend.workspace.withheld import secrets_in

Place = Literal["pooled", "fresh", "private"]
"""A fresh copy has no trace of an agent. A private one is fresh, and may hold the holdout."""
MISSING = "Without the sandbox, checks do not see these large ignored files: {}."


class CheckRunner:
    """Gives out a run's working copies, and runs checks in them."""

    def __init__(
        self,
        settings: Settings,
        project: Callable[[], Project],
        agents: Agents,
        events: EventStream,
        redactor: Redactor,
        journal: Journal,
        sandbox: RunSandbox,
    ) -> None:
        """`project` is called only for work on files."""
        self.timeout = settings.check_timeout
        self._settings, self._project, self._journal = settings, project, journal
        self._agents, self._events, self._redactor = agents, events, redactor
        self._codec, self._sandbox = Codec(redactor), sandbox

    @cached_property
    def sandbox(self) -> Sandbox:
        """That of commands. Once it is asked for, the run's result names it."""
        return self._sandbox.for_check()

    @property
    def holdouts(self) -> dict[str, Holdout]:
        return holdouts_of(self._settings, self._project, self._journal)

    def holdout_of(self, node: str) -> Holdout | None:
        """The one that judges the node: its own, or else the run's."""
        holdouts = self.holdouts
        return holdouts.get(node.removesuffix(":tests")) or holdouts.get("")

    def is_holdout(self, command: str) -> bool:
        own = own_holdouts(self._journal).values()
        return command in (self._settings.holdout, *(one.command for one in own))

    async def run(
        self,
        node: str,
        check: Check,
        snapshot: str,
        baseline: Verdict | None,
        *,
        task: str = "",
        solution: str = "",
        place: Place = "pooled",
        rival: Rival | None = None,
        waivers: Mapping[str, Waivers] | None = None,
    ) -> Verdict:
        """The check's verdict on `snapshot`, or on the solution alone where that is empty.

        Without `waivers`, the node's own apply.
        """
        waivers = of_node(self._journal, node) if waivers is None else waivers
        if (command := check.traits.command) and is_lost(command):
            check = Command(self._codec.whole(command, f"The check of {node!r}"))
        self._events.emit(CheckStarted(node, check.label))
        async with AsyncExitStack() as stack:
            workdir: Workdir
            if snapshot:
                try:
                    await stack.enter_async_context(self._turn(node, alone=bool(metric_of(check))))
                    leased = self._copy(node, snapshot, place)
                    workdir = copy = await stack.enter_async_context(leased)
                except CheckError as error:
                    if baseline is None:
                        raise
                    return Verdict(0.0, f"The project can no longer be set up. {error}")
                if copy.missing:
                    self._events.tell(MISSING.format(some_of(copy.missing, 5)), warning=True)
            else:
                files = {"solution.txt": solution}
                # A function or a judge starts no process, so it does without a sandbox.
                sandbox = self.sandbox if all_commands_of(check) else Unconfined(Isolation())
                workdir = await stack.enter_async_context(blank(sandbox, files))
            ask = partial(self._agents.ask, node)
            candidate = Candidate(task, solution, workdir, baseline, self.timeout, ask, waivers)
            if snapshot:
                copy_of = partial(self._copy_for_metric, node)
                candidate = replace(candidate, snapshot=snapshot, copy_of=copy_of, rival=rival)
            with self._events.step(node, f"Checking: {check.label}"):
                verdict = await check.evaluate(candidate)
            if isinstance(workdir, WorkingCopy):
                verdict = _reworded(verdict, await workdir.concealer(check.label, *_texts(verdict)))
            return verdict

    @asynccontextmanager
    async def working_copy(
        self,
        node: str,
        snapshot: str,
        place: Place = "pooled",
        *,
        agent_start: str | None = None,
        sandbox: Sandbox | None = None,
    ) -> AsyncIterator[WorkingCopy]:
        """A copy of the snapshot for a check, or for an agent whose work began at `agent_start`."""
        async with AsyncExitStack() as stack:
            if not agent_start:
                await stack.enter_async_context(self._turn(node, alone=False))
            copy = self._copy(node, snapshot, place, agent_start, sandbox)
            yield await stack.enter_async_context(copy)

    @asynccontextmanager
    async def _turn(self, node: str, *, alone: bool) -> AsyncIterator[None]:
        """A project's checks run side by side, in any process, but never beside a measurement."""
        turn = lock(self._project().state / "measuring.lock", shared=not alone)
        async with AsyncExitStack() as stack:
            with self._events.step(node, "Waiting, since a metric is measured with no other check"):
                await stack.enter_async_context(turn)
            yield

    def _copy_for_metric(
        self, node: str, snapshot: str, *, fresh: bool = False
    ) -> AbstractAsyncContextManager[WorkingCopy]:
        return self._copy(node, snapshot, "fresh" if fresh else "pooled")

    @asynccontextmanager
    async def _copy(
        self,
        node: str,
        snapshot: str,
        place: Place,
        agent_start: str | None = None,
        sandbox: Sandbox | None = None,
    ) -> AsyncIterator[WorkingCopy]:
        sandbox, holdouts = sandbox or self._sandbox.chosen, list(self.holdouts.values())
        setup = self._codec.whole(self._settings.setup, "The setup command")
        if holdouts and place == "private":
            readable = (*sandbox.isolation.readable, *(p for one in holdouts for p in one.outside))
            sandbox, holdouts = choose_sandbox(replace(sandbox.isolation, readable=readable)), []
        hidden = reduce(or_, (one.hidden for one in holdouts)) if holdouts else None
        fresh = place != "pooled"
        leased = lease(self._project(), sandbox, setup=setup, fresh=fresh, hidden=hidden)
        doing = "Making a working copy" + (f", with `{setup}`" if setup else "")
        async with AsyncExitStack() as stack:
            with self._events.step(node, doing):
                await asyncio.to_thread(self.redact_credentials)
                copy = await stack.enter_async_context(leased)
                if agent_start:
                    await copy.reset_for_agent(snapshot, agent_start)
                else:
                    await copy.reset(snapshot)
            yield copy

    def redact_credentials(self) -> None:
        project = self._project()
        self._redactor.add(secrets_in(project.inventory(), project.store))


def _texts(verdict: Verdict) -> Iterator[str]:
    yield from (verdict.feedback, *verdict.notes)
    for fault in verdict.faults:
        yield from (fault.subject, fault.message, *(place.path for place in fault.trace))
    for part in verdict.parts:
        yield from _texts(part)


def _reworded(verdict: Verdict, change: Callable[[str], str]) -> Verdict:
    """The ids in `tests` stay as they are, since later verdicts are compared by them."""
    faults = (Fault(change(f.subject), change(f.message), f.trace) for f in verdict.faults)
    return replace(
        verdict,
        feedback=change(verdict.feedback),
        notes=tuple(map(change, verdict.notes)),
        faults=tuple(faults),
        parts=tuple(_reworded(part, change) for part in verdict.parts),
    )
