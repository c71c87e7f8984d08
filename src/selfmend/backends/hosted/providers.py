"""Builds a provider's client from the environment, or says what is lacking. Nothing is spent."""

import os
import re
import warnings
from importlib import import_module
from urllib.parse import urlsplit

from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers.litellm import LiteLLMProvider
from pydantic_ai.providers.ollama import OllamaProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from selfmend.core.errors import UsageError
from selfmend.core.secrets import Redactor
from selfmend.core.text import first_line

HUGGING_FACE_URL = "https://router.huggingface.co/v1"
OLLAMA_PORT = 11434
QUIET_MODULES = r"(pydantic_ai|anthropic|selfmend\.backends\.hosted)\b"
# The variables that are meant where an SDK's error names only its own arguments.
VARIABLES = {"region_name": "AWS_DEFAULT_REGION", "api_version": "OPENAI_API_VERSION"}
# pydantic-ai would cut its tags out of code too. The run removes reasoning by itself.
NO_THINKING_TAGS = ("<earlier_reasoning>", "</earlier_reasoning>")


class LackingError(Exception):
    """Says what the provider needs, in words that follow "needs"."""


def open_model(provider: str, model_name: str) -> Model:
    # Process-wide, because `catch_warnings` is unsafe across an await.
    warnings.filterwarnings("ignore", module=QUIET_MODULES)
    name = f"{provider}:{model_name}"
    try:
        model = _model(provider, model_name)
    except UsageError:
        raise
    except Exception as error:  # Each provider's SDK has errors of its own.
        reason = first_line(Redactor(os.environ).redact(str(error)), 400)
        lacking = reason if isinstance(error, LackingError) else _lacking(error)
        message = f"{name} needs {lacking}" if lacking else f"Cannot use {name}: {reason}"
        raise UsageError(message) from error
    changes = {
        "thinking_tags": NO_THINKING_TAGS,
        # Only another server is asked through Chat Completions, and it can speak for itself.
        "openai_chat_function_tools_require_reasoning_off": False,
    }
    vars(model)["profile"] = {**model.profile, **changes}
    return model


def _lacking(error: Exception) -> str | None:
    if isinstance(error, ImportError):
        extra = re.search(r"pydantic-ai-slim\[[\w,-]+\]", str(error))
        return f"another package: pip install '{extra[0]}'" if extra else None
    if re.match(r"Set the |(?:You m|M)ust provide ", str(error)):
        names = (VARIABLES.get(name, name) for name in re.findall(r"`(\w+)`", str(error)))
        return next((f"the environment variable {name}." for name in names if name.isupper()), None)
    return None


def _model(provider: str, name: str) -> Model:
    url = _url(f"{provider.removesuffix('-responses').upper()}_BASE_URL")
    match provider:
        case "openai" | "openai-responses":
            if not (url or _variable("OPENAI_API_KEY")):
                raise LackingError("OPENAI_API_KEY, or OPENAI_BASE_URL for another server.")
            # OpenAI's newest models take tools only through Responses, which few others serve.
            is_openai = not url or f".{urlsplit(url).hostname}".endswith(".api.openai.com")
            api = "openai-chat" if provider == "openai" and not is_openai else "openai-responses"
            client = OpenAIProvider(api_key=_variable("OPENAI_API_KEY") or "none")
            return infer_model(f"{api}:{name}", lambda _: client)
        case "ollama":
            server = OllamaProvider(base_url=_ollama_url(url))
            return infer_model(f"ollama:{name}", lambda _: server)
        case "litellm":  # Without an address, pydantic-ai would send the prompt to OpenAI.
            if not (url := _url("LITELLM_PROXY_API_BASE") or _url("OPENAI_BASE_URL")):
                raise LackingError("LITELLM_PROXY_API_BASE, the address of your LiteLLM proxy.")
            proxy = LiteLLMProvider(api_base=url, api_key=_variable("LITELLM_PROXY_API_KEY"))
            return infer_model(f"litellm:{name}", lambda _: proxy)
        case "huggingface":  # pydantic-ai's own client needs an older hub library than `local`.
            if not (key := _variable("HF_TOKEN")):
                raise LackingError("the environment variable HF_TOKEN.")
            router = OpenAICompatibleProvider(provider, base_url=HUGGING_FACE_URL, api_key=key)
            return infer_model(f"openai-chat:{name}", lambda _: router)
    model = infer_model(f"{provider}:{name}")
    _require_cloud_login(provider)
    return model


def _require_cloud_login(provider: str) -> None:
    """These SDKs would look for their credentials only at the first call."""
    if provider == "bedrock" and not _variable("AWS_BEARER_TOKEN_BEDROCK"):
        if import_module("boto3").Session().get_credentials() is None:
            raise LackingError("AWS credentials, such as AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK.")
    elif provider == "google-cloud":
        has_key = _variable("GOOGLE_API_KEY") or _variable("GEMINI_API_KEY")
        if _variable("GOOGLE_APPLICATION_CREDENTIALS") or not has_key:
            import_module("google.auth").default()


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _url(variable: str) -> str | None:
    url = os.environ.get(variable)
    if url is not None and not re.match(r"https?://[^\s/]", url, re.IGNORECASE):
        raise UsageError(f"{variable} must start with http:// or https://. Correct or unset it.")
    return url


def _ollama_url(given: str | None) -> str:
    """Ollama's own variable may lack a scheme, a host or a port."""
    url = (given or _variable("OLLAMA_HOST")).rstrip("/")
    if "://" not in url:
        parts = urlsplit(f"//{url}")
        host = "localhost" if parts.hostname in (None, "0.0.0.0", "::") else parts.hostname
        host = f"[{host}]" if ":" in str(host) else host
        url = f"http://{host}:{parts.port or OLLAMA_PORT}{parts.path}"
    return url if urlsplit(url).path else f"{url}/v1"
