"""Reads Claude Code's transcripts. One task is a prompt with all that was done to answer it.

A transcript does not say whether the work was right, so a task fails only by an error of the API.
The format is Claude Code's own and may change, so lines of an unknown type are passed over.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from selfmend.tuning.readers.json_files import BadJsonError, decode
from selfmend.tuning.readers.rows import RawRow

SIGN = re.compile(r'(?m)^(?=\{.*"parentUuid" ?:)(?=.*"isSidechain" ?:)')
SOURCE = "claude-code"

_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_INTERRUPTED = "[Request interrupted by user"
_NOT_A_MODEL = "<synthetic>"
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


@dataclass
class _Turn:
    line: int
    prompt: dict[str, Any]
    replies: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By the message's id. Each block of a message has a line, which repeats its usage."""


def read_transcript(text: str) -> Iterator[RawRow]:
    turns: list[_Turn] = []
    current: dict[str, _Turn] = {}
    for number, line in enumerate(text.split("\n"), 1):
        try:
            entry = decode(line.strip(), 0)[0] if line.strip() else {}
            # Subagents work beside the main conversation, and may share its file.
            thread = str([entry.get(key) for key in ("sessionId", "isSidechain", "agentId")])
            if _is_prompt(entry):
                if thread in current and _interrupts(entry):
                    current[thread].replies.clear()
                current[thread] = _Turn(number, entry)
                turns.append(current[thread])
            elif entry.get("type") == "assistant" and thread in current:
                current[thread].replies[entry["message"].get("id") or entry["uuid"]] = entry
        except BadJsonError as error:
            yield RawRow(number, str(error))
        except _MALFORMED:
            yield RawRow(number, "this is not a line of a transcript")
    for turn in turns:
        try:
            if outcome := _outcome(turn):
                yield RawRow(turn.line, outcome)
        except _MALFORMED:
            yield RawRow(turn.line, "this prompt or its reply lacks an id, a time or a count")


def _is_prompt(entry: dict[str, Any]) -> bool:
    if entry.get("type") != "user" or entry.get("isMeta") or entry.get("isCompactSummary"):
        return False
    return not _blocks(entry, "tool_result")


def _interrupts(prompt: dict[str, Any]) -> bool:
    return any(block["text"].startswith(_INTERRUPTED) for block in _blocks(prompt, "text"))


def _blocks(entry: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    content = entry["message"]["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [block for block in blocks if block.get("type") == kind]


def _outcome(turn: _Turn) -> dict[str, Any] | None:
    """`None` for a turn that was interrupted, or has yet to end."""
    replies = [
        reply
        for reply in turn.replies.values()
        if reply.get("isApiErrorMessage") or reply["message"].get("model") != _NOT_A_MODEL
    ]
    if not replies:
        return None
    last = replies[-1]
    said, stop = _blocks(last, "text"), last["message"].get("stop_reason")
    if stop in ("tool_use", "pause_turn") or not (stop or said):
        return None
    failed = bool(last.get("isApiErrorMessage"))
    models = [last.get("requestedModel"), *(one["message"].get("model") for one in replies[::-1])]
    usages = [reply["message"].get("usage") or {} for reply in replies]
    start, end = (datetime.fromisoformat(entry["timestamp"]) for entry in (turn.prompt, last))
    return {
        "id": turn.prompt["uuid"],
        "timestamp": last["timestamp"],
        "source": SOURCE,
        "task_type": f"{SOURCE}-subagent" if turn.prompt.get("isSidechain") else SOURCE,
        "success": not failed,
        "error": " ".join(block["text"] for block in said) if failed else None,
        "model": next((model for model in models if model not in (None, _NOT_A_MODEL)), None),
        "duration_ms": max(0, round((end - start).total_seconds() * 1_000)),
        "input_tokens": sum(usage.get(name) or 0 for usage in usages for name in _INPUT),
        "output_tokens": sum(usage.get("output_tokens") or 0 for usage in usages),
        "metadata": {"session_id": turn.prompt.get("sessionId")},
    }
