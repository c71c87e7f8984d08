"""The `PROVIDER:MODEL` agents. pydantic-ai takes seconds to import, so a thread does that."""

import asyncio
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
        self._connecting = asyncio.Lock()

    async def require_setup(self) -> None:
        await self._connected()

    async def prepare(self, on_progress: OnProgress) -> None:
        await self._connected()

    async def ask(self, request: Request, on_progress: OnProgress) -> Reply:
        endpoint = await self._connected()
        try:
            return await endpoint.converse(request, on_progress)
        finally:
            self.traits = endpoint.traits

    async def close(self) -> None:
        endpoint, self._endpoint = self._endpoint, None
        if endpoint:
            await endpoint.model.__aexit__(None, None, None)

    async def _connected(self) -> "Endpoint":
        async with self._connecting:
            if self._endpoint is None:
                endpoint = await in_daemon_thread(self._open)
                await endpoint.model.__aenter__()
                self._endpoint = endpoint
            await self._endpoint.describe()
            self.traits = self._endpoint.traits
            return self._endpoint

    def _open(self) -> "Endpoint":
        from selfmend.backends.hosted.endpoint import Endpoint

        return Endpoint(self._provider, self._model)
