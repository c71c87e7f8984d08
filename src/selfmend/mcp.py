"""The MCP server for coding agents. It has no tool that approves a change or answers a run."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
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
from selfmend.core.durations import format_duration
from selfmend.core.errors import SelfmendError
from selfmend.core.text import clip

MAX_WAIT_SECONDS = 600
MAX_SOLUTION_CHARS = 40_000
MAX_FEEDBACK_CHARS = 2_000
SHOWN_ATTEMPTS = 10
POLL_SECONDS = 0.5
PROGRESS_SECONDS = 5
INSTRUCTIONS = (
    "selfmend has an agent change this project until a check that it cannot edit passes. "
    "Call start_fix, then read_run until its status is no longer `running`. Only the status "
    "`success` means that the check passed. Questions and proposed changes are for the user."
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
        document = result.to_json()
        history = document["history"][-SHOWN_ATTEMPTS:]
        for attempt in history:  # All of it would crowd the caller's context.
            del attempt["solution"]
            attempt["feedback"] = clip(attempt["feedback"], MAX_FEEDBACK_CHARS)
        solution = clip(result.solution, MAX_SOLUTION_CHARS).encode(errors="replace").decode()
        return {**document, "history": history, "solution": solution}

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


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (SelfmendError, OSError) as error:
        raise ToolError(str(error)) from error
