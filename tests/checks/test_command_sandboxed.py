"""Through a real working copy, which the sandbox shows at the project's own path."""

import pytest

from selfmend.checks.command import Command
from selfmend.workspace.copies import lease
from selfmend.workspace.project import Project
from selfmend.workspace.sandbox import Isolation, choose_sandbox
from tests.checks.test_command_runners import STORIES, python
from tests.support.checking import candidate
from tests.support.files import write_files
from tests.support.tools import require

# Python would take the bytecode of a file that is rewritten within the second at the same size.
PYTEST = "PYTHONDONTWRITEBYTECODE=1 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest"
CHOSEN = {"pytest": python(PYTEST, "test_sum", "-1 != 3"), "node": STORIES["node"]}


@pytest.mark.parametrize("story", CHOSEN.values(), ids=CHOSEN)
async def test_results_come_out_of_the_sandbox_with_relative_paths(tmp_path, story):
    require("bwrap")
    require(story.needs)
    root = write_files(tmp_path / "project", story.files | story.code("a - b"))
    project, check = Project(root, tmp_path / "home"), Command(story.command)
    async with lease(project, choose_sandbox(Isolation(mode="require"))) as copy:
        await copy.reset(project.snapshot())
        before = await check.evaluate(candidate(copy))
        write_files(copy.path, story.code("a + b"))
        after = await check.evaluate(candidate(copy, before))
    assert (before.score, after.passed) == (0.5, True)
    assert [note[:16] for note in before.notes] == ["Skipped: 1 test:"]
    assert story.failing in before.faults[0].subject
    assert before.faults[0].trace[-1].path in story.files
    assert str(tmp_path) not in before.feedback
