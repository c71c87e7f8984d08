"""A model API: its client, set up from the environment, and a request's calls and their cost."""

import json
import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast
from urllib.parse import urlsplit

from pydantic import ValidationError, validate_call
from pydantic_ai import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RequestUsage,
    Tool,
    ToolCallPart,
    ToolDefinition,
    ToolReturnPart,
)
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelConnectionError, ModelHTTPError
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.settings import ModelSettings

from selfmend.backends.hosted.tools import WRITERS, ToolError, permitted_tools
from selfmend.core.backend import AgentError, OnProgress, Progress, Reply, Request, Traits
from selfmend.core.errors import UsageError
from selfmend.core.failures import Failure, classify
from selfmend.core.secrets import Redactor
from selfmend.core.templates import render
from selfmend.core.text import clip, encodable, first_line
from selfmend.core.usage import Usage
from selfmend.workspace.concurrency import in_daemon_thread

# The caller owns the deadline; the SDKs' own ten minutes would cut a slow server short.
TIMEOUT_SECONDS = 24 * 3600
DEFAULT_TURNS = 30
# What a request can do without, and how a server's refusal names it.
OPTIONAL = {"temperature": r"temperature", "seed": r"\bseed\b", "tools": r"tool|function.?call"}
REFUSALS = {400, 404, 422, 500, 501}

OLLAMA_URL = "http://localhost:11434/v1"
# Ollama silently cuts a prompt to its own setting, whatever the model could take.
OLLAMA_CONTEXT = 4096
UNKNOWN_CONTEXT = 32_000
# With less room than this, a few tool results would push the task out.
EXPLORING_CONTEXT = 16_000
QUIET_MODULES = r"(pydantic_ai|anthropic|selfmend\.backends\.hosted)\b"


@dataclass
class Endpoint:
    """A connected model. It remembers which optional parameters its server refuses."""

    name: str
    model: Model
    free: bool
    takes_tools: bool
    _refused: set[str] = field(default_factory=set)

    async def converse(self, request: Request, on_progress: OnProgress) -> Reply:
        """Answers one request: calls the model, and runs its tool calls, until it stops."""
        redactor = Redactor(os.environ)
        tools = permitted_tools(request, redactor) if self.takes_tools else {}
        definitions = [Tool(tool, name=name, strict=False).tool_def for name, tool in tools.items()]
        messages: list[ModelMessage] = []
        usage, text, turns = Usage(calls=1, cost_usd=0.0 if self.free else None), "", 0
        while True:
            turns += 1
            try:
                response = await self._call(request, messages, definitions)
            except AgentError as error:
                error.usage = usage
                if not messages or error.failure.kind != "context_overflow":
                    raise
                on_progress(Progress("notice", f"{self.name} stopped: its context is full."))
                return Reply(text, usage)
            usage += self._usage(response)
            on_progress(Progress("usage", usage=usage))
            if response.finish_reason == "content_filter":
                message = f"{self.name} refused the request."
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
                on_progress(Progress("notice", f"{self.name} stopped at its {limit} limit."))
                return Reply(text, usage)

    async def _call(
        self, request: Request, later: Sequence[ModelMessage], tools: Sequence[ToolDefinition]
    ) -> ModelResponse:
        """The model's answer to `request` and the `later` messages, or an `AgentError`."""
        options = {"temperature": request.temperature, "seed": request.seed, "tools": tools or None}
        sent = {name for name, value in options.items() if value is not None} - self._refused
        refused: set[str] = set()
        while True:
            try:
                response = await self._send(request, later, tools, sent - refused)
            except Exception as error:
                # Once tools have been used, an error that mentions them is about something else.
                option = self._refused_option(
                    error, sent - refused - ({"tools"} if later else set())
                )
                if option is None:
                    raise self._failure(error) from error
                refused.add(option)
            else:
                self._refused |= refused
                self.takes_tools &= "tools" not in refused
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
        return await model_request(
            self.model,
            [ModelRequest.user_text_prompt(prompt, instructions=request.system or None), *later],
            model_settings=cast(
                ModelSettings, {key: value for key, value in settings.items() if value is not None}
            ),
            model_request_parameters=ModelRequestParameters(function_tools=list(tools)),
            instrument=False,
        )

    def _refused_option(self, error: Exception, options: set[str]) -> str | None:
        if not isinstance(error, ModelHTTPError) or error.status_code not in REFUSALS:
            return None
        if classify(error).kind == "context_overflow":
            return None
        complaint = str(error.body).replace(self.model.model_name, "").lower()
        named = (name for name in sorted(options) if re.search(OPTIONAL[name], complaint))
        return next(named, None)

    def _failure(self, error: Exception) -> AgentError:
        detail = f"failed: {error}"
        if isinstance(error, ModelHTTPError):
            detail = f"answered HTTP {error.status_code}: {_complaint(error.body)}"
        elif isinstance(error, ModelConnectionError):
            detail = f"cannot be reached at {self.model.base_url}: {error}"
        message = clip(Redactor(os.environ).redact(f"{self.name} {detail}"), 1000)
        return AgentError(message, classify(error))


def _complaint(body: object) -> object:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return body or "no reason given"


def connect(provider: str, model_name: str) -> tuple[Endpoint, Traits]:
    # Process-wide, because `catch_warnings` is unsafe across an await.
    warnings.filterwarnings("ignore", module=QUIET_MODULES)
    name = f"{provider}:{model_name}"
    _check_url(f"{provider.upper()}_BASE_URL")
    try:
        model = _model(provider, model_name)
    except ImportError as error:
        extra = re.search(r"pydantic-ai-slim\[[\w,-]+\]", str(error))
        way_out = f"pip install '{extra[0]}'" if extra else error
        raise UsageError(f"{name} needs another package: {way_out}") from error
    except Exception as error:  # Each provider's SDK has errors of its own.
        reason = first_line(str(error), 400)
        if variable := re.match(r"Set the `(\w+)` environment variable", reason):
            raise UsageError(f"{name} needs the environment variable {variable[1]}.") from error
        raise UsageError(f"Cannot use {name}: {reason}") from error

    free = provider == "ollama"
    context = _ollama_context() if free else model.context_window or UNKNOWN_CONTEXT
    endpoint = Endpoint(name, model, free=free, takes_tools=context >= EXPLORING_CONTEXT)
    priced = endpoint.price(RequestUsage(input_tokens=1)) is not None
    return endpoint, Traits(context, endpoint.takes_tools, priced=priced)


def _model(provider: str, name: str) -> Model:
    if provider == "ollama":
        from pydantic_ai.providers.ollama import OllamaProvider

        server = OllamaProvider(base_url=_ollama_url())
        return infer_model(f"ollama:{name}", lambda _: server)
    if provider == "openai":
        if not (os.environ.get("OPENAI_API_KEY") or os.environ.get("OPENAI_BASE_URL")):
            raise ValueError("set OPENAI_API_KEY, or OPENAI_BASE_URL for another server.")
        from pydantic_ai.providers.openai import OpenAIProvider

        client = OpenAIProvider(api_key=os.environ.get("OPENAI_API_KEY") or "none")
        return infer_model(f"openai-chat:{name}", lambda _: client)
    return infer_model(f"{provider}:{name}")


def _check_url(variable: str) -> None:
    url = os.environ.get(variable)
    if url is not None and not re.match(r"https?://[^\s/]", url, re.IGNORECASE):
        raise UsageError(f"{variable} must start with http:// or https://. Correct or unset it.")


def _ollama_url() -> str:
    url = os.environ.get("OLLAMA_BASE_URL", OLLAMA_URL).rstrip("/")
    return url if urlsplit(url).path else f"{url}/v1"


def _ollama_context() -> int:
    setting = os.environ.get("OLLAMA_CONTEXT_LENGTH", "").strip() or "0"
    if not setting.isdecimal():
        raise UsageError(f"OLLAMA_CONTEXT_LENGTH must be a number of tokens, not {setting!r}.")
    return int(setting) or OLLAMA_CONTEXT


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
