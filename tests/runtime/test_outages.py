import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend import Command, Function, Task, refine
from selfmend.core import defaults
from selfmend.core.failures import Failure
from selfmend.runtime import agents
from tests.support.model_server import Answer, HttpError, ModelServer
from tests.support.projects import FIX, PYTEST, Replies

SCORED = Task("Name a score.", check=Function(float))
NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr("selfmend.core.defaults.FIRST_DELAY", 0.001)


@pytest.fixture
def api(monkeypatch):
    with ModelServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


def usage_limit(seconds):
    return RuntimeError(f"Claude AI usage limit reached|{int(time.time() + seconds)}")


@given(st.integers(0, defaults.RETRIES - 1), st.floats(0, 1), st.integers(1, 10**6))
def test_a_stated_reset_is_never_undercut(retries, jitter, seconds):
    failure = Failure("rate_limit", True, NOW + timedelta(seconds=seconds))

    assert seconds <= agents.delay(failure, retries, NOW, jitter) <= seconds + 1


def test_backoff_grows_and_is_jittered():
    busy = Failure("overloaded", True)

    assert agents.delay(busy, 1, NOW, 0) < agents.delay(busy, 1, NOW, 1)
    assert agents.delay(busy, 1, NOW, 1) < agents.delay(busy, 3, NOW, 0)


def test_transient_errors_cost_no_attempt(api):
    api.script += [HttpError(429, headers={"Retry-After": "1"}), HttpError(529), "1"]
    events = []

    result = refine(SCORED, "openai:gpt-4o", max_attempts=1, on_event=events.append)

    assert (result.status, len(result.history), len(api.requests)) == ("success", 1, 3)
    waits = [event for event in events if event.type == "Waiting"]
    assert [wait.failure for wait in waits] == ["rate_limit", "overloaded"]


def test_an_outage_that_never_ends_pauses_the_run():
    agent = Replies(ConnectionResetError("Connection reset by peer"))

    result = refine(SCORED, agent)

    assert (result.status, result.history) == ("paused", ())
    assert len(agent.prompts) == defaults.RETRIES + 1


def test_bad_credentials_pause_at_once_even_with_a_ladder(api):
    api.script.append(HttpError(401, "Incorrect API key provided"))

    result = refine(SCORED, ["openai:gpt-4o", Replies("1")])

    assert (result.status, len(api.requests), result.history) == ("paused", 1, ())


def test_the_wait_for_a_usage_limit_is_outside_the_time_limit():
    result = refine(SCORED, Replies(usage_limit(9), "1"), max_time=6)

    assert (result.status, len(result.history)) == ("success", 1)


def test_a_wait_longer_than_allowed_pauses_and_names_the_reset():
    result = refine(SCORED, Replies(usage_limit(7_200), "1"), max_wait="1h")

    assert (result.status, result.history) == ("paused", ())
    assert "`refine()` again after 20" in result.recommendation


def test_an_unknown_wait_moves_up_the_ladder_for_good():
    limited = Replies(RuntimeError("You exceeded your current quota, please check your plan"))

    result = refine(SCORED, [limited, Replies("0.5", "1")])

    assert (result.status, len(result.history), len(limited.prompts)) == ("success", 2, 1)


def test_a_priced_agent_stops_at_the_cost_limit(api):
    api.script += [Answer(f"0.{n}", tokens=(100_000, 0)) for n in range(1, 6)]

    result = refine(SCORED, "openai:gpt-4o", max_cost=0.4)

    assert (result.status, result.usage.calls, result.score) == ("budget_exhausted", 2, 0.2)
    assert result.usage.cost_usd == pytest.approx(0.5)


def test_a_reply_that_was_cut_off_is_billed_and_not_scored(api):
    api.script += [Answer("1", cut_off=True), "1"]

    result = refine(SCORED, "openai:gpt-4o")

    assert [attempt.kind for attempt in result.history] == ["unusable", "checked"]
    assert result.usage.input_tokens == 200


def test_an_agent_that_prints_a_limit_and_hangs_has_timed_out(project, scripted):
    agent = scripted("echo '5-hour limit reached, resets 3pm'; sleep 600", FIX)

    result = refine(Task("", Command(PYTEST), dir=project), agent.spec, agent_timeout=4)

    assert [attempt.kind for attempt in result.history] == ["unusable", "checked"]
    assert "timed out" in result.history[0].feedback


def test_a_check_that_prints_429_has_failed():
    task = Task("Greet.", check=Command("echo 'Error: 429 rate limit exceeded'; exit 1"))

    result = refine(task, Replies("a", "b"), max_attempts=2)

    assert (result.status, result.usage.calls) == ("max_iterations_reached", 2)


def test_triage_falls_back_to_its_rule_and_the_ladder_when_its_agent_is_out():
    ladder = [Replies(RuntimeError("HTTP 402: out of credits")), Replies("1")]

    assert refine(SCORED, ladder, triage=True).status == "success"
