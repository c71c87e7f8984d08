"""Sets up a provider's client from the environment, without calling it."""

import os
import re
import warnings
from urllib.parse import urlsplit

from pydantic_ai import RequestUsage
from pydantic_ai.models import Model, infer_model

from selfmend.backends.hosted.endpoint import Endpoint
from selfmend.core.backend import Traits
from selfmend.core.errors import UsageError
from selfmend.core.text import first_line

OLLAMA_URL = "http://localhost:11434/v1"
# Ollama silently cuts a prompt to its own setting, whatever the model could take.
OLLAMA_CONTEXT = 4096
UNKNOWN_CONTEXT = 32_000
# With less room than this, a few tool results would push the task out.
EXPLORING_CONTEXT = 16_000
QUIET_MODULES = r"(pydantic_ai|anthropic|selfmend\.backends\.hosted)\b"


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
