"""What a run makes of a hosted model's outages, limits and reasoning."""

import json

import pytest

from selfmend import Command, Function, Task, refine
from selfmend.core.errors import UsageError
from tests.support.model_server import Answer, HttpError, ModelServer

OPENAI = "openai:gpt-4o"
LOOK = Answer("Looking.", tools=[("list", {})])
WRITE = Answer("Writing.", tools=[("write", {"path": "done.txt", "content": "yes\n"})])


@pytest.fixture
def script(monkeypatch):
    monkeypatch.setattr("selfmend.core.defaults.FIRST_DELAY", 0.001)
    with ModelServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def task(tmp_path):
    (tmp_path / "notes.txt").write_text("Notes.\n")
    return Task("Write done.txt.", Command("grep -q yes done.txt"), dir=tmp_path)


def test_outages_within_a_tool_loop_repeat_only_the_failed_calls(script, task):
    script.script += [*[LOOK, HttpError(429), HttpError(500)] * 4, WRITE, "Done."]

    result = refine(task, OPENAI, max_attempts=1)

    assert (result.status, result.usage.input_tokens) == ("success", 600)
    assert script.requests[1] == script.requests[2] == script.requests[3]
    assert json.dumps(script.requests[-1]).count("Looking.") == 4


def test_edits_made_before_the_turn_limit_are_checked(script, task, monkeypatch):
    monkeypatch.setattr("selfmend.backends.hosted.endpoint.DEFAULT_TURNS", 2)
    script.script += [WRITE, LOOK]

    assert refine(task, OPENAI, max_attempts=1).status == "success"


def test_a_refusal_or_answer_in_the_reasoning_does_not_count(script):
    script.script.append("CANNOT: or can I? Perhaps 41.\n</think>\n\n42")

    result = refine(
        Task("Answer.", Function(lambda answer: answer == "42")), OPENAI, max_attempts=1
    )

    assert result.status == "success"


def test_a_missing_key_is_said_before_the_baseline(task):
    events = []
    with pytest.raises(UsageError, match="ANTHROPIC_API_KEY"):
        refine(task, "anthropic:claude-sonnet-4-5", on_event=events.append)

    assert "CheckStarted" not in [event.type for event in events]
