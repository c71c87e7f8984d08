"""How the loop uses an agent that has tools: its prompt, its flags and its conversation."""

import pytest

from selfmend.backends.clients.claude import Claude
from selfmend.core.backend import Permissions
from selfmend.core.conversation import Session
from selfmend.core.ending import Halt
from selfmend.intervention.technique import Retry
from selfmend.refinement.conversations import Scope, StoredConversation
from selfmend.strategies.strategy import Brief
from tests.support.files import write_files
from tests.support.verbs import UNITTEST, InProcess

TEST = """
import unittest, lib
class Test(unittest.TestCase):
    def test_value(self):
        self.assertEqual(lib.VALUE, 2)
"""
FIX = "echo VALUE = 2 > lib.py"


@pytest.fixture
def selfmend(tmp_path):
    return InProcess(write_files(tmp_path / "p", {"lib.py": "VALUE = 1\n", "test_lib.py": TEST}))


def test_a_command_with_tools_is_asked_to_edit_and_is_checked_though_it_gives_up(selfmend):
    agent = f"cmd+tools:grep -q 'Edit the files in the current folder' && {FIX}; exit 1"
    result = selfmend.json("fix", "--check", UNITTEST, "--agent", agent, "--max-attempts", 1)
    assert result["status"] == "success"


def test_a_limit_with_exit_0_costs_no_attempt(selfmend):
    agent = "cmd:echo 'Usage limit reached. Try again in 3 days.'"
    result = selfmend.json("fix", "--check", UNITTEST, "--agent", agent, code=3)
    assert (result["status"], result["history"]) == ("paused", [])


def test_the_flags_reach_the_agent(selfmend, monkeypatch):
    seen = []

    async def ask(self, request, on_progress):
        seen.append(request)
        raise Halt("failed", "That is all.")

    monkeypatch.setattr(Claude, "ask", ask)
    monkeypatch.setattr(Claude, "_locate", lambda self: "claude")
    flags = ["--permission-mode", "dontAsk", "--allowed-tools", "Read, Bash(a,b *)"]
    flags += ["--denied-tools", "WebFetch", "--temperature", 0]
    selfmend("fix", "--check", UNITTEST, "--agent", "claude", *flags, code=1)
    assert seen[0].permissions == Permissions(
        None, "dontAsk", ("Read", "Bash(a,b *)"), ("WebFetch",)
    )
    assert seen[0].temperature == 0


def test_a_cost_limit_that_a_later_node_would_escape_is_refused_first(selfmend, monkeypatch):
    monkeypatch.setattr(Claude, "ask", lambda *_: pytest.fail("It has spent something."))
    monkeypatch.setattr(Claude, "_locate", lambda self: "claude")
    plan = """
from selfmend import Agent, Phase
def plan(ctx):
    return Phase("all", Agent("a", "One.", agent="claude"), Agent("b", "Two.", agent="cmd:true"))
"""
    write_files(selfmend.folder, {"plan.py": plan})
    refusal = selfmend("run", "plan.py", "--max-cost", 1, code=2).stderr
    assert "cost of cmd:true is unknown" in refusal


class Journal(dict):
    put = dict.__setitem__

    def get(self, key, kind):
        return super().get(key)


SCOPE = Scope(1, "claude", "/copy")


def conversation(journal, turn, scope=SCOPE, **retry):
    brief = Brief("Fix it.", "", None, history=(None,) * turn, retry=Retry(**retry))
    return StoredConversation(journal, "node:1", scope, turn, brief)


@pytest.mark.parametrize(
    ("turn", "changes", "continues"),
    [
        (1, {}, True),
        (1, {"advice": "Look at the parser."}, True),
        (2, {}, False),
        (1, {"fresh": True}, False),
        (1, {"prune": True}, False),
        (1, {"hide": True}, False),
        (1, {"scope": Scope(2, "claude", "/copy")}, False),
        (1, {"scope": Scope(1, "codex", "/copy")}, False),
        (1, {"scope": Scope(1, "claude", "/another")}, False),
    ],
)
def test_only_the_next_attempt_of_the_same_kind_continues(turn, changes, continues):
    conversation(journal := Journal(), 0).keep(Session("s"))
    assert conversation(journal, turn, **changes).continues == continues


def test_a_call_that_was_killed_ends_its_conversation_since_its_total_is_unknown():
    conversation(journal := Journal(), 0).keep(Session("s"))
    assert conversation(journal, 1).take() == Session("s")
    assert not conversation(journal, 1).continues
