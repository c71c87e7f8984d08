"""What holds for both real programs."""

import asyncio
import json
import os
import time
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from selfmend.backends.specs import open_backend
from selfmend.core.backend import AgentError, Permissions
from selfmend.core.errors import UsageError
from tests.support.client_mock import CACHED_TOKENS, FRESH_TOKENS, OUTPUT_TOKENS
from tests.support.client_steps import Edit, Fail, Run, Say, UsageLimit
from tests.support.tools import descendants

pytest_plugins = ["tests.support.clients"]

PRICED = {"claude": "claude", "codex": "codex:gpt-6.2-sol"}


async def test_edits_the_folder_and_reports_as_it_goes(client, model, ask):
    model.script(Run("ls", "Looking."), Edit("app.py", "x = 'é'\n"), Say("Fixed."))
    reply = await ask(PRICED[client])
    assert (ask.folder / "app.py").read_text() == "x = 'é'\n"
    assert [path.name for path in ask.folder.iterdir()] == ["app.py"]
    assert reply.text == "Fixed."
    assert ask.heard("text") == ["Looking.", "Fixed."]
    listing, edit = ask.heard("tool")
    assert listing in ("Bash ls", "Run ls")
    assert "\n" not in edit
    assert reply.usage.input_tokens == 3 * (FRESH_TOKENS + CACHED_TOKENS)
    assert reply.usage.output_tokens == 3 * OUTPUT_TOKENS
    assert reply.usage.cost_usd > 0
    assert ask.heard("usage")[-1] == reply.usage
    assert model.outside_hosts == []


@pytest.mark.parametrize("prompt", ["--help " + "long " * 60_000, "/cost"], ids=["dash", "slash"])
async def test_any_prompt_reaches_the_model_as_text(client, model, ask, prompt):
    await ask(client, prompt)
    assert prompt.strip() in json.dumps(model.requests[0])


async def test_passes_on_the_model_and_the_system_prompt(client, model, ask):
    system = '-Say "só" \\ 🙂\x7f\n[x] = 1'
    await ask(f"{client}:my-model", system=system)
    assert model.requests[0]["model"] == "my-model"
    assert json.dumps(system)[1:-1] in json.dumps(model.requests[0])


async def test_commands_get_the_requests_variables_and_path(client, model, ask, tmp_path):
    for name in ("project-tool", client):
        (tmp_path / name).write_text('#!/bin/sh\necho "$GREETING" > seen\n')
        (tmp_path / name).chmod(0o755)
    model.script(Run("project-tool"), Say("Done."))
    env = {"GREETING": "hello", "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    assert (await ask(client, env=env)).text == "Done."
    assert (ask.folder / "seen").read_text() == "hello\n"


async def test_without_a_folder_it_reads_no_file(client, model, ask, monkeypatch):
    (file := ask.folder.parent / "notes.txt").write_text("private words")
    (ask.folder / "AGENTS.md").write_text("private words")
    (ask.folder / "CLAUDE.md").write_text("private words")
    monkeypatch.chdir(ask.folder)
    model.script(Run(f"cat {file}"), Say("0.5"))
    assert (await ask(client, f"Judge @{file}", folder=None)).text == "0.5"
    assert "private words" not in json.dumps(model.requests)


async def test_a_turn_limit_returns_what_was_done(client, model, ask):
    model.script(Run("touch one", "First."), Run("touch two"), Run("sleep 60; touch three"))
    reply = await ask(client, permissions=Permissions(max_turns=2))
    assert reply.text == "First."
    assert sorted(path.name for path in ask.folder.iterdir()) == ["one", "two"]
    assert "stopped at its turn limit" in ask.heard("notice")[-1]


@pytest.mark.parametrize(("status", "kind"), [(401, "auth"), (500, "overloaded")])
async def test_an_http_error_is_classified_and_the_next_run_works(client, model, ask, status, kind):
    model.script(Fail(status), Say("Back."))
    with pytest.raises(AgentError) as raised:
        await ask(client)
    assert raised.value.failure.kind == kind
    assert raised.value.failure.retryable == (kind != "auth")
    assert (await ask(client)).text == "Back."


@pytest.fixture
def far_from_utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "IST-5:30")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("far_from_utc")
@pytest.mark.parametrize("seconds", [1, 3 * 86_400], ids=["now", "days"])
async def test_a_usage_limit_says_when_it_lifts(client, model, ask, seconds):
    model.script(Run("ls"), limit := UsageLimit(int(time.time()) + seconds))
    with pytest.raises(AgentError, match="hit your") as raised:
        await ask(client)
    failure = raised.value.failure
    assert (failure.kind, failure.retryable) == ("quota_exhausted", False)
    expected = datetime.fromtimestamp(limit.resets_at, UTC)
    assert abs(failure.resets_at - expected) <= timedelta(minutes=1)


async def test_a_service_that_is_down_ends_the_request(client, model, ask):
    model.shutdown()
    model.server_close()
    with pytest.raises(AgentError) as raised:
        await ask(client)
    assert raised.value.failure.kind == "network"


async def test_having_no_login_says_how_to_log_in(client, model, ask, monkeypatch):
    for name in ("CLAUDE_CODE_OAUTH_TOKEN", "MOCK_MODEL_KEY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(AgentError, match=f"log in with `{client}") as raised:
        await ask(client)
    assert raised.value.failure.kind == "auth"
    assert model.requests == []


async def test_what_the_agent_reads_or_says_is_never_an_outage(client, model, ask):
    words = "You've hit your 5-hour limit · resets 5pm (UTC). API Error: 429"
    (ask.folder / "log.txt").write_text(words)
    model.script(Run("cat log.txt; cat log.txt >&2; false", words), Say(words))
    assert (await ask(client)).text == words
    model.script(Run("cat log.txt", words), Fail(400, "The field x is invalid."))
    with pytest.raises(AgentError, match="field x") as raised:
        await ask(client)
    assert not raised.value.failure.outage


async def test_cancelling_ends_the_program_and_its_commands(client, model, ask):
    model.script(Run("touch started; sleep 300"))
    servers = psutil.Process().children()
    asking = asyncio.create_task(ask(client))
    for _ in range(1200):
        if (ask.folder / "started").exists() or asking.done():
            break
        await asyncio.sleep(0.05)
    family = descendants(but=servers)
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    assert len(family) > 2
    assert [process for process in family if is_alive(process)] == []


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("spec", ["claude", "codex"])
async def test_a_missing_program_says_how_to_install_it(spec):
    with pytest.raises(UsageError, match=f"npm install -g @.*/{spec}"):
        await open_backend(spec).prepare(print)


@pytest.mark.parametrize("spec", ["claude", "codex"])
@pytest.mark.parametrize(
    ("permissions", "message"),
    [(Permissions(mode="yolo"), "no mode 'yolo'. Use one"), (Permissions(max_turns=0), "least 1")],
)
async def test_bad_permissions_are_refused(spec, ask, permissions, message):
    with pytest.raises(UsageError, match=message):
        await ask(spec, permissions=permissions)
