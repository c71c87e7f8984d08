"""The `PROVIDER:MODEL` agents. pydantic-ai takes seconds to import, so `prepare` does that."""

from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from selfmend.core.backend import Backend, OnProgress, Reply, Request, Traits
from selfmend.workspace.concurrency import in_daemon_thread

if TYPE_CHECKING:
    from selfmend.backends.hosted.endpoint import Endpoint

PROVIDERS = (
    *("anthropic", "openai", "ollama", "alibaba", "azure", "azure-responses", "bedrock"),
    *("cerebras", "cloudflare", "cohere", "crusoe", "deepseek", "fireworks", "github-copilot"),
    *("google", "google-cloud", "groq", "heroku", "huggingface", "litellm", "meta", "mistral"),
    *("moonshotai", "nebius", "openai-responses", "openrouter", "ovhcloud", "sambanova"),
    *("snowflake", "together", "vercel", "vllm", "xai", "zai"),
)


class HostedModel(Backend):
    """A model behind an HTTP API, which gets file tools if it can use them."""

    def __init__(self, provider: str, model: str) -> None:
        self.name = f"{provider}:{model}"
        self.traits = Traits(context_tokens=32_000, explores=True)
        self._provider, self._model = provider, model
        self._endpoint: Endpoint | None = None

    async def prepare(self, on_progress: OnProgress) -> None:
        await self._connected()

    async def ask(self, request: Request, on_progress: OnProgress) -> Reply:
        endpoint = await self._connected()
        try:
            return await endpoint.converse(request, on_progress)
        finally:
            self.traits = replace(self.traits, explores=endpoint.takes_tools)

    async def close(self) -> None:
        endpoint, self._endpoint = self._endpoint, None
        if endpoint:
            await endpoint.model.__aexit__(None, None, None)

    async def _connected(self) -> "Endpoint":
        if self._endpoint is None:
            module = await in_daemon_thread(lambda: import_module(f"{__package__}.endpoint"))
            if self._endpoint is None:  # Another task may have got here first.
                self._endpoint, self.traits = module.connect(self._provider, self._model)
                await self._endpoint.model.__aenter__()
        return self._endpoint
