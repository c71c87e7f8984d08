"""Runs a check on a snapshot or a reply, in a place where it can harm nothing."""

from contextlib import AbstractAsyncContextManager, AsyncExitStack
from functools import partial

from selfmend.checks.combined import members
from selfmend.checks.command import Command
from selfmend.core.check import Candidate, Check, Verdict, Workdir
from selfmend.core.errors import CheckError
from selfmend.core.events import CheckStarted
from selfmend.refinement.run import Run
from selfmend.workspace.copies import WorkingCopy, blank, lease
from selfmend.workspace.sandbox import Sandbox


def commands_of(check: Check | None) -> tuple[str, ...]:
    return tuple(one.cmd for one in members(check) if isinstance(one, Command)) if check else ()


def working_copy(
    run: Run, *, fresh: bool = False, sandbox: Sandbox | None = None
) -> AbstractAsyncContextManager[WorkingCopy]:
    return lease(run.project, sandbox or run.sandbox, setup=run.settings.setup, fresh=fresh)


async def trial(
    run: Run,
    node: str,
    check: Check,
    snapshot: str,
    baseline: Verdict | None,
    *,
    task: str = "",
    solution: str = "",
    fresh: bool = False,
    sandbox: Sandbox | None = None,
) -> Verdict:
    """The check's verdict on `snapshot`, or on the solution alone where that is empty."""
    run.emit(CheckStarted(node, check.label))
    async with AsyncExitStack() as stack:
        workdir: Workdir
        if snapshot:
            workdir = await stack.enter_async_context(
                working_copy(run, fresh=fresh, sandbox=sandbox)
            )
            try:
                await workdir.reset(snapshot)
            except CheckError as error:
                if baseline is None:
                    raise
                return Verdict(0.0, f"The project can no longer be set up. {error}")
        else:
            files = {"solution.txt": solution}
            workdir = await stack.enter_async_context(blank(run.sandbox, files))
        ask = partial(run.agents.ask, node)
        timeout = run.settings.check_timeout
        return await check.evaluate(Candidate(task, solution, workdir, baseline, timeout, ask))
