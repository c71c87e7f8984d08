"""Runs a check on a snapshot or a reply, in a place where it can harm nothing."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Literal

from selfmend.checks.combined import members
from selfmend.checks.command import Command
from selfmend.core.check import Candidate, Check, Verdict, Workdir
from selfmend.core.errors import CheckError
from selfmend.core.events import CheckStarted
from selfmend.core.text import some_of
from selfmend.runtime.context import RunContext
from selfmend.workspace.copies import WorkingCopy, blank, lease
from selfmend.workspace.sandbox import Sandbox

Place = Literal["pooled", "fresh", "private"]
"""A fresh copy has no trace of an agent. A private one is fresh, and may hold the holdout."""
MISSING = "Without the sandbox, checks do not see these large ignored files: {}."


def commands_of(check: Check | None) -> tuple[str, ...]:
    return tuple(one.cmd for one in members(check) if isinstance(one, Command))


@asynccontextmanager
async def working_copy(
    run: RunContext,
    node: str,
    snapshot: str,
    place: Place = "pooled",
    *,
    agent_start: str | None = None,
    sandbox: Sandbox | None = None,
) -> AsyncIterator[WorkingCopy]:
    """A copy of the snapshot: for a check, or for an agent whose work began at `agent_start`."""
    sandbox, holdout, setup = sandbox or run.sandbox, run.holdout, run.settings.setup
    if holdout and place == "private":
        readable = (*sandbox.isolation.readable, *holdout.outside)
        sandbox, holdout = Sandbox.choose(replace(sandbox.isolation, readable=readable)), None
    hidden = holdout.hidden if holdout else None
    async with AsyncExitStack() as stack:
        with run.step(node, "Making a working copy" + (f", with `{setup}`" if setup else "")):
            await asyncio.to_thread(run.hide_dotenv_values)
            leased = lease(
                run.project, sandbox, setup=setup, fresh=place != "pooled", hidden=hidden
            )
            copy = await stack.enter_async_context(leased)
            await (
                copy.reset_for_agent(snapshot, agent_start) if agent_start else copy.reset(snapshot)
            )
        yield copy


async def trial(
    run: RunContext,
    node: str,
    check: Check,
    snapshot: str,
    baseline: Verdict | None,
    *,
    task: str = "",
    solution: str = "",
    place: Place = "pooled",
) -> Verdict:
    """The check's verdict on `snapshot`, or on the solution alone where that is empty."""
    run.emit(CheckStarted(node, check.label))
    async with AsyncExitStack() as stack:
        workdir: Workdir
        if snapshot:
            try:
                leased = working_copy(run, node, snapshot, place)
                workdir = copy = await stack.enter_async_context(leased)
            except CheckError as error:
                if baseline is None:
                    raise
                return Verdict(0.0, f"The project can no longer be set up. {error}")
            if copy.missing:
                run.tell(MISSING.format(some_of(copy.missing, 5)), warning=True)
        else:
            files = {"solution.txt": solution}
            workdir = await stack.enter_async_context(blank(run.sandbox, files))
        ask = partial(run.agents.ask, node)
        timeout = run.settings.check_timeout
        with run.step(node, f"Checking: {check.label}"):
            return await check.evaluate(Candidate(task, solution, workdir, baseline, timeout, ask))
