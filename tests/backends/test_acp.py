"""The protocol, with a scripted agent. `test_conversations.py` repairs a project with OpenCode."""

import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from selfmend.backends.clients.tool_rules import ToolCall, breaks
from selfmend.backends.specs import open_backend
from selfmend.core.backend import AgentError, ConversationLostError, Permissions
from selfmend.core.conversation import Session
from selfmend.core.errors import UsageError
from selfmend.core.usage import Usage
from tests.support.client_steps import Run, Say
from tests.support.files import write_files

pytest_plugins = ["tests.support.clients"]

AGENT = Path(__file__).parents[1] / "support/acp_agent.py"


def says(text):
    return {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}


def costs(amount, currency="USD"):
    return {"sessionUpdate": "usage_update", "cost": {"amount": amount, "currency": currency}}


def command(line):
    return {"toolCallId": line, "kind": "execute", "rawInput": {"command": line}}


def ran(line):
    return {"sessionUpdate": "tool_call", "status": "completed", **command(line)}


def fails(message, code=-32603, **more):
    return {"error": {"code": code, "message": message, **more}}


@dataclass
class Kept:
    session: Session | None = None
    continues: bool = False

    def take(self):
        session, self.session = self.session, None
        return session

    def keep(self, session):
        self.session = session


@pytest.fixture
def agent(tmp_path):
    class Scripted:
        def __call__(self, *prompt, **others):
            script = {f"session/{name}": steps for name, steps in others.items()}
            (path := tmp_path / "script.json").write_text(
                json.dumps({"session/prompt": prompt, **script})
            )
            return f"acp:{shlex.join([sys.executable, '-S', str(AGENT), str(path)])}"

        @property
        def heard(self):
            return [json.loads(line) for line in (tmp_path / "script.log").read_text().splitlines()]

        @property
        def answers(self):
            return [one["result"]["outcome"]["optionId"] for one in self.heard if "result" in one]

    return Scripted()


async def test_progress_is_streamed_and_the_last_message_is_the_reply(agent, ask):
    usage = {"inputTokens": 100, "cachedReadTokens": 20, "outputTokens": 5, "totalTokens": 125}
    noise = [{"print": "Loaded credentials."}, {"print": "[1]"}, {"sessionUpdate": "novel"}]
    end = {"result": {"stopReason": "end_turn", "usage": usage}}
    spec = agent(says("Look"), says("ing."), ran("ls"), *noise, says("Fixed."), costs(0.25), end)
    reply = await ask(spec, "/help " + "long " * 60_000)
    assert (reply.text, reply.usage) == ("Fixed.", Usage(1, 120, 5, 0.25))
    assert (ask.heard("text"), ask.heard("tool")) == (["Looking.", "Fixed."], ["Run ls"])
    assert agent.heard[-1]["params"]["prompt"][0]["text"].startswith("\n/help long")


@pytest.mark.parametrize("cost", [costs(0), costs(-1), costs("1"), costs(3, "EUR")])
async def test_a_cost_that_cannot_be_counted_is_unknown(agent, ask, cost):
    assert (await ask(agent(cost))).usage == Usage(calls=1)


@pytest.mark.parametrize(
    ("fields", "answers"),
    [
        ({}, ["allow_once", "allow_once"]),
        ({"permissions": Permissions(denied_tools=("Bash(rm *)",))}, ["allow_once", "reject_once"]),
        (
            {"permissions": Permissions(allowed_tools=("Bash(rm *)",))},
            ["reject_once", "allow_once"],
        ),
        ({"folder": None}, ["reject_once", "reject_once"]),
    ],
)
async def test_permission_is_given_by_the_rules_and_never_for_good(agent, ask, fields, answers):
    await ask(agent({"ask": command("ls")}, {"ask": command("rm x")}), **fields)
    assert agent.answers == answers
    assert len(ask.heard("notice")) == answers.count("reject_once")


@pytest.mark.parametrize(
    ("allowed", "denied", "call", "broken"),
    [
        (["Bash(pytest *)"], [], ("execute", "pytest -q 2>&1"), False),
        (["Bash(pytest:*)"], [], ("execute", "pytest"), False),
        (["Bash(pytest *)"], [], ("execute", "pytest -q; rm x"), True),
        (["Bash(pytest *)"], [], ("execute", "pytest $(rm x)"), True),
        (["Bash(pytest *)"], [], ("execute",), True),
        (["Bash"], ["Bash(rm *)"], ("execute", "ls && rm x"), True),
        ([], ["Bash(rm *)"], ("execute",), True),
        (["Read", "Edit(src/*)"], [], ("edit", "src/a/b.py"), False),
        (["Read", "Edit(src/*)"], [], ("move", "src/a.py", "b.py"), True),
        (["Read"], [], ("fetch", "http://localhost"), True),
        ([], ["WebFetch"], ("read", "a.py"), False),
    ],
)
def test_rules_are_read_as_claude_code_reads_them(allowed, denied, call, broken):
    rules = Permissions(allowed_tools=tuple(allowed), denied_tools=tuple(denied))
    assert breaks(rules, ToolCall("tool", call[0], call[1:])) == broken


async def test_rules_that_an_agent_ignores_stop_the_run(agent, ask):
    with pytest.raises(UsageError, match="used Run rm x without asking"):
        await ask(agent(ran("rm x"), "wait"), permissions=Permissions(denied_tools=("Bash",)))


@pytest.mark.parametrize(
    ("limit", "fields"), [("turn", {"permissions": Permissions(2)}), ("cost", {"max_cost": 0.5})]
)
async def test_a_limit_cancels_the_turn_and_returns_what_was_done(agent, ask, limit, fields):
    reply = await ask(agent(says("First."), ran("a"), ran("b"), costs(0.75), "wait"), **fields)
    assert (reply.text, reply.usage.cost_usd) == ("First.", 0.75)
    assert agent.heard[-1]["method"] == "session/cancel"
    assert f"stopped at its {limit} limit" in ask.heard("notice")[0]


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (fails("Internal error: Too Many Requests"), "rate_limit"),
        (fails("Internal error", data={"details": "HTTP 429: slow down"}), "rate_limit"),
        (fails("Authentication required", -32000), "auth"),
        (fails("Internal error"), "other"),
        ({"exit": "connect ECONNREFUSED 127.0.0.1:1"}, "network"),
        ({"result": {"stopReason": "refusal"}}, "other"),
        ({"result": 7}, "other"),
    ],
)
async def test_a_failure_is_classified_by_its_words(agent, ask, step, kind):
    with pytest.raises(AgentError) as raised:
        await ask(agent(step))
    assert raised.value.failure.kind == kind


async def test_a_mode_is_one_that_the_agent_offers(agent, ask):
    modes = {"currentModeId": "code", "availableModes": [{"id": "code", "name": "Code"}]}
    spec = agent({"ask": command("ls")}, new=[{"result": {"sessionId": "s", "modes": modes}}])
    await ask(spec, permissions=Permissions(mode="code"))
    assert agent.heard[2]["params"]["modeId"] == "code"
    assert agent.answers == ["reject_once"]
    with pytest.raises(UsageError, match=r"offers no mode 'yolo'\. Use one of: code"):
        await ask(spec, permissions=Permissions(mode="yolo"))


async def test_a_loaded_session_repeats_neither_its_words_nor_its_cost(agent, ask):
    kept = Kept(Session("s", Usage(cost_usd=1.0)), continues=True)
    reply = await ask(agent(costs(1.5), load=[says("Old."), costs(1.0)]), conversation=kept)
    assert (reply.text, reply.usage.cost_usd) == ("", 0.5)
    with pytest.raises(AgentError, match="429"):
        await ask(agent(costs(1.75), fails("HTTP 429")), conversation=kept)
    assert (await ask(agent(costs(2.0)), conversation=kept)).usage.cost_usd == 0.25
    with pytest.raises(ConversationLostError):
        await ask(agent(load=[fails("Resource not found", -32002)]), conversation=kept)
    assert kept.session is None


@pytest.mark.parametrize(
    ("spec", "advice"),
    [("gemini", "npm install -g @google/gemini-cli"), ("acp:no-such-agent", "give its path")],
)
async def test_a_missing_program_says_how_to_get_it(spec, advice, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match=advice):
        await open_backend(spec).prepare(print)


async def test_a_program_that_does_not_speak_the_protocol_costs_no_attempt(ask):
    with pytest.raises(UsageError, match=r"(?s)before it spoke.*Unknown flag"):
        await ask("acp:sh -c 'echo Unknown flag >&2; exit 2'")


async def test_opencode_takes_a_model_and_obeys_its_rules_and_ours(opencode, model, ask):
    own = {"permission": {"bash": {"touch its-own": "deny"}}}
    write_files(Path.home(), {".config/opencode/opencode.json": json.dumps(own)})
    model.script(Run("touch its-own"), Run("touch allowed"), Run("touch denied"), Say("Done."))
    rules = Permissions(denied_tools=("Bash(touch denied)",))
    await ask("opencode:anthropic/claude-haiku-4-5", permissions=rules)
    assert model.requests[0]["model"] == "claude-haiku-4-5"
    assert [path.name for path in ask.folder.iterdir()] == ["allowed"]
    assert ask.heard("notice") == ["OpenCode was denied Run touch denied"]
