"""What an API's error means: an option that it refuses, an outage, or a fault of the request."""

import json
import os
import re

from pydantic_ai.exceptions import (
    ModelAPIError,
    ModelConnectionError,
    ModelEmptyResponseError,
    ModelHTTPError,
    ModelInvalidResponseError,
    ModelRequestRejectedError,
)
from pydantic_ai.models import Model

from selfmend.core.backend import AgentError
from selfmend.core.failures import Failure, classify
from selfmend.core.secrets import Redactor
from selfmend.core.text import clip

OUTAGE = Failure("overloaded", retryable=True)
# What a request can do without, and how a server's refusal names it. Tools are also named in
# errors about one bad call, so those take a plain statement that there is no support.
_LACKS = r"not (?:\w+ )?(?:support|enabled|allowed|permitted)|unsupported|requires --|no endpoints"
OPTIONAL = {
    "temperature": r"temperature",
    "seed": r"\bseed\b",
    "tools": rf"(?s)\A(?!.*(?:pars(?:e|ing) |failed_generation))(?=.*(?:tool|function.?call))"
    rf".*(?:{_LACKS}|unknown (?:param|field)|unrecognized request)",
}
REFUSALS = {400, 404, 422, 500, 501}
NOT_MENDED_BY_WAITING = {"context_overflow", "content_filter", "model_not_found", "bad_request"}


def refused_option(error: Exception, model: Model, options: set[str]) -> str | None:
    if not isinstance(error, ModelHTTPError) or error.status_code not in REFUSALS:
        return None
    if classify(error).kind == "context_overflow":
        return None
    said = str(error.body).replace(model.model_name, "").lower()
    # A server's own fault may quote what the model wrote, in which any word can occur.
    if error.status_code == 500 and not re.search(_LACKS, said):
        return None
    return next((name for name in sorted(options) if re.search(OPTIONAL[name], said)), None)


def agent_error(error: Exception, name: str, model: Model) -> AgentError:
    detail, failure = f"failed: {error}", classify(error)
    if isinstance(error, ModelHTTPError):
        detail = f"answered HTTP {error.status_code}: {complaint(error.body)}"
    elif isinstance(error, ModelConnectionError):
        detail = f"cannot be reached at {model.base_url}: {error}"
    elif isinstance(error, ModelEmptyResponseError | ModelInvalidResponseError):
        # Gateways send their status line early, and then an error in place of the answer.
        inner = error.body.get("error") if isinstance(error.body, dict) else None
        failure = classify(json.dumps(inner, default=str)) if inner else OUTAGE
        detail = f"answered with an error: {complaint(inner)}" if inner else ""
        detail = detail or f"got no usable answer from {model.base_url}"
    is_the_servers = isinstance(error, ModelAPIError | json.JSONDecodeError)
    is_the_servers &= not isinstance(error, ModelRequestRejectedError)
    is_the_servers &= getattr(error, "status_code", None) != 400
    if is_the_servers and not failure.outage and failure.kind not in NOT_MENDED_BY_WAITING:
        failure = OUTAGE
    return AgentError(clip(Redactor(os.environ).redact(f"{name} {detail}"), 1000), failure)


def complaint(body: object) -> object:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return body or "no reason given"
