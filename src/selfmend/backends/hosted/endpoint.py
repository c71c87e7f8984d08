"""One call to a model API, with what it cost or why it failed."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from pydantic_ai import ModelMessage, ModelRequest, ModelResponse, RequestUsage, ToolDefinition
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelConnectionError, ModelHTTPError
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings

from selfmend.core.backend import AgentError, Request
from selfmend.core.failures import classify
from selfmend.core.secrets import Redactor
from selfmend.core.templates import render
from selfmend.core.text import clip, encodable
from selfmend.core.usage import Usage

# The caller owns the deadline; the SDKs' own ten minutes would cut a slow server short.
TIMEOUT_SECONDS = 24 * 3600
# What a request can do without, and how a server's refusal names it.
OPTIONAL = {"temperature": r"temperature", "seed": r"\bseed\b", "tools": r"tool|function.?call"}
REFUSALS = {400, 404, 422, 500, 501}


@dataclass
class Endpoint:
    name: str
    model: Model
    free: bool
    takes_tools: bool
    _refused: set[str] = field(default_factory=set)

    async def call(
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

    def usage(self, response: ModelResponse) -> Usage:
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
