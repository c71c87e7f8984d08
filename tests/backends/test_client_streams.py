"""Event streams that the real programs do not produce on demand."""

import asyncio
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend.backends.clients.claude import ClaudeStream, Meter
from selfmend.backends.clients.codex import CodexStream
from selfmend.core.backend import AgentError, Request
from selfmend.core.check import Completed

LIMIT = "You've hit your limit · resets 5pm (Europe/Vilnius)"
USED_UP = {"status": "rejected", "rateLimitType": "five_hour"}
REJECTED = {"type": "rate_limit_event", "rate_limit_info": USED_UP}
MESSAGE = {"id": "m", "model": "claude-opus-5", "usage": {"input_tokens": 9}}
SAYS_LIMIT = {
    ClaudeStream: {
        "type": "assistant",
        "message": {**MESSAGE, "content": [{"type": "text", "text": LIMIT}]},
    },
    CodexStream: {"type": "item.completed", "item": {"type": "agent_message", "text": LIMIT}},
}
ENDS = {
    ClaudeStream: {"type": "result", "is_error": False},
    CodexStream: {"type": "turn.completed", "usage": {"input_tokens": 9}},
}
both = pytest.mark.parametrize("kind", [ClaudeStream, CodexStream])


def play(kind, *events, stderr="", progress=None):
    async def replay():
        stream = kind(Request("Fix it."), ([] if progress is None else progress).append)
        for event in events:
            stream.feed(event if isinstance(event, str) else json.dumps(event))
        return stream.reply(Completed(1, "", stderr, 0.1))

    return asyncio.run(replay())


def error_of(*arguments, **keywords):
    with pytest.raises(AgentError) as raised:
        play(*arguments, **keywords)
    return raised.value


@both
def test_unknown_events_and_other_lines_are_passed_over(kind):
    noise = ["Now using node v22", "", "[1]", '{"type": "res', "[" * 100_000, {"type": "novel"}]
    assert play(kind, *noise, SAYS_LIMIT[kind], *noise, ENDS[kind], *noise).text == LIMIT


@both
def test_a_crash_is_an_error_but_never_an_outage_once_the_agent_acted(kind):
    error = error_of(kind, SAYS_LIMIT[kind], stderr=f"tool failed: {LIMIT}")
    assert "exited with code 1 and no result" in str(error)
    assert error.failure.kind == "other"


@both
def test_a_failed_start_is_classified_by_its_standard_error(kind):
    error = error_of(kind, stderr="Error: connect ECONNREFUSED 127.0.0.1:1")
    assert error.failure.kind == "network"


@pytest.mark.parametrize("before", [[], [REJECTED]])
def test_claudes_limit_may_give_its_reset_time_in_prose_alone(before):
    error = error_of(ClaudeStream, *before, {"type": "result", "is_error": True, "result": LIMIT})
    assert error.failure.kind == "quota_exhausted"
    assert error.failure.resets_at is not None


def test_a_failed_result_that_repeats_the_agents_words_is_no_outage():
    result = {"type": "result", "is_error": True, "result": LIMIT}
    assert not error_of(ClaudeStream, SAYS_LIMIT[ClaudeStream], result).failure.outage


@pytest.mark.parametrize(
    "info", [{**USED_UP, "status": "allowed_warning"}, {**USED_UP, "isUsingOverage": True}]
)
def test_a_subscription_that_still_works_is_not_used_up(info):
    result = {"type": "result", "is_error": True, "api_error_status": 429, "result": "Slow down."}
    error = error_of(ClaudeStream, REJECTED, {**REJECTED, "rate_limit_info": info}, result)
    assert error.failure.kind == "rate_limit"


def test_codex_may_recover_from_an_error_and_decline_a_command():
    item = {"type": "command_execution", "command": "sh -c 'rm x'", "status": "declined"}
    events = [
        {"type": "error", "message": "Reconnecting... 1/5"},
        {"type": "error", "message": "429 Too Many Requests"},
        {"type": "item.completed", "item": item},
    ]
    play(CodexStream, *events, ENDS[CodexStream], progress=(progress := []))
    notices = [event.text for event in progress if event.kind == "notice"]
    assert notices == ["Codex: Reconnecting... 1/5", "Codex was denied Run rm x"]


def test_a_model_newer_than_the_price_list_is_priced_as_its_predecessor():
    def cost(model):
        (meter := Meter()).count("m", {"input_tokens": 1000}, model)
        return meter.usage.cost_usd

    assert cost("claude-sonnet-4-19") == cost("claude-sonnet-4-6") > 0
    assert cost("us.anthropic.claude-sonnet-4-5-20250929-v1:0") == cost("claude-sonnet-4-5")
    assert cost("somebody-elses") is None


def mutations(value):
    """`value`, with any of its parts replaced by JSON of another shape."""
    other = st.sampled_from([None, True, -1, 1e300, "", "text", [], [None], {}, {"type": []}])
    if isinstance(value, dict):
        same = st.fixed_dictionaries({key: mutations(part) for key, part in value.items()})
    elif isinstance(value, list):
        same = st.tuples(*map(mutations, value)).map(list)
    else:
        same = st.just(value)
    return st.integers(0, 4).flatmap(lambda roll: other if roll == 4 else same)


SAMPLES = [
    *SAYS_LIMIT.values(),
    *ENDS.values(),
    {**REJECTED, "rate_limit_info": {"status": "rejected", "resetsAt": 1}},
    {"type": "stream_event", "event": {"type": "message_start", "message": MESSAGE}},
    {"type": "result", "is_error": True, "errors": ["x"], "permission_denials": [{}]},
    {"type": "result", "modelUsage": {"m": {"inputTokens": 1}}, "total_cost_usd": 1},
    {"type": "item.completed", "item": {"type": "file_change", "changes": [{"path": "x"}]}},
    {"type": "turn.failed", "error": {"message": "x"}},
]


@both
@given(events=st.tuples(*map(mutations, SAMPLES)).flatmap(st.permutations))
def test_events_of_any_shape_end_in_a_reply_or_an_agent_error(kind, events):
    with suppress(AgentError):
        assert isinstance(play(kind, *events).text, str)


@pytest.mark.parametrize("amount", [-1, 10**400, float("nan")], ids=["negative", "huge", "NaN"])
def test_an_impossible_amount_is_never_counted(amount):
    result = {**ENDS[ClaudeStream], "total_cost_usd": amount, "modelUsage": {}}
    turn = {"type": "turn.completed", "usage": {"input_tokens": amount, "output_tokens": 2}}
    limit = {**REJECTED, "rate_limit_info": {**USED_UP, "resetsAt": amount}}

    assert play(ClaudeStream, result).usage.cost_usd is None
    assert play(CodexStream, turn).usage.tokens == 2
    failure = error_of(ClaudeStream, limit, {"type": "result", "is_error": True}).failure
    assert (failure.kind, failure.resets_at) == ("quota_exhausted", None)
