"""Each provider's client is built here, and none is called."""

import re

import pytest

from selfmend.backends.hosted.backend import PROVIDERS
from selfmend.backends.hosted.providers import open_model
from selfmend.backends.specs import open_backend
from selfmend.core.errors import UsageError


@pytest.mark.parametrize("provider", PROVIDERS)
def test_following_the_advice_gives_a_client_for_that_provider(monkeypatch, provider):
    if provider in ("bedrock", "google-cloud"):  # Their SDKs must not look around for a login.
        monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "made-up")
        monkeypatch.setenv("GOOGLE_API_KEY", "made-up")
    for _ in range(4):
        try:
            model = open_model(provider, "maker/model")
            break
        except UsageError as error:
            advice = str(error)
        if re.search(r"pip install 'pydantic-ai-slim\[\w+\]'$", advice):
            return
        variable = re.search(r"needs (?:the environment variable )?([A-Z]+_[A-Z_]+)", advice)[1]
        is_address = variable.endswith(("URL", "BASE", "ENDPOINT"))
        monkeypatch.setenv(variable, "http://127.0.0.1:9" if is_address else "made-up")
    assert ("api.openai.com" in (model.base_url or "")) == provider.startswith("openai")


@pytest.mark.parametrize(
    ("url", "api"),
    [
        (None, "OpenAIResponsesModel"),
        ("https://api.openai.com/v1", "OpenAIResponsesModel"),
        ("https://eu.api.openai.com/v1", "OpenAIResponsesModel"),
        ("http://localhost:8000/v1", "OpenAIChatModel"),
    ],
)
def test_openai_itself_is_asked_through_responses(monkeypatch, url, api):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    if url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
    assert type(open_model("openai", "gpt-6.2-sol")).__name__ == api


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://localhost:11434/v1/"),
        ("0.0.0.0:8080", "http://localhost:8080/v1/"),
        ("[::1]", "http://[::1]:11434/v1/"),
        ("https://models.example", "https://models.example/v1/"),
    ],
)
def test_ollama_is_found_by_its_own_variable(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert open_model("ollama", "qwen3").base_url == url


@pytest.mark.parametrize(
    ("spec", "env", "named"),
    [
        ("openai:gpt-4o", {"OPENAI_API_KEY": " "}, "OPENAI_API_KEY"),
        ("openai:gpt-4o", {"OPENAI_BASE_URL": "localhost:8000"}, "must start with http"),
        ("litellm:gpt-4o", {"OPENAI_API_KEY": "made-up"}, "LITELLM_PROXY_API_BASE"),
        ("huggingface:maker/model", {}, "HF_TOKEN"),
        ("ollama:qwen3", {"OLLAMA_CONTEXT_LENGTH": "64k"}, "OLLAMA_CONTEXT_LENGTH"),
    ],
)
async def test_what_is_missing_is_named_before_any_call(monkeypatch, spec, env, named):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=named):
        await open_backend(spec).require_setup()
