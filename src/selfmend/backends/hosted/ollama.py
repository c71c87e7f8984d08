"""Asks an Ollama server what a model can do, and how much context it is really given."""

import os
import re
from dataclasses import dataclass

from openai import APIConnectionError, APIStatusError, AsyncOpenAI
from pydantic import BaseModel

from selfmend.backends.local.engine import SMALL_BYTES
from selfmend.core.errors import UsageError

# The least that Ollama gives a model by default. It cuts a longer prompt in silence.
LEAST_CONTEXT = 4096
ANSWER_SECONDS = 10
LOAD_SECONDS = 300


@dataclass(frozen=True)
class Abilities:
    context_tokens: int
    tools: bool = True
    thinks: bool = False
    small: bool = False


class _Shown(BaseModel):
    capabilities: list[str] | None = None
    model_info: dict[str, object] | None = None
    parameters: str = ""
    remote_host: str = ""


class _Listed(BaseModel):
    name: str
    size: int = 0
    context_length: int = 0


class _Listing(BaseModel):
    models: list[_Listed] | None = None


def assumed() -> Abilities:
    """For a server that does not say."""
    setting = os.environ.get("OLLAMA_CONTEXT_LENGTH", "").strip() or "0"
    if not setting.isdecimal():
        raise UsageError(f"OLLAMA_CONTEXT_LENGTH must be a number of tokens, not {setting!r}.")
    return Abilities(int(setting) or LEAST_CONTEXT)


async def abilities(client: AsyncOpenAI, model: str) -> Abilities | None:
    """`None` while the server is down or busy, which the next call reports as an outage."""
    root = str(client.base_url).rstrip("/").removesuffix("/v1")
    client = client.with_options(base_url=f"{root}/api", max_retries=0, timeout=ANSWER_SECONDS)
    try:
        return await _ask(client, model)
    except APIConnectionError:
        return None
    except APIStatusError as error:
        if error.status_code == 404 and re.search(r"model .* not found", error.response.text):
            raise UsageError(f"Ollama has no model {model}. Run `ollama pull {model}`.") from None
        return None if error.status_code >= 500 else assumed()
    except ValueError:  # A proxy may pass on only the OpenAI routes.
        return assumed()


async def _ask(client: AsyncOpenAI, model: str) -> Abilities:
    body = {"model": model}
    shown = _Shown.model_validate(await client.post("show", cast_to=object, body=body))
    can = shown.capabilities or ["completion", "tools"]  # An old server lists none.
    if "completion" not in can:
        raise UsageError(f"Ollama's {model} cannot write text. Name a chat model.")
    info = (shown.model_info or {}).items()
    trained = next(
        (n for key, n in info if key.endswith(".context_length") and isinstance(n, int)), 0
    )
    if shown.remote_host:  # A cloud model gets all that it can take.
        return Abilities(trained or assumed().context_tokens, "tools" in can, "thinking" in can)
    # The context depends on the server's settings and memory, so only a loaded model shows it.
    await client.post("generate", cast_to=object, body=body, options={"timeout": LOAD_SECONDS})
    context = (await _listed(client, "ps", model)).context_length
    if not context:
        own = re.search(r"(?m)^num_ctx +(\d+)", shown.parameters)
        context = int(own[1]) if own else assumed().context_tokens
    small = 0 < (await _listed(client, "tags", model)).size < SMALL_BYTES
    return Abilities(min(context, trained or context), "tools" in can, "thinking" in can, small)


async def _listed(client: AsyncOpenAI, route: str, model: str) -> _Listed:
    listing = _Listing.model_validate(await client.get(route, cast_to=object))
    short = model.lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    found = (one for one in listing.models or () if one.name.lower() in (short, f"{short}:latest"))
    return next(found, _Listed(name=model))
