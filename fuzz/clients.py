"""A coding client's events end in a reply or an AgentError, with usage that a budget can count."""

import asyncio
import json

from selfmend.backends.clients.claude import ClaudeStream
from selfmend.backends.clients.codex import CodexStream
from selfmend.core.backend import AgentError, Permissions, Request
from selfmend.core.check import Completed

REQUEST = Request("Fix it.", max_tokens=1000, permissions=Permissions(max_turns=3))
_MESSAGE = {"id": "m", "model": "claude-opus-5-1", "usage": {"input_tokens": 9}}
_TOOL = {"type": "tool_use", "name": "Bash", "input": {"command": "ls"}}
_RUN = {"id": "1", "type": "command_execution", "command": "sh -c 'ls'"}
_SESSIONS = [
    [
        {"type": "stream_event", "event": {"type": "message_start", "message": _MESSAGE}},
        {"type": "stream_event", "event": {"type": "message_delta", "usage": {"output_tokens": 5}}},
        {"type": "assistant", "message": {"content": [{"type": "text", "text": "Hi"}, _TOOL]}},
        {"type": "system", "subtype": "status", "status": "requesting"},
        {"type": "result", "total_cost_usd": 0.5, "modelUsage": {"m": {"inputTokens": 9}}},
    ],
    [
        {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 2e9}},
        {"type": "result", "is_error": True, "api_error_status": 429, "result": "resets 5pm"},
    ],
    [
        {"type": "item.completed", "item": _RUN},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}},
        {"type": "turn.completed", "usage": {"input_tokens": 9, "output_tokens": 2}},
    ],
    [{"type": "turn.failed", "error": {"message": "usage limit, try again at 5:05 AM"}}],
]
SEEDS = ["\n".join(map(json.dumps, events)).encode() for events in _SESSIONS]


def check(data, folder):
    async def play_both():
        return [_play(kind, data) for kind in (ClaudeStream, CodexStream)]

    return any(asyncio.run(play_both()))


def _play(kind, data):
    stream = kind(REQUEST, lambda progress: None)
    for line in data.decode(errors="replace").split("\n"):
        stream.feed(line)
    try:
        usage, understood = stream.reply(Completed(1, "", "", 0)).usage, True
    except AgentError as error:
        usage, understood = error.usage, error.failure.kind != "other"
        if resets_at := error.failure.resets_at:
            assert 1970 <= resets_at.year < 9999
    for amount in (usage.input_tokens, usage.output_tokens, usage.cost_usd):
        assert amount is None or 0 <= amount < 2**63
    return understood
