"""One request: model calls, and the tool calls between them."""

import json
import os
from collections.abc import Callable, Mapping

from pydantic import ValidationError, validate_call
from pydantic_ai import ModelMessage, ModelRequest, Tool, ToolCallPart, ToolReturnPart

from selfmend.backends.hosted.endpoint import Endpoint
from selfmend.backends.hosted.files import ToolError
from selfmend.backends.hosted.tools import WRITERS, permitted_tools
from selfmend.core.backend import AgentError, OnProgress, Progress, Reply, Request
from selfmend.core.failures import Failure
from selfmend.core.secrets import Redactor
from selfmend.core.text import clip, first_line
from selfmend.core.usage import Usage
from selfmend.workspace.concurrency import in_daemon_thread

DEFAULT_TURNS = 30


async def converse(endpoint: Endpoint, request: Request, on_progress: OnProgress) -> Reply:
    redactor = Redactor(os.environ)
    tools = permitted_tools(request, redactor) if endpoint.takes_tools else {}
    definitions = [Tool(tool, name=name, strict=False).tool_def for name, tool in tools.items()]
    messages: list[ModelMessage] = []
    usage, text, turns = Usage(calls=1, cost_usd=0.0 if endpoint.free else None), "", 0
    while True:
        turns += 1
        try:
            response = await endpoint.call(request, messages, definitions)
        except AgentError as error:
            error.usage = usage
            if not messages or error.failure.kind != "context_overflow":
                raise
            on_progress(Progress("notice", f"{endpoint.name} stopped: its context is full."))
            return Reply(text, usage)
        usage += endpoint.usage(response)
        on_progress(Progress("usage", usage=usage))
        if response.finish_reason == "content_filter":
            message = f"{endpoint.name} refused the request."
            raise AgentError(message, Failure("content_filter"), usage)
        if response.text:
            text = response.text
            on_progress(Progress("text", text + "\n"))
        cut_off = response.finish_reason == "length"
        if cut_off or not (tools and response.tool_calls):
            return Reply(text, usage, cut_off)

        results = []
        for call in response.tool_calls:
            on_progress(Progress("tool", first_line(redactor.redact(_describe(call)))))
            result = redactor.redact(await _use(tools, call))
            results.append(ToolReturnPart(call.tool_name, result, call.tool_call_id))
        messages += [response, ModelRequest(results)]
        if limit := _limit_reached(request, turns, usage):
            on_progress(Progress("notice", f"{endpoint.name} stopped at its {limit} limit."))
            return Reply(text, usage)


def _limit_reached(request: Request, turns: int, usage: Usage) -> str | None:
    limits = {
        "turn": (turns, request.permissions.max_turns or DEFAULT_TURNS),
        "cost": (usage.cost_usd, request.max_cost),
        "token": (usage.tokens, request.max_tokens),
    }
    for name, (used, limit) in limits.items():
        if used is not None and limit is not None and used >= limit:
            return name
    return None


async def _use(tools: Mapping[str, Callable[..., str]], call: ToolCallPart) -> str:
    """A tool's result. A mistake is a result too, so that the model can put it right."""
    if call.tool_name not in tools:
        return f"Error: there is no such tool. Use one of: {', '.join(tools)}."
    if (arguments := _arguments(call)) is None:
        return "Error: the arguments must be one JSON object."
    tool = validate_call(tools[call.tool_name])
    try:
        if call.tool_name in WRITERS:  # No thread may still be writing after a cancellation.
            return tool(**arguments)
        return await in_daemon_thread(lambda: tool(**arguments))
    except ValidationError as error:
        faults = (f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
        return clip(f"Error: {'; '.join(faults)}", 1000)
    except OSError as error:
        return f"Error: {error.strerror}."
    except (ToolError, ValueError) as error:
        return clip(f"Error: {error}", 1000)


def _arguments(call: ToolCallPart) -> dict[str, object] | None:
    try:
        arguments = json.loads(call.args_as_json_str())
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _describe(call: ToolCallPart) -> str:
    arguments = _arguments(call) or {}
    return f"{call.tool_name} {arguments.get('text') or arguments.get('path') or ''}"
