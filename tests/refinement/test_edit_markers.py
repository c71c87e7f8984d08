"""An edit's marker does not reach a file by way of an agent's own tools."""

import re

import pytest

from selfmend.backends.function import FunctionAgent
from selfmend.core.backend import Reply, Traits
from selfmend.core.conversation import Session
from tests.support.files import write_files
from tests.support.model_server import Answer, ModelServer
from tests.support.verbs import InProcess

CHECK = ("--check", "grep -q good app.txt")
BLOCK = "<<<<<<< SEARCH\nbad\n=======\ngood\n>>>>>>> REPLACE\n"
CONFLICT = "cmd:printf '<<<<<<< ours\\ngood\\n' > app.txt"


@pytest.fixture
def shop(tmp_path):
    return write_files(tmp_path / "shop", {"app.txt": "bad\n"})


def test_a_model_that_writes_a_block_with_a_tool_is_told_and_tries_again(shop, monkeypatch):
    block, plain = (
        Answer(tools=[("write", {"path": "app.txt", "content": text})]) for text in (BLOCK, "good")
    )
    with ModelServer(block, "Done.", plain, "Done.") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.env["OPENAI_BASE_URL"])
        InProcess(shop).json("fix", *CHECK, "--agent", "openai:model")
    assert (shop / "app.txt").read_text() == "good"
    assert "was written into a file" in str(server.requests[2])


@pytest.mark.parametrize(
    ("task", "source", "code"),
    [("Fix it.", "", 1), ("Start it with <<<<<<<.", "", 0), ("Fix it.", 'SIGN = "<<<<<<<"', 0)],
)
def test_a_program_may_write_one_only_if_the_task_or_project_has_it(shop, task, source, code):
    write_files(shop, {"merge.py": source})
    InProcess(shop).json("fix", task, *CHECK, "--agent", CONFLICT, "--max-attempts", 1, code=code)
    assert ("<<<<<<<" in (shop / "app.txt").read_text()) == (code == 0)


def test_a_redaction_marker_from_earlier_in_a_conversation_is_not_written(shop, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "k7Qp2xVm9LwZ4tRb8NcY")
    prompts = []

    class Remembering(FunctionAgent):
        traits = Traits(100_000, explores=True, converses=True)

        async def ask(self, request, on_progress):
            prompts.append(request.prompt)
            request.conversation.take()
            request.conversation.keep(Session("s"))
            marker = re.search(r"\[redacted[^]]*]", prompts[0])[0]
            (request.folder / "app.txt").write_text(f"good {marker}" if prompts[1:] else "worse")
            return Reply("Done.")

    monkeypatch.setattr("selfmend.runtime.agents.open_backend", lambda _: Remembering(print))
    flags = ("--agent", "local", "--max-attempts", 2)

    result = InProcess(shop).json("fix", f"Use the key {secret}.", *CHECK, *flags, code=1)

    assert "[redacted" not in prompts[1]
    assert "redaction marker" in result["history"][1]["feedback"]
    assert (shop / "app.txt").read_text() == "bad\n"
