"""`selfmend demo`: a small buggy project to repair, or a workflow that rewrites itself."""

import os
import shlex
import sys
import tempfile
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from selfmend.api import plans
from selfmend.api.home import open_home
from selfmend.api.launch import Watcher
from selfmend.api.results import Result
from selfmend.api.tasks import fix
from selfmend.workspace.state import home_folder

# The smallest model is right only now and then, and each of its attempts takes seconds.
ATTEMPTS = 30
_PLAN = "self_healing.py"
_NOTE = "latest-demo"

TASK = "The daily report crashes on a quiet day. The average should be 0 if the list is empty."
CHECK = "python -m unittest"
_FILES = {
    "report.py": '''\
"""The daily report on a web service's response times."""

from stats import average, slowest


def daily_report(times):
    return f"{len(times)} requests, average {average(times):.1f} ms, slowest {slowest(times)} ms"
''',
    "stats.py": '''\
"""Summaries of lists of numbers."""


def average(numbers):
    """Return the average of the numbers, or 0 if the list is empty."""
    return sum(numbers) / len(numbers)


def slowest(times):
    return max(times, default=0)
''',
    "test_report.py": """\
import unittest

from report import daily_report
from stats import average


class ReportTest(unittest.TestCase):
    def test_average(self):
        self.assertEqual(average([10, 20, 45]), 25)

    def test_average_of_nothing(self):
        self.assertEqual(average([]), 0)

    def test_busy_day(self):
        self.assertEqual(daily_report([20, 45]), "2 requests, average 32.5 ms, slowest 45 ms")

    def test_quiet_day(self):
        self.assertEqual(daily_report([]), "0 requests, average 0.0 ms, slowest 0 ms")
""",
}


def make_project(*, workflow: bool = False) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="selfmend-demo-"))
    if workflow:
        (folder / _PLAN).write_bytes(files(__package__).joinpath("demo_plan.txt").read_bytes())
    else:
        write_project(folder)
    with open_home(folder) as home:
        (home.folder / _NOTE).write_bytes(bytes(folder))
    return folder


async def repair(folder: Path, given: Mapping[str, Any], watcher: Watcher) -> Result:
    check = CHECK.replace("python", shlex.quote(sys.executable), 1)
    free = {"agent": "local", "max_attempts": ATTEMPTS, "plateau": ATTEMPTS}
    free["interventions"] = False  # They would run out, and ask a question, before the attempts do.
    settings = {"check": check, **({} if given.get("agent") else free)}
    settings |= {name: value for name, value in given.items() if value is not None}
    return await fix(folder, TASK, settings, watcher)


async def heal(folder: Path, given: Mapping[str, Any], watcher: Watcher) -> Result:
    inputs = {"rewriter": given["agent"][0]} if given.get("agent") else {}
    return await plans.run(folder, "run", folder / _PLAN, inputs, given, watcher)


def latest_project() -> Path | None:
    """The folder of the latest demo, if it is still there."""
    try:
        folder = Path(os.fsdecode((home_folder() / _NOTE).read_bytes()))
    except OSError:
        return None
    return folder if folder.is_dir() else None


def write_project(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in _FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
