import pytest

from selfmend.core.backend import AgentError, Request, Traits
from selfmend.core.errors import UsageError
from tests.support.model_server import HttpError, OllamaModel

SPEC = "ollama:qwen3"


def ignore(progress):
    pass


@pytest.mark.parametrize(
    ("model", "traits"),
    [
        (OllamaModel(4096), Traits(4096, priced=True)),
        (OllamaModel(32768), Traits(32768, explores=True, priced=True)),
        (OllamaModel(32768, capabilities=("completion",)), Traits(32768, priced=True)),
        (OllamaModel(32768, size=10**9), Traits(8192, small=True, priced=True)),
        (None, Traits(20_000, explores=True, priced=True)),
    ],
)
async def test_the_server_says_what_a_model_can_do(serve, monkeypatch, tmp_path, model, traits):
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "20000")
    backend, server = await serve(SPEC, "Hello.", ollama=model)
    assert backend.traits == traits
    assert (await backend.ask(Request("Hi", folder=tmp_path), ignore)).usage.cost_usd == 0.0
    assert ("tools" in server.requests[0]) == traits.explores


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (OllamaModel(pulled=False), "ollama pull qwen3"),
        (OllamaModel(capabilities=("embedding",)), "chat model"),
    ],
)
async def test_a_model_that_cannot_answer_is_named_at_once(serve, model, advice):
    with pytest.raises(UsageError, match=advice):
        await serve(SPEC, "Hello.", ollama=model)


async def test_one_bad_tool_call_is_an_outage_and_the_tools_stay(serve, tmp_path):
    fault = HttpError(500, "error parsing tool call: raw='not supported', err=invalid character")
    backend, server = await serve(SPEC, fault, "Done.", ollama=OllamaModel(32768))
    request = Request("Go.", folder=tmp_path)
    with pytest.raises(AgentError) as raised:
        await backend.ask(request, ignore)
    assert raised.value.failure.outage
    await backend.ask(request, ignore)
    assert ["tools" in sent for sent in server.requests] == [True, True]


@pytest.mark.parametrize("written", ["():\n    return 1", "```python\ndef f():\n    return 1"])
async def test_a_small_model_goes_on_from_the_prefill_without_thinking(serve, written):
    model = OllamaModel(size=10**9, capabilities=("completion", "thinking"))
    backend, server = await serve(SPEC, written, ollama=model)
    request = Request("Go.", prefill="```python\ndef f", stop=("\n```",), max_output_tokens=99)
    assert (await backend.ask(request, ignore)).text == "```python\ndef f():\n    return 1"
    (sent,) = server.requests
    assert sent["messages"][-1] == {"role": "assistant", "content": "```python\ndef f"}
    assert (sent["stop"], sent["max_tokens"], sent["reasoning_effort"]) == (["\n```"], 99, "none")


async def test_a_small_model_is_held_to_a_schema(serve):
    backend, server = await serve(SPEC, "[]", ollama=OllamaModel(size=10**9))
    await backend.ask(Request("Go.", schema={"type": "array"}), ignore)
    assert server.requests[0]["response_format"]["json_schema"]["schema"] == {"type": "array"}
