"""Reads the events of `claude --print --output-format stream-json`."""

import json
from datetime import UTC, datetime

from selfmend.backends.clients.claude_usage import Meter, stated_usage
from selfmend.backends.clients.stream import Event, Stream
from selfmend.core.backend import OnProgress, Request
from selfmend.core.failures import Failure, classify
from selfmend.core.resets import is_believable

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
                self._read_content(message, subagent=bool(event.get("parent_tool_use_id")))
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
        """Between turns, so that no edit is left half made."""
        limit, spent = self.request.max_tokens, self._usage.tokens
        if limit is not None and spent is not None and spent >= limit:
            self._halt("token")

    def _read_content(self, message: Event, *, subagent: bool) -> None:
        for block in _items(message, "content"):
            match block:
                case {"type": "text", "text": str(text)} if not subagent:
                    self._say(text)
                case {"type": "tool_use", "name": str(name), "input": dict(arguments)}:
                    self._use_tool(name, _subject(arguments))

    def _read_result(self, result: Event) -> None:
        self._spend(stated_usage(result) or self._usage)
        for denial in _items(result, "permission_denials"):
            match denial:
                case {"tool_name": str(name), "tool_input": dict(arguments)}:
                    self._deny(name, _subject(arguments))
        self._error, self._finished = None, True
        match result:
            case {"subtype": str(subtype)} if subtype in LIMITS:
                self._reach(LIMITS[subtype])
            case {"is_error": True}:  # Its subtype can still be "success".
                self._error = self._explain(result)
            case {"structured_output": dict(output)}:
                self._text = json.dumps(output, ensure_ascii=False)
            case {"result": str(text)} if text:
                self._text = text

    def _explain(self, result: Event) -> tuple[str, Failure]:
        message = "\n".join(map(str, _items(result, "errors")))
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


def _items(event: Event, key: str) -> list[object]:
    return items if isinstance(items := event.get(key), list) else []
