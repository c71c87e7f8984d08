"""One request to an agent over ACP: its session, its progress and its requests for permission."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection
from pydantic import ValidationError

from selfmend.backends.clients.client import (
    Event,
    Stream,
    as_text,
    end,
    is_amount,
    items,
    parse_event,
)
from selfmend.backends.clients.tool_rules import ToolCall, breaks
from selfmend.backends.unreported import last_lines
from selfmend.core.backend import OnProgress, Request
from selfmend.core.check import Completed
from selfmend.core.conversation import Session
from selfmend.core.errors import UsageError
from selfmend.core.failures import Failure, classify
from selfmend.core.text import encodable, some_of
from selfmend.core.usage import Usage
from selfmend.workspace import process

AUTH_REQUIRED = -32000
START_SECONDS = 120
"""For the first answer. A program that does not speak the protocol may never give one."""
GRACE_SECONDS = 3
"""For an agent to state its usage after a cancel, and to save its session before it is ended."""
STOPS = {"max_tokens": "token", "max_turn_requests": "turn"}
Opened = schema.NewSessionResponse | schema.LoadSessionResponse | schema.ResumeSessionResponse


class Transport:
    """The library's way to the program, which runs as all others do and so cannot outlive us."""

    def __init__(self, writer: asyncio.WriteTransport) -> None:
        self.inbox: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        self._writer = writer

    async def send(self, message: dict[str, Any]) -> None:
        self._writer.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        return await self.inbox.get()

    async def close(self) -> None:
        self._writer.close()


@asynccontextmanager
async def _standard_input() -> AsyncIterator[tuple[int, Transport]]:
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb"), os.fdopen(writer, "wb", 0) as file:
        pipe, _ = await asyncio.get_running_loop().connect_write_pipe(asyncio.Protocol, file)
        try:
            yield reader, Transport(pipe)
        finally:
            if pipe.get_write_buffer_size() or not pipe.is_closing():
                pipe.abort()


class AcpStream(Stream):
    def __init__(
        self, request: Request, on_progress: OnProgress, title: str, how_to_log_in: str
    ) -> None:
        super().__init__(request, on_progress)
        self.title, self.how_to_log_in = title, how_to_log_in
        self._folder = Path()
        self._greeted = False
        self._prompted = False
        """Until then, updates replay the past of a session that is being loaded."""
        self._words: list[str] = []
        self._calls: dict[str, ToolCall] = {}
        self._shown: set[str] = set()
        self._asked: set[str] = set()
        self._ended: set[str] = set()
        self._unasked: ToolCall | None = None

    @property
    def used_tools(self) -> bool:
        return bool(self._calls)

    async def run(
        self, argv: Sequence[str], folder: Path, env: Mapping[str, str], model: str | None
    ) -> Completed | None:
        """Start the program, prompt it once and end it. Returns how it ended, if by itself."""
        self._folder = folder
        async with _standard_input() as (stdin, transport):

            def hear(line: str) -> None:
                match parse_event(line):
                    # Read here: in order, and with no complaint at a kind that is new.
                    case {"method": "session/update", "params": {"update": dict(update)}}:
                        self._read(update)
                    case {"jsonrpc": "2.0"} as message:
                        transport.inbox.put_nowait(message)

            running = asyncio.ensure_future(
                process.run(argv, cwd=folder, env=env, stdin=stdin, on_line=hear)
            )
            running.add_done_callback(lambda _: transport.inbox.put_nowait(None))
            agent = ClientSideConnection(cast(acp.Client, self), transport)
            try:
                await self._converse(agent, model)
                await agent.close()
                await asyncio.wait([running], timeout=GRACE_SECONDS)
            finally:
                await end(running)
                await agent.close()
        if self._unasked:
            raise UsageError(
                f"{self.title} used {self._describe(*_label(self._unasked))} without asking, so "
                "the allowed and denied tools cannot hold. Set it to ask first, or remove them."
            )
        completed = None if running.cancelled() else running.result()
        if completed and not (self._greeted or self._error or classify(completed.stderr).outage):
            said = last_lines(completed.stderr.strip() or completed.stdout)
            raise UsageError(
                f"{self.title} exited with code {completed.exit_code} before it spoke the "
                f"Agent Client Protocol. Check its arguments and its settings.\n{said}".strip()
            )
        return completed

    async def _converse(self, agent: ClientSideConnection, model: str | None) -> None:
        try:
            session_id, opened = await self._open(agent)
            self._session = self.resumed or Session(session_id)
            await self._choose(agent, session_id, opened, "model", model)
            mode = self.request.permissions.mode if self.request.folder else None
            await self._choose(agent, session_id, opened, "mode", mode)
            await self._prompt(agent, session_id)
        except acp.RequestError as error:
            message = f"{error} {json.dumps(error.data) if error.data else ''}".strip()
            words = message.removeprefix("Internal error").lstrip(": ")  # The protocol's own.
            failure = classify(words)
            if error.code == AUTH_REQUIRED and failure.kind in ("other", "runtime_error"):
                failure = Failure("auth")
            self._error = words or message, failure
        except ValidationError as error:
            self._error = f"Its answer does not follow the protocol: {error}", Failure("other")
        except ConnectionError:
            self._session = None  # It has exited, and `reply` says how.
        finally:
            self._end_message()

    async def _open(self, agent: ClientSideConnection) -> tuple[str, Opened]:
        try:
            greeting = await asyncio.wait_for(agent.initialize(acp.PROTOCOL_VERSION), START_SECONDS)
        except TimeoutError:
            raise UsageError(
                f"{self.title} did not answer within {START_SECONDS} seconds. "
                "Check that its arguments make it speak the Agent Client Protocol."
            ) from None
        self._greeted = True
        able, cwd = greeting.agent_capabilities or schema.AgentCapabilities(), str(self._folder)
        resumes = able.session_capabilities and able.session_capabilities.resume is not None
        if not (resumes or able.load_session):
            self.request = replace(self.request, conversation=None)
        if not self.resumed:
            created = await agent.new_session(cwd=cwd, mcp_servers=[])
            return created.session_id, created
        reopen = agent.resume_session if resumes else agent.load_session
        return self.resumed.id, await reopen(session_id=self.resumed.id, cwd=cwd, mcp_servers=[])

    async def _choose(
        self,
        agent: ClientSideConnection,
        session: str,
        opened: Opened,
        what: str,
        value: str | None,
    ) -> None:
        """Set the session's model or mode, or refuse one that the agent does not offer."""
        if value is None:
            return
        offered: list[str] = []
        for option in opened.config_options or ():
            if isinstance(option, schema.SessionConfigOptionSelect) and option.category == what:
                groups = (getattr(one, "options", [one]) for one in option.options)
                offered += [one.value for group in groups for one in cast(list[Any], group)]
                if value in offered:
                    await agent.set_config_option(option.id, session, value)
                    return
        if what == "mode" and opened.modes and not offered:
            offered = [mode.id for mode in opened.modes.available_modes]
            if value in offered:
                await agent.set_session_mode(session, value)
                return
        advice = f"Use one of: {some_of(offered, 30)}" if offered else "Set it in its own settings"
        raise UsageError(f"{self.title} offers no {what} {value!r}. {advice}.")

    async def _prompt(self, agent: ClientSideConnection, session_id: str) -> None:
        text = as_text(encodable(self.request.prompt if self.resumed else self.request.as_one_text))
        self._prompted = True
        block = schema.TextContentBlock(type="text", text=text)
        turn = asyncio.ensure_future(agent.prompt(session_id, [block]))
        try:
            endings: list[asyncio.Future[Any]] = [turn, self.halted]
            await asyncio.wait(endings, return_when="FIRST_COMPLETED")
            if not turn.done():
                await agent.cancel(session_id)
                await asyncio.wait([turn], timeout=GRACE_SECONDS)
        finally:
            await end(turn)
        if turn.cancelled() or (self.halted.done() and turn.exception()):
            self._session = None  # It may have spent more than it has stated.
        else:
            self._read_response(turn.result())

    def _read_response(self, response: schema.PromptResponse) -> None:
        if counts := response.usage:
            cached = (counts.cached_read_tokens or 0) + (counts.cached_write_tokens or 0)
            # Agents differ on whether the input includes the cached tokens, but not on the total.
            outputs = counts.output_tokens + (counts.thought_tokens or 0)
            inputs = max(counts.input_tokens, cached, counts.total_tokens - outputs)
            if is_amount(inputs) and is_amount(outputs):
                self._spend(replace(self._usage, input_tokens=inputs, output_tokens=outputs))
        if response.stop_reason == "refusal":
            self._error = "Its model refused to go on.", Failure("other")
        elif limit := STOPS.get(response.stop_reason):
            self._reach_limit(limit)
        self._finished = True

    async def request_permission(
        self, options: list[schema.PermissionOption], tool_call: schema.ToolCallUpdate, **_: Any
    ) -> schema.RequestPermissionResponse:
        """Called by the library. It never answers "always", which the agent would store."""
        call = self._track(tool_call.model_dump(by_alias=True))
        self._asked.add(tool_call.tool_call_id)
        wanted = "allow_once" if self._permits(call) else "reject_once"
        chosen = next((one.option_id for one in options if one.kind == wanted), None)
        if chosen is None or wanted == "reject_once":
            self._deny(*_label(call))
        if chosen is None or self.halted.done():
            return schema.RequestPermissionResponse(
                outcome=schema.DeniedOutcome(outcome="cancelled")
            )
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen)
        return schema.RequestPermissionResponse(outcome=outcome)

    def _permits(self, call: ToolCall) -> bool:
        permissions = self.request.permissions
        if not self.request.folder or call.kind == "switch_mode" or breaks(permissions, call):
            return False
        # What a mode that the user chose would ask a person about, only a list can allow.
        return bool(permissions.allowed_tools or not permissions.mode)

    def _read(self, event: Event) -> None:
        match event if self._prompted else None:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self._agent_acted = True
                self._words.append(text)
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self._end_message()
                self._read_tool(event)
            case {"sessionUpdate": "usage_update", "cost": {"currency": "USD", "amount": cost}}:
                # Agents state 0 for a model whose price they do not know.
                if isinstance(cost, int | float) and is_amount(cost) and cost:
                    self._read_cost(Usage(cost_usd=float(cost)))

    def _read_cost(self, total: Usage) -> None:
        self._session = self._session and replace(self._session, total=total)
        self._spend(replace(self._usage, cost_usd=self._since_resumed(total).cost_usd))
        self._halt_if_spent()

    def _end_message(self) -> None:
        if self._words:
            self._say("".join(self._words))
            self._words.clear()

    def _track(self, update: Event) -> ToolCall:
        key = str(update.get("toolCallId"))
        self._calls[key] = self._calls.get(key, ToolCall()).updated(update, self._folder)
        return self._calls[key]

    def _read_tool(self, update: Event) -> None:
        self._agent_acted = True
        key, call, status = str(update.get("toolCallId")), self._track(update), update.get("status")
        over = status in ("completed", "failed")
        if key not in self._shown and (call.subjects or over):
            self._shown.add(key)
            self._use_tool(*_label(call))
        if not over or key in self._ended:
            return
        self._ended.add(key)
        for block in items(update, "content"):
            with suppress(LookupError, TypeError):
                self._tool_printed(block["content"]["text"])
        permissions = self.request.permissions
        unasked = status == "completed" and key not in self._asked
        if unasked and self.request.folder and breaks(permissions, call) and not self.halted.done():
            self._unasked = call
            self.halted.set_result(None)
        elif permissions.max_turns is not None and len(self._ended) >= permissions.max_turns:
            self._halt("turn")  # The protocol does not mark model calls, so each tool call counts.


def _label(call: ToolCall) -> tuple[str, str]:
    name = "Run" if call.kind == "execute" and call.subjects else call.name or call.kind
    return name, ", ".join(one for one in call.subjects if one not in name)
