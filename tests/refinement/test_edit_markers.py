"""An edit's marker does not reach a file by way of an agent's own tools."""

import pytest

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
