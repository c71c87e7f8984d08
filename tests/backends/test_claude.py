"""The real Claude Code."""

import asyncio
import json
import os

import pytest

from selfmend.backends.clients.claude import RETRIES, Claude
from selfmend.core.backend import AgentError, Permissions
from selfmend.core.errors import UsageError
from tests.support.client_mock import TOKENS_PER_TURN
from tests.support.client_steps import Fail, Hang, Run, Say, Tool

pytest_plugins = ["tests.support.clients"]

PLACEHOLDER = "DeferredToolPlaceholder"
SCHEMA = {"type": "object", "properties": {"score": {"type": "number"}}, "required": ["score"]}


def offered_tools(model):
    return {tool["name"] for tool in model.requests[0].get("tools", ())} - {PLACEHOLDER}


async def test_its_file_tools_need_no_approval(claude, model, ask):
    write = Tool("Write", {"file_path": str(ask.folder / "app.py"), "content": "x = 1\n"})
    model.script(write, Say("Done."))
    await Claude().prepare(print)
    await ask(claude)
    assert (ask.folder / "app.py").read_text() == "x = 1\n"
    assert ask.heard("tool") == ["Write app.py"]
    assert "EnterWorktree" not in offered_tools(model)


async def test_a_kill_forgets_no_finished_turn(claude, model, ask):
    spec = f"{claude}:claude-sonnet-4-6"
    one_turn = (await ask(spec)).usage
    model.script(Run("ls"), Run("ls"), Hang())
    asking = asyncio.create_task(ask(spec))
    assert await asyncio.to_thread(model.hanging.wait, 60)
    for _ in range(200):
        if (spent := ask.heard("usage")[-1]).tokens == 2 * TOKENS_PER_TURN:
            break
        await asyncio.sleep(0.05)
    asking.cancel()
    await asyncio.wait([asking])
    assert spent.tokens == 2 * TOKENS_PER_TURN
    assert spent.cost_usd == pytest.approx(2 * one_turn.cost_usd)


async def test_a_failure_carries_what_was_spent(claude, model, ask):
    model.script(Run("ls"), Fail(429))
    with pytest.raises(AgentError) as raised:
        await ask(claude)
    assert raised.value.usage.tokens == TOKENS_PER_TURN
    assert raised.value.usage.cost_usd > 0


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (Fail(400, "Your credit balance is too low."), "quota_exhausted"),
        (Fail(400, "prompt is too long: 300000 tokens > 200000 maximum"), "context_overflow"),
        (Fail(404, "model: retired"), "model_not_found"),
        (Fail(429), "rate_limit"),
        (Fail(529), "overloaded"),
    ],
)
async def test_errors_under_an_api_key_are_classified(offline_clients, model, ask, step, kind):
    model.script(step)
    with pytest.raises(AgentError) as raised:
        await ask("claude")
    assert raised.value.failure.kind == kind


@pytest.mark.parametrize("budget", [0.0, 0.001])
async def test_a_cost_limit_returns_what_was_done_and_the_overspend(claude, model, ask, budget):
    model.script(Run("ls", "Looking."))
    reply = await ask(claude, max_cost=budget)
    assert (reply.text, reply.usage.tokens) == ("Looking.", TOKENS_PER_TURN)
    assert reply.usage.cost_usd > budget
    assert ask.heard("notice") == ["Claude Code stopped at its cost limit."]


async def test_a_token_limit_stops_it_between_turns(claude, model, ask):
    model.script(Run("touch one", "First."), Run("touch two"), Hang())
    reply = await ask(claude, max_tokens=TOKENS_PER_TURN + 1)
    assert (ask.folder / "two").exists()
    assert (reply.text, reply.usage.tokens) == ("First.", 2 * TOKENS_PER_TURN)
    assert reply.usage.cost_usd > 0
    assert ask.heard("notice") == ["Claude Code stopped at its token limit."]


async def test_structured_output_is_the_reply(claude, model, ask):
    model.script(Tool("StructuredOutput", {"score": 0.5}), Say("Ignore this."))
    reply = await ask(claude, folder=None, schema=SCHEMA, max_tokens=1)
    assert json.loads(reply.text) == {"score": 0.5}
    assert offered_tools(model) == {"StructuredOutput"}


@pytest.mark.parametrize("step", [Say("No."), Tool("StructuredOutput", {"score": "high"})])
async def test_a_reply_that_misses_the_schema_is_left_to_the_caller(claude, model, ask, step):
    model.script(step)
    assert (await ask(claude, folder=None, schema=SCHEMA)).text == getattr(step, "text", "")


async def test_allowed_tools_are_the_only_tools(claude, model, ask):
    model.script(Run("git init -q made"), Run("python -c 'print(1)'"), Say("Done."))
    reply = await ask(claude, permissions=Permissions(allowed_tools=("Read", "Bash(git init *)")))
    assert offered_tools(model) == {"Read", "Bash"}
    assert (ask.folder / "made").is_dir()
    assert ask.heard("notice") == ["Claude Code was denied Bash python -c 'print(1)'"]
    assert reply.text == "Done."


async def test_denied_tools_beat_the_default(claude, model, ask):
    model.script(Run("touch file"), Say("Done."))
    await ask(claude, permissions=Permissions(denied_tools=("Write", "Bash(touch *)")))
    assert "Write" not in offered_tools(model)
    assert not (ask.folder / "file").exists()
    assert ask.heard("notice") == ["Claude Code was denied Bash touch file"]


@pytest.mark.parametrize("mode", ["default", "dontAsk"])
async def test_a_chosen_mode_decides_about_commands(claude, model, ask, mode):
    model.script(Run("touch file"), Say("Done."))
    await ask(claude, permissions=Permissions(mode=mode))
    assert not (ask.folder / "file").exists()
    assert ask.heard("notice") == ["Claude Code was denied Bash touch file"]


async def test_root_is_told_why_it_cannot_bypass_permissions(ask, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(UsageError, match="as root"):
        await ask("claude", permissions=Permissions(mode="bypassPermissions"))


async def test_its_own_retries_are_few(claude, model, ask, monkeypatch):
    monkeypatch.delenv("CLAUDE_CODE_MAX_RETRIES")
    model.script(Fail(500))
    with pytest.raises(AgentError):
        await ask(claude)
    assert len(model.requests) == 1 + RETRIES
    assert len(ask.heard("notice")) == RETRIES


async def test_it_is_no_part_of_a_surrounding_session(claude, model, ask, monkeypatch):
    for name in ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID"):
        monkeypatch.setenv(name, "outer-session")
    model.script(Run("env > variables"), Say("Done."))
    await ask(claude)
    assert "outer-session" not in (ask.folder / "variables").read_text()


async def test_a_stored_subscription_login_is_used(claude, ask, monkeypatch, tmp_path):
    """This is what `--bare` would break."""
    login = {"accessToken": "dummy", "expiresAt": 2**42, "scopes": ["user:inference"]}
    (tmp_path / ".credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN")
    assert (await ask(claude)).text == "Done."
