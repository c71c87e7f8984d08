"""The MCP server for coding agents. It has no tool that approves a change or answers a run."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations
from pydantic import Field

from selfmend.api import detached, details
from selfmend.api.outcomes import observe_batch, usable_project
from selfmend.api.results import Result
from selfmend.core.durations import format_duration
from selfmend.core.errors import SelfmendError
from selfmend.core.text import clip

MAX_WAIT_SECONDS = 600
VERIFY_SECONDS = 45
"""How long `verify` waits for its verdict. Some clients give up on any call after a minute."""
MAX_SOLUTION_CHARS = 40_000
MAX_FEEDBACK_CHARS = 2_000
SHOWN_ATTEMPTS = 10
POLL_SECONDS = 0.5
PROGRESS_SECONDS = 5
INSTRUCTIONS = (
    "selfmend has an agent change this project until a check that it cannot edit passes. "
    "Call start_fix, then read_run until its status is no longer `running`. To have a change of "
    "your own judged, call verify. Only the status `success` means that the check passed. "
    "Questions and proposed changes are for the user."
)


class _ReportingServer(MCPServer):
    """Reports progress while any tool runs, since clients give up on a call that stays silent."""

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        began = time.monotonic()
        call = asyncio.create_task(super().call_tool(name, arguments, context))
        try:
            while context and not (await asyncio.wait([call], timeout=PROGRESS_SECONDS))[0]:
                seconds = time.monotonic() - began
                said = f"{name} has been running for {format_duration(round(seconds))}"
                await context.report_progress(seconds, message=said)
            return await call
        finally:
            call.cancel()


def create_server(directory: Path, settings: Mapping[str, Any]) -> MCPServer:
    """A server whose runs use the user's agent and limits. No tool can change those."""
    root = usable_project(directory)
    server = _ReportingServer("selfmend", version=version("selfmend"), instructions=INSTRUCTIONS)

    @server.tool()
    async def start_fix(
        task: Annotated[str, Field(description="What is wanted, in words.")] = "",
        check: Annotated[
            str | None, Field(description="A command that fails now. Default: the project's.")
        ] = None,
        apply: Annotated[
            bool | None, Field(description="False holds a pass back from the files.")
        ] = None,
        target: Annotated[
            list[str] | None,
            Field(description="Tests to mend, by file, id or glob. Others may stay red."),
        ] = None,
        refactor: Annotated[
            bool | None, Field(description="The check passes now, and must go on passing.")
        ] = None,
    ) -> dict[str, Any]:
        """Start a run that changes the project until the check passes, and return its id."""
        given = {**settings, "check": check, "apply": apply, "target": target, "refactor": refactor}
        with _explained():
            return {"run_id": await asyncio.to_thread(detached.fix, root, task, given)}

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def read_run(
        run: Annotated[str, Field(description="An id, its start, or `last`.")] = "last",
        wait: Annotated[
            float,
            Field(
                ge=0,
                le=MAX_WAIT_SECONDS,
                description="Seconds to wait for its end. Some clients give up after 60, "
                "so prefer 50 and call again.",
            ),
        ] = 0,
    ) -> dict[str, Any]:
        """A run's status, latest attempts and spend, and its best attempt as `solution`."""
        deadline = time.monotonic() + wait
        with _explained():
            result = await asyncio.to_thread(details.redacted, root, run)
            while result.status == "running" and time.monotonic() < deadline:
                await asyncio.sleep(POLL_SECONDS)
                result = await asyncio.to_thread(details.redacted, root, result.run_id)
        solution = clip(result.solution, MAX_SOLUTION_CHARS).encode(errors="replace").decode()
        return {**_shortened(result), "solution": solution}

    @server.tool(annotations=ToolAnnotations(destructive_hint=False))
    async def verify(
        check: Annotated[
            str | None, Field(description="The command that must pass. Default: the project's.")
        ] = None,
        base: Annotated[
            str | None,
            Field(description="Judge all since this commit. Default: the uncommitted work."),
        ] = None,
        staged: Annotated[bool, Field(description="Judge only what is staged.")] = False,
        target: Annotated[
            list[str] | None,
            Field(description="Tests that must pass, by file, id or glob. Others may stay red."),
        ] = None,
    ) -> dict[str, Any]:
        """Judge your own change before you call it done: its tests, its honesty, and the check.

        No file is changed. If the status is still `running`, go on with read_run.
        """
        given = {**settings, "check": check, "target": target}
        start = partial(detached.verify, root, given, VERIFY_SECONDS, base=base, staged=staged)
        with _explained():
            run_id = await asyncio.to_thread(start)
            return _shortened(await asyncio.to_thread(details.redacted, root, run_id))

    @server.tool(annotations=ToolAnnotations(destructive_hint=False))
    async def record_outcomes(
        outcomes: Annotated[
            list[dict[str, Any]],
            Field(
                description="Each has `task_type` and `success`, and may have `id`, `error`, "
                "`model`, `duration_ms`, `quality` (1 to 5) and `cost_usd`.",
            ),
        ],
    ) -> dict[str, Any]:
        """Record what tasks came to, for tuning. An id that is known adds nothing."""
        with _explained():
            return asdict(await asyncio.to_thread(observe_batch, root, outcomes))

    return server


def _shortened(result: Result) -> dict[str, Any]:
    document = result.to_json()
    history = document["history"][-SHOWN_ATTEMPTS:]
    for attempt in history:  # All of it would crowd the caller's context.
        del attempt["solution"]
        attempt["feedback"] = clip(attempt["feedback"], MAX_FEEDBACK_CHARS)
    return {**document, "history": history}


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (SelfmendError, OSError) as error:
        raise ToolError(str(error)) from error
