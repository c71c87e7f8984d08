"""Repairs a small buggy project, or lets a workflow mend itself, live."""

import os
import shlex
import sys
import tempfile
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from selfmend.api import demo_project, plans
from selfmend.api.home import open_home
from selfmend.api.launch import Watcher
from selfmend.api.results import Result
from selfmend.api.tasks import fix
from selfmend.workspace.state import home_folder

# The smallest model is right only now and then, and each of its attempts takes seconds.
ATTEMPTS = 30
_PLAN = "self_healing.py"
_NOTE = "latest-demo"


def make_project(*, workflow: bool = False) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="selfmend-demo-"))
    if workflow:
        (folder / _PLAN).write_bytes(files(__package__).joinpath("demo_plan.txt").read_bytes())
    else:
        demo_project.write(folder)
    with open_home(folder) as home:
        (home.folder / _NOTE).write_bytes(bytes(folder))
    return folder


async def repair(folder: Path, given: Mapping[str, Any], watcher: Watcher) -> Result:
    check = demo_project.CHECK.replace("python", shlex.quote(sys.executable), 1)
    free = {"agent": "local", "max_attempts": ATTEMPTS, "plateau": ATTEMPTS}
    free["interventions"] = False  # They would run out, and ask a question, before the attempts do.
    settings = {"check": check, **({} if given.get("agent") else free)}
    settings |= {name: value for name, value in given.items() if value is not None}
    return await fix(folder, demo_project.TASK, settings, watcher)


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
