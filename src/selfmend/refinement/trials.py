"""Runs a check on a snapshot or a reply, in a place where it can harm nothing."""

from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import replace
from functools import partial
from typing import Literal

from selfmend.checks.combined import members
from selfmend.checks.command import Command
from selfmend.core.check import Candidate, Check, Verdict, Workdir
from selfmend.core.errors import CheckError
from selfmend.core.events import CheckStarted
from selfmend.core.text import some_of
from selfmend.refinement.run import Run
from selfmend.workspace.copies import WorkingCopy, blank, lease
from selfmend.workspace.sandbox import Sandbox

Place = Literal["pooled", "fresh", "private"]
"""A fresh copy has no trace of an agent. A private one is fresh, and may hold the holdout."""
MISSING = "Without the sandbox, checks do not see these large ignored files: {}."


def commands_of(check: Check | None) -> tuple[str, ...]:
    return tuple(one.cmd for one in members(check) if isinstance(one, Command))


def working_copy(
    run: Run, place: Place = "pooled", sandbox: Sandbox | None = None
) -> AbstractAsyncContextManager[WorkingCopy]:
    sandbox, holdout = sandbox or run.sandbox, run.holdout
    if holdout and place == "private":
        readable = (*sandbox.isolation.readable, *holdout.outside)
        sandbox, holdout = Sandbox.choose(replace(sandbox.isolation, readable=readable)), None
    return lease(
        run.project,
        sandbox,
        setup=run.settings.setup,
        fresh=place != "pooled",
        hidden=holdout.holds if holdout else None,
    )


async def trial(
    run: Run,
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
            workdir = copy = await stack.enter_async_context(working_copy(run, place))
            try:
                await copy.reset(snapshot)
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
        return await check.evaluate(Candidate(task, solution, workdir, baseline, timeout, ask))
