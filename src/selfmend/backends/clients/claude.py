"""Claude Code as an agent: its arguments, its `stream-json` events and its usage."""

import asyncio
import json
import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime

from selfmend.backends.clients.client import (
    Client,
    ClientCommand,
    Event,
    Stream,
    as_text,
    is_amount,
    items,
    total,
)
from selfmend.backends.clients.prices import at_list_price
from selfmend.core.backend import OnProgress, Permissions, Request, Traits
from selfmend.core.conversation import Session
from selfmend.core.errors import UsageError
from selfmend.core.failures import Failure, classify
from selfmend.core.resets import is_believable
from selfmend.core.usage import Usage
from selfmend.workspace.agent_launch import Launch

VERSION = re.compile(r"(claude-[a-z]+-\d+)(?:-(\d\d?)\b)?")

LIMITS = {
    "error_max_turns": "turn",
    "error_max_budget_usd": "cost",
    "error_max_structured_output_retries": "schema retry",
}
KINDS = {
    "authentication_failed": "auth",
    "billing_error": "quota_exhausted",
    "model_not_found": "model_not_found",
}
SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description")
# `--bare` would start sooner, but it never reads a subscription's login.
HEADLESS = (
    "--print",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",  # Only these state a turn's output tokens.
)
# These would move the work out of the working copy, or past the end of the request.
NEVER_USEFUL = ("EnterWorktree", "CronCreate", "ScheduleWakeup")
# What a surrounding Claude Code session sets for its commands. Ours is a session of its own.
SESSION_MARKERS = (
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_CODE_CHILD_",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_CODE_SESSION_",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_CODE_STARTER_",
)
RETRIES = 2
LEAST_BUDGET = 1e-6


class Meter:
    """A running estimate from list prices, for a run that may be killed before it reports."""

    def __init__(self) -> None:
        self._messages: dict[str, tuple[str, dict[str, int], Usage]] = {}

    @property
    def usage(self) -> Usage:
        return sum((usage for _, _, usage in self._messages.values()), Usage(calls=1))

    def count(self, message_id: str, counts: Event, model: str = "") -> None:
        """Merges in a message's token counts, which several events each state in part."""
        model, known, _ = self._messages.get(message_id, (model, {}, None))
        known = {key: max(total(counts, key), known.get(key, 0)) for key in {*counts, *known}}
        self._messages[message_id] = model, known, _estimate(model, known)


def stated_usage(result: Event) -> Usage | None:
    """The usage in a result event, from `modelUsage`, since `usage` omits subagents."""
    models, cost = result.get("modelUsage"), result.get("total_cost_usd")
    if not (isinstance(models, dict) and isinstance(cost, int | float) and is_amount(cost)):
        return None
    counts = [model for model in models.values() if isinstance(model, dict)]
    inputs = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    return Usage(
        calls=1,
        input_tokens=sum(total(model, *inputs) for model in counts),
        output_tokens=sum(total(model, "outputTokens") for model in counts),
        cost_usd=float(cost),
    )


def _estimate(model: str, counts: Event) -> Usage:
    read = total(counts, "cache_read_input_tokens")
    written = total(counts, "cache_creation_input_tokens")
    inputs, outputs = total(counts, "input_tokens") + read + written, total(counts, "output_tokens")
    return at_list_price("anthropic", _with_predecessors(model), inputs, outputs, read, written)


def _with_predecessors(model: str) -> list[str]:
    """The model, then its earlier versions, since the price list may lack the newest."""
    if not (version := VERSION.search(model)):
        return [model]
    major, minor = version[1], int(version[2] or 0)
    return [model, *(f"{major}-{earlier}" for earlier in range(minor, 0, -1)), major]


class ClaudeStream(Stream):
    title = "Claude Code"
    how_to_log_in = "log in with `claude auth login`"

    def __init__(self, request: Request, on_progress: OnProgress) -> None:
        super().__init__(request, on_progress)
        self._meter = Meter()
        self._message_id = ""
        self._error_code = ""
        self._used_up: Failure | None = None

    def _read(self, event: Event) -> None:
        match event:
            case {"type": "assistant", "error": str(code)}:
                self._error_code = code  # The program's words, which the result repeats.
            case {"type": "assistant", "message": dict(message)}:
                self._count(message)
                self._read_content(message, is_reply=not event.get("parent_tool_use_id"))
            case {"type": "user", "message": dict(message)}:
                self._read_content(message, is_reply=False)
            case {"type": "stream_event", "event": dict(part)}:
                self._read_part(part)
            case {"type": "system", "subtype": "status", "status": "requesting"}:
                self._enforce_token_limit()
            case {"type": "system", "subtype": "api_retry", "error": str(code)}:
                self._notice(f"{self.title} retries after an error: {code}")
            case {"type": "system", "subtype": "model_fallback", "content": str(text)}:
                self._notice(f"{self.title}: {text}")
            case {"type": "rate_limit_event", "rate_limit_info": dict(info)}:
                self._used_up = _subscription_limit(info)
            case {"type": "result"}:
                self._read_result(event)

    def _read_part(self, part: Event) -> None:
        match part:
            case {"type": "message_start", "message": {"id": str(message_id)} as message}:
                self._message_id = message_id
                self._count(message)
            case {"type": "message_delta", "usage": dict(counts)}:
                self._count({"id": self._message_id, "usage": counts})

    def _count(self, message: Event) -> None:
        match message:
            case {"id": str(message_id), "usage": dict(counts)}:
                self._meter.count(message_id, counts, str(message.get("model", "")))
                self._spend(self._meter.usage)

    def _enforce_token_limit(self) -> None:
        """Halts at the token limit. Called between turns, so that no edit is left half made."""
        limit, spent = self.request.max_tokens, self._usage.tokens
        if limit is not None and spent is not None and spent >= limit:
            self._halt("token")

    def _read_content(self, message: Event, *, is_reply: bool) -> None:
        for block in items(message, "content"):
            match block:
                case {"type": "text", "text": str(text)} if is_reply:
                    self._say(text)
                case {"type": "tool_use", "name": str(name), "input": dict(arguments)}:
                    self._use_tool(name, _subject(arguments))
                case {"type": "tool_result", "content": output}:
                    self._tool_printed(output)

    def _read_result(self, result: Event) -> None:
        if stated := stated_usage(result):
            self._spend(self._since_resumed(stated))
            if isinstance(session_id := result.get("session_id"), str):
                self._session = Session(session_id, stated)
        for denial in items(result, "permission_denials"):
            match denial:
                case {"tool_name": str(name), "tool_input": dict(arguments)}:
                    self._deny(name, _subject(arguments))
        self._error, self._finished = None, True
        match result:
            case {"subtype": str(subtype)} if subtype in LIMITS:
                self._reach_limit(LIMITS[subtype])
            case {"is_error": True}:  # Its subtype can still be "success".
                self._error = self._explain(result)
            case {"structured_output": dict(output)}:
                self._text = json.dumps(output, ensure_ascii=False)
            case {"result": str(text)} if text:
                self._text = text

    def _explain(self, result: Event) -> tuple[str, Failure]:
        message = "\n".join(map(str, items(result, "errors")))
        if not message and result.get("result") != self._text:
            message = str(result.get("result") or "")
        message = message or str(result.get("terminal_reason") or "It gave no reason.")
        status = result.get("api_error_status")
        if self._error_code in KINDS:
            return message, Failure(KINDS[self._error_code])
        if self._used_up and status in (429, None):
            resets_at = self._used_up.resets_at or classify(message).resets_at
            return message, Failure(self._used_up.kind, resets_at=resets_at)
        words = message.replace("(not your usage limit)", "")
        return message, classify(f"HTTP {status}: {words}" if status else words)


def _subscription_limit(info: Event) -> Failure | None:
    if info.get("status") != "rejected" or info.get("isUsingOverage"):
        return None
    if not info.keys() & {"rateLimitType", "resetsAt"}:
        return None  # A subscriber's passing 429 is "rejected" too, but names no limit.
    match info.get("resetsAt"):
        case int(epoch) | float(epoch) if is_believable(epoch):
            return Failure("quota_exhausted", resets_at=datetime.fromtimestamp(epoch, UTC))
    return Failure("quota_exhausted")


def _subject(arguments: Event) -> str:
    return next((str(arguments[key]) for key in SUBJECTS if key in arguments), "")


class Claude(Client):
    program = "claude"
    package = "@anthropic-ai/claude-code"
    tested = "2.1.358"
    modes = ("acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan")
    stream = ClaudeStream
    traits = Traits(context_tokens=200_000, explores=True, priced=True, converses=True)

    async def prepare(self, on_progress: OnProgress) -> None:
        await super().prepare(on_progress)
        # The first estimate loads the price list, which takes most of a second.
        await asyncio.to_thread(_estimate, "claude-opus-5", {})

    async def command(self, stream: Stream, launch: Launch) -> ClientCommand:
        request = stream.request
        env = {name: v for name, v in launch.env.items() if not name.startswith(SESSION_MARKERS)}
        env.setdefault("CLAUDE_CODE_MAX_RETRIES", str(RETRIES))
        arguments = [*HEADLESS, *_limits(request)]
        if stream.resumed:
            arguments.append(f"--resume={stream.resumed.id}")
        elif not request.conversation:
            arguments.append("--no-session-persistence")
        if request.folder:
            arguments += _tools(request.permissions, env)
        else:
            arguments += ["--tools=", "--strict-mcp-config"]
            env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"  # Else `@path` in a prompt reads a file.
        if self.model:
            arguments.append(f"--model={self.model}")
        if request.system:
            system = launch.scratch / "system.txt"
            system.write_text(request.system, "utf-8", "replace")
            arguments.append(f"--append-system-prompt-file={system}")
        # The schema becomes a tool's input, which has to be an object.
        if request.schema and request.schema.get("type") == "object":
            arguments.append(f"--json-schema={json.dumps(dict(request.schema))}")
        return ClientCommand(arguments, env, as_text(request.prompt))


def _limits(request: Request) -> list[str]:
    arguments = []
    if request.permissions.max_turns is not None:
        arguments.append(f"--max-turns={request.permissions.max_turns}")
    if request.max_cost is not None:
        arguments.append(f"--max-budget-usd={max(request.max_cost, LEAST_BUDGET):.6f}")
    return arguments


def _tools(permissions: Permissions, env: Mapping[str, str]) -> list[str]:
    mode = permissions.mode or "acceptEdits"
    if mode == "bypassPermissions" and os.geteuid() == 0 and not env.get("IS_SANDBOX"):
        raise UsageError(
            "Claude Code refuses the mode bypassPermissions as root. "
            "Leave the mode unset, which allows edits and commands, or run as another user."
        )
    # A mode that the user chose decides about commands by itself.
    allowed = permissions.allowed_tools or (() if permissions.mode else ("Bash",))
    arguments = [f"--permission-mode={mode}"]
    arguments += [f"--allowedTools={rule}" for rule in allowed]
    arguments += [f"--disallowedTools={rule}" for rule in permissions.denied_tools + NEVER_USEFUL]
    if permissions.allowed_tools:
        # `--allowedTools` only spares a prompt. `--tools` takes the other tools away.
        names = dict.fromkeys(rule.partition("(")[0] for rule in allowed)
        arguments.append(f"--tools={','.join(names)}")
        if not any(name.startswith("mcp__") for name in names):
            arguments.append("--strict-mcp-config")
    return arguments
