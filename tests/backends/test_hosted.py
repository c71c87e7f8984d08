import asyncio
import json
import os
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

import pytest

from selfmend.core.backend import AgentError, Permissions, Request
from selfmend.core.usage import Usage
from tests.support.model_server import Answer, Body, HttpError, ModelServer

OPENAI, ANTHROPIC = "openai:gpt-4o", "anthropic:claude-sonnet-4-5"
RESPONSES = "openai-responses:gpt-4o"
every_api = pytest.mark.parametrize("spec", [OPENAI, RESPONSES, ANTHROPIC])
LOOK = Answer("Looking.", tools=[("list", {})])


def ignore(progress):
    pass


@every_api
async def test_a_reply_comes_with_its_tokens_and_price(serve, spec):
    backend, server = await serve(spec, "Hello.")
    reply = await backend.ask(Request("Greet me.", system="Be brief."), ignore)
    assert (reply.text, reply.cut_off, reply.usage.tokens) == ("Hello.", False, 110)
    assert reply.usage.cost_usd == pytest.approx(0.00045 if spec == ANTHROPIC else 0.00035)
    assert backend.traits.priced
    (sent,) = server.requests
    assert "Be brief." in json.dumps(sent)
    assert not sent.get("tools")


async def test_an_unknown_price_or_count_is_not_zero(serve):
    backend, _ = await serve("openai:my-own-model", "One.", Answer("Two.", tokens=None))
    assert not backend.traits.priced
    assert (await backend.ask(Request("Hi"), ignore)).usage == Usage(1, 100, 10, None)
    assert (await backend.ask(Request("Hi"), ignore)).usage == Usage(calls=1)


@every_api
async def test_a_model_reads_and_edits_with_tools(serve, spec, tmp_path):
    (tmp_path / "a.py").write_text("answer = 41\n")
    read, edit = ("read", {"path": "a.py"}), ("edit", {"path": "a.py", "old": "41", "new": "42"})
    backend, server = await serve(spec, Answer(tools=[read]), Answer(tools=[edit]), "Fixed.")
    events = []
    reply = await backend.ask(Request("Fix it.", folder=tmp_path), events.append)
    assert (reply.text, (tmp_path / "a.py").read_text()) == ("Fixed.", "answer = 42\n")
    assert "answer = 41" in json.dumps(server.requests[1])
    assert [event.text for event in events if event.kind == "tool"] == ["read a.py", "edit a.py"]
    assert [event.usage.tokens for event in events if event.kind == "usage"] == [110, 220, 330]


@pytest.mark.parametrize(
    "call",
    [
        ("bash", {"command": "ls"}),
        ("read", "{not json"),
        ("read", "[]"),
        ("read", {}),
        ("read", {"path": 7}),
        ("read", {"path": "a", "self": 1}),
        ("read", {"path": "a\0b"}),
        ("write", {"path": "x" * 5000, "content": ""}),
        ("write", {"path": ".", "content": ""}),
    ],
    ids=lambda call: str(call)[:40],
)
async def test_a_wrong_tool_call_is_explained_to_the_model(serve, tmp_path, call):
    backend, server = await serve(OPENAI, Answer(tools=[call]), "Sorry.")
    assert (await backend.ask(Request("Go.", folder=tmp_path), ignore)).text == "Sorry."
    assert server.requests[1]["messages"][-1]["content"].startswith("Error: ")


@pytest.mark.parametrize(
    ("limits", "calls"),
    [
        ({}, 30),
        ({"permissions": Permissions(max_turns=2)}, 2),
        ({"max_cost": 0.001}, 3),
        ({"max_tokens": 400}, 4),
    ],
)
async def test_a_model_that_never_finishes_stops_at_a_limit(serve, tmp_path, limits, calls):
    backend, server = await serve(OPENAI, LOOK)
    with pytest.raises(AgentError, match="limit before it had finished") as raised:
        await backend.ask(Request("Go.", folder=tmp_path, **limits), ignore)
    assert (raised.value.usage.tokens, len(server.requests)) == (110 * calls, calls)
    assert not raised.value.failure.outage


async def test_words_between_tool_calls_are_not_the_answer(serve, tmp_path):
    backend, _ = await serve(OPENAI, LOOK, "")
    assert (await backend.ask(Request("Go.", folder=tmp_path), ignore)).text == ""


async def test_code_that_mentions_a_thinking_tag_arrives_whole(serve):
    code = '```python\nPATTERN = "<think>.*</think>"\nprint("<think>")\n```'
    backend, _ = await serve(OPENAI, code)
    assert (await backend.ask(Request("Go."), ignore)).text == code


async def test_responses_are_not_stored_and_carry_their_reasoning_on(serve, tmp_path):
    backend, server = await serve("openai-responses:gpt-6.2-sol", LOOK, "Done.")
    await backend.ask(Request("Go.", folder=tmp_path, temperature=0.5, seed=1), ignore)
    sent = server.requests[1]
    assert (sent["store"], len(sent["tools"])) == (False, 5)
    assert [item.get("encrypted_content") for item in sent["input"]].count("x") == 1


def failed(message, code):
    return {"error": {"message": message, "code": code}}


@pytest.mark.parametrize(
    ("spec", "step", "kind"),
    [
        (OPENAI, Body({"id": "1", "object": "chat.completion", "choices": []}), "overloaded"),
        (OPENAI, Body({"choices": None}), "overloaded"),
        (OPENAI, Body('{"id": "1", "choices": [{"mess'), "overloaded"),
        (OPENAI, Body(failed("Provider returned error", 502)), "overloaded"),
        (OPENAI, Body(failed("Slow down", 429)), "rate_limit"),
        (OPENAI, Body(failed("The maximum context length is 8192.", 400)), "context_overflow"),
        (RESPONSES, Body(failed("It broke.", "server_error") | {"output": []}), "overloaded"),
        (RESPONSES, Body({"id": "1", "status": "failed", "output": []}), "overloaded"),
        (ANTHROPIC, Answer("The first half", breaks_off=True), "overloaded"),
        (
            ANTHROPIC,
            Answer(tools=[("write", {"path": "a", "content": ""})], breaks_off=True),
            "overloaded",
        ),
    ],
)
async def test_a_200_without_a_whole_answer_is_a_failure(serve, tmp_path, spec, step, kind):
    backend, _ = await serve(spec, step)
    with pytest.raises(AgentError) as raised:
        await backend.ask(Request("Go.", folder=tmp_path), ignore)
    assert (raised.value.failure.kind, list(tmp_path.iterdir())) == (kind, [])


@every_api
async def test_a_cut_off_reply_is_flagged_and_its_tool_call_dropped(serve, spec, tmp_path):
    write = ("write", {"path": "a.py", "content": "def hal"})
    backend, _ = await serve(spec, Answer("Here", tools=[write], cut_off=True))
    assert (await backend.ask(Request("Go.", folder=tmp_path), ignore)).cut_off
    assert not (tmp_path / "a.py").exists()


@every_api
async def test_a_rate_limit_is_not_retried_and_keeps_the_spend(serve, spec, tmp_path):
    limit = HttpError(429, "Slow down.", "rate_limit_error", {"Retry-After": "120"})
    backend, server = await serve(spec, LOOK, limit)
    start = datetime.now(UTC)
    with pytest.raises(AgentError, match="HTTP 429: Slow down") as raised:
        await backend.ask(Request("Go.", folder=tmp_path), ignore)
    failure = raised.value.failure
    assert (failure.kind, failure.retryable, len(server.requests)) == ("rate_limit", True, 2)
    assert failure.resets_at >= start + timedelta(seconds=119)
    assert raised.value.usage.tokens == 110


@every_api
@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (HttpError(401, "Bad key not-a-real-key", "authentication_error"), "auth"),
        (HttpError(529, "Overloaded", "overloaded_error"), "overloaded"),
        (HttpError(404, "The model does not exist", "not_found_error"), "model_not_found"),
        (HttpError(400, "prompt is too long: 300000 tokens > 200000"), "context_overflow"),
        (Answer(refused=True), "content_filter"),
    ],
)
async def test_failures_have_their_kind_and_no_key(serve, spec, step, kind):
    backend, _ = await serve(spec, step)
    with pytest.raises(AgentError) as raised:
        await backend.ask(Request("Go."), ignore)
    assert raised.value.failure.kind == kind
    assert "not-a-real-key" not in str(raised.value)


async def test_a_server_that_is_down_is_an_outage_with_its_address(serve):
    backend, server = await serve("ollama:qwen3", "Hello.")
    server.__exit__()
    with pytest.raises(AgentError, match=server.url) as raised:
        await backend.ask(Request("Go."), ignore)
    assert raised.value.failure.outage


async def test_a_context_that_fills_up_gives_no_answer(serve, tmp_path):
    full = HttpError(400, "This model's maximum context length is 128000 tokens.")
    backend, _ = await serve(OPENAI, LOOK, full)
    with pytest.raises(AgentError, match="context limit"):
        await backend.ask(Request("Go.", folder=tmp_path), ignore)


async def test_what_a_server_rejects_is_left_out_from_then_on(serve, tmp_path):
    def fussy(body):
        if "tools" in body:
            return HttpError(400, "tiny does not support tools")
        return HttpError(400, "Unsupported value: temperature") if "temperature" in body else "Ok."

    backend, server = await serve("openai:tiny", fussy)
    request = Request("Go.", folder=tmp_path, temperature=0.2)
    events = []
    assert [(await backend.ask(request, events.append)).text for _ in range(2)] == ["Ok.", "Ok."]
    (notice,) = (event.text for event in events if event.kind == "notice")
    assert "without tools" in notice
    assert len(server.requests) == 4
    assert "no tools" in server.requests[2]["messages"][-1]["content"]
    assert not backend.traits.explores


async def test_cancelling_does_not_wait_for_the_server(serve):
    asked, released = threading.Event(), threading.Event()

    def slow(body):
        asked.set()
        released.wait(60)
        return "Late."

    backend, _ = await serve(OPENAI, slow)
    asking = asyncio.create_task(backend.ask(Request("Go."), ignore))
    await asyncio.to_thread(asked.wait, 60)
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    released.set()


def test_nothing_reaches_the_terminal_even_for_a_retired_model():
    script = """
import asyncio
from selfmend.backends.specs import open_backend
from selfmend.core.backend import Request
async def main():
    for spec in ["anthropic:claude-3-opus-20240229", "anthropic:claude-opus-4-7", "openai:gpt-5"]:
        backend = open_backend(spec)
        await backend.ask(Request("Hi", temperature=0.5, seed=1), lambda progress: None)
        await backend.close()
asyncio.run(main())
"""
    with ModelServer("Hello.") as server:
        command = [sys.executable, "-c", script]
        finished = subprocess.run(command, env=os.environ | server.env, capture_output=True)
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, b"", b"")
