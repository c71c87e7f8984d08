"""A model API's part in one request: its calls, the tools that they ask for, and their cost."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import cast

from pydantic import ValidationError, validate_call
from pydantic_ai import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RequestUsage,
    TextPart,
    Tool,
    ToolCallPart,
    ToolDefinition,
    ToolReturnPart,
)
from pydantic_ai.direct import model_request
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.ollama import OllamaModel
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.settings import ModelSettings

from selfmend.backends.hosted import failures, ollama
from selfmend.backends.hosted.providers import open_model
from selfmend.backends.hosted.tools import WRITERS, ToolError, permitted_tools
from selfmend.backends.local.backend import OUTPUT_TOKENS, SMALL_CONTEXT
from selfmend.core.backend import AgentError, OnProgress, Progress, Reply, Request, Traits
from selfmend.core.failures import Failure
from selfmend.core.secrets import Redactor
from selfmend.core.templates import render
from selfmend.core.text import clip, encodable, first_line
from selfmend.core.usage import Usage
from selfmend.workspace.concurrency import in_daemon_thread

# The caller owns the deadline; the SDKs' own ten minutes would cut a slow server short.
TIMEOUT_SECONDS = 24 * 3600
DEFAULT_TURNS = 30
UNKNOWN_CONTEXT = 32_000
# With less room than this, a few tool results would push the task out.
EXPLORING_CONTEXT = 16_000


class Endpoint:
    """A model and its client. It remembers which optional parameters its server refuses."""

    def __init__(self, provider: str, model_name: str) -> None:
        self.name = f"{provider}:{model_name}"
        self.model = open_model(provider, model_name)
        self.free = provider == "ollama"
        self._priced = self.price(RequestUsage(input_tokens=1)) is not None
        self._refused: set[str] = set()
        self._described = not self.free
        listed = ollama.Abilities(self.model.context_window or UNKNOWN_CONTEXT)
        self._can = ollama.assumed() if self.free else listed

    @property
    def traits(self) -> Traits:
        can = self._can
        context = min(can.context_tokens, SMALL_CONTEXT) if can.small else can.context_tokens
        explores = can.tools and context >= EXPLORING_CONTEXT and "tools" not in self._refused
        return Traits(context, explores, small=can.small, priced=self._priced)

    async def describe(self) -> None:
        """Learn the model's abilities from a server that can tell them."""
        if self._described or not isinstance(self.model, OllamaModel):
            return
        if told := await ollama.abilities(self.model.client, self.model.model_name):
            self._can, self._described = told, True

    async def converse(self, request: Request, on_progress: OnProgress) -> Reply:
        """Answers one request: calls the model, and runs its tool calls, until it stops."""
        redactor = Redactor(os.environ)
        tools = permitted_tools(request, redactor) if self.traits.explores else {}
        definitions = [Tool(tool, name=name, strict=False).tool_def for name, tool in tools.items()]
        messages = cast(list[ModelMessage], list(request.transcript))
        usage = Usage(calls=1, cost_usd=0.0 if self.free else None)
        while True:
            try:
                response = await self._call(request, messages, definitions, on_progress)
                usage += self._usage(response)
                on_progress(Progress("usage", usage=usage))
                self._require_answer(response)
            except AgentError as error:
                error.usage, error.transcript = usage, tuple(messages)
                if messages and error.failure.kind == "context_overflow":
                    raise self._unfinished("context", usage) from error
                raise
            text = _continued(request.prefill, response.text or "")
            if text:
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
            if len(messages) // 2 >= (request.permissions.max_turns or DEFAULT_TURNS):
                raise self._unfinished("turn", usage)
            if limit := request.limit_spent_by(usage):
                raise self._unfinished(limit, usage)

    def _require_answer(self, response: ModelResponse) -> None:
        if response.finish_reason == "content_filter":
            raise AgentError(f"{self.name} refused the request.", Failure("content_filter"))
        was_cut = response.state == "incomplete" and response.finish_reason is None
        if was_cut or response.finish_reason == "error":
            raise AgentError(f"{self.name} broke off before its answer ended.", failures.OUTAGE)

    def _unfinished(self, limit: str, usage: Usage) -> AgentError:
        """What it said between its tool calls is no answer, though its edits stay in the copy."""
        message = f"{self.name} reached its {limit} limit before it had finished."
        return AgentError(message, Failure("resource_exhausted"), usage)

    async def _call(
        self,
        request: Request,
        later: Sequence[ModelMessage],
        tools: Sequence[ToolDefinition],
        on_progress: OnProgress,
    ) -> ModelResponse:
        """The model's answer to `request` and the `later` messages, or an `AgentError`."""
        options = {"temperature": request.temperature, "seed": request.seed, "tools": tools or None}
        sent = {name for name, value in options.items() if value is not None} - self._refused
        refused: dict[str, AgentError] = {}
        while True:
            try:
                response = await self._send(request, later, tools, sent - refused.keys())
            except Exception as error:
                failure = failures.agent_error(error, self.name, self.model)
                # Once tools have been used, an error that mentions them is about something else.
                doubted = sent - refused.keys() - ({"tools"} if later else set())
                if not (option := failures.refused_option(error, self.model, doubted)):
                    raise failure from error
                refused[option] = failure
            else:
                self._refused |= refused.keys()
                if "tools" in refused:
                    on_progress(Progress("notice", _without_tools(str(refused["tools"]))))
                return response

    def _usage(self, response: ModelResponse) -> Usage:
        """What one response adds to its request, which counts as a single call."""
        counts = response.usage
        if not (counts.input_tokens or counts.output_tokens):
            return Usage()
        return Usage(0, counts.input_tokens, counts.output_tokens, self.price(counts))

    def price(self, counts: RequestUsage) -> float | None:
        if self.free:
            return 0.0
        if counts.cost is not None:
            return float(counts.cost)
        # Priced by the name that was asked for, since a proxy may answer under another.
        response = ModelResponse(
            [],
            usage=counts,
            model_name=self.model.model_name,
            provider_name=self.model.system,
            provider_url=self.model.base_url,
        )
        try:
            return float(response.cost().total_price)
        except (LookupError, ValueError):
            return None

    async def _send(
        self,
        request: Request,
        later: Sequence[ModelMessage],
        tools: Sequence[ToolDefinition],
        options: set[str],
    ) -> ModelResponse:
        prompt = encodable(request.prompt)
        if tools and "tools" not in options:
            prompt, tools = render(__package__, "no_tools.jinja", prompt=prompt), ()
        settings = {
            "max_retries": 0,
            "timeout": TIMEOUT_SECONDS,
            "max_tokens": request.max_output_tokens,
            "cache": bool(tools) or None,  # Each turn sends all the earlier ones again.
            **{name: getattr(request, name) for name in options - {"tools"}},
        }
        if isinstance(self.model, OpenAIResponsesModel):
            settings["openai_store"] = False  # Or the service would keep the user's code.
        if self._can.small:
            settings |= self._as_embedded(request)
        if request.prefill:  # The server goes on from a last message that is the model's own.
            later = [ModelResponse([TextPart(encodable(request.prefill))])]
        return await model_request(
            self.model,
            [ModelRequest.user_text_prompt(prompt, instructions=request.system or None), *later],
            model_settings=cast(
                ModelSettings, {key: value for key, value in settings.items() if value is not None}
            ),
            model_request_parameters=ModelRequestParameters(function_tools=list(tools)),
            instrument=False,
        )

    def _as_embedded(self, request: Request) -> dict[str, object]:
        """The settings with which the `local` agent asks a small model."""
        body: dict[str, object] = {}
        if self._can.thinks:  # Its thinking would use up a short reply's tokens.
            body["reasoning_effort"] = "none"
        if request.schema and not request.prefill:
            schema = {"name": "reply", "schema": dict(request.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {
            "max_tokens": request.max_output_tokens or OUTPUT_TOKENS,
            "stop_sequences": list(request.stop) or None,
            "extra_body": body or None,
        }


def _continued(prefill: str, text: str) -> str:
    """The whole reply. Some chat templates close the prefill, and the model then starts over."""
    starts_over = prefill.startswith("```") and re.match(r"\s*```\w", text)
    return text if starts_over else prefill + text


def _without_tools(refusal: str) -> str:
    advice = " To keep them, use openai-responses:MODEL." if "/responses" in refusal else ""
    return f"{first_line(refusal, 300)} It is asked without tools from now on.{advice}"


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
