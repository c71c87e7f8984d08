"""The text of a file that git ignores reaches no prompt and no record."""

from pathlib import Path

import pytest

from selfmend import Command, Task, refine
from selfmend.workspace.state import home_folder
from tests.support.files import write_files
from tests.support.projects import Replies
from tests.support.repositories import commit_all, contents

PRIVATE = 'def rate(n):\n    return n / len("") or "walrus terms of sale"\n'
TEST = "import unittest, app\nclass T(unittest.TestCase):\n    def test_it(self): app.price(1)\n"
APP = "from local import rate\ndef price(n):\n    return rate(n) + 1\n"


def told(project, check, *replies):
    """The prompts, and those with all that was recorded."""
    agent = Replies(*replies or ["No idea."])
    task = Task("Mend local.py.", Command(check), dir=project)
    result = refine(task, agent, max_attempts=len(agent.script), interventions=False)
    ledgers = [data for name, data in contents(home_folder()).items() if "ledger.db" in name]
    return "".join(agent.prompts), f"{agent.prompts} {result.to_json()} {ledgers}"


@pytest.mark.parametrize("rules", ["app/.gitignore", ".gitignore", ".git/info/exclude", "global"])
def test_no_excerpt_or_traceback_shows_an_ignored_file(tmp_path, rules):
    top = commit_all(write_files(tmp_path / "top", {"app/app.py": APP, "app/test_app.py": TEST}))
    place = Path.home() / ".config/git/ignore" if rules == "global" else top / rules
    write_files(place.parent, {place.name: "local.py\n"})
    write_files(top, {"app/local.py": PRIVATE})
    prompts, everything = told(top / "app", "python -m unittest")
    assert "walrus" not in everything
    assert all(shown in prompts for shown in ("ZeroDivisionError", "local.py:2", "rate(n) + 1"))


def test_what_a_check_prints_of_ignored_files_is_taken_out(tmp_path):
    files = {
        ".gitignore": "*.txt\n*.pem\n",
        "check.sh": "cat a.txt; cut -c1-40 b.txt; sed -n 2p c.pem\n"
        "echo fresh output | tee d.txt; false",
        "a.txt": "Salary of the walrus: 12\nA line that the README has\n",
        "b.txt": "walrus " * 50,
        "c.pem": "-----BEGIN PRIVATE KEY-----\nwalrus0123456789abc\n",
        "d.txt": "fresh output\n",
        "README": "A line that the README has",
    }
    prompts, everything = told(write_files(tmp_path / "project", files), "sh check.sh")
    assert "walrus" not in everything
    assert all(kept in prompts for kept in ("[text of a.txt]\n  A line that", "\n  fresh output"))


def test_an_edit_that_misses_is_not_answered_with_an_ignored_files_lines(tmp_path):
    project = write_files(tmp_path / "project", {".gitignore": "local.py", "local.py": PRIVATE})
    old = "def rate(n):\n    return n / 2"
    edit = f"local.py\n```\n<<<<<<< SEARCH\n{old}\n=======\npass\n>>>>>>> REPLACE\n```"
    prompts, everything = told(project, "false", edit, "No idea.")
    assert "walrus" not in everything
    assert "ignored by git" in prompts
