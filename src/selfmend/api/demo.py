"""Repairs a small buggy project, live."""

import shlex
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from selfmend.api import demo_project
from selfmend.api.driving import Watcher
from selfmend.api.results import Result
from selfmend.api.tasks import fix

# The smallest model is right only now and then, and each of its attempts takes seconds.
ATTEMPTS = 30


def make_project() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="selfmend-demo-"))
    demo_project.write(folder)
    return folder


async def repair(folder: Path, given: Mapping[str, Any], watcher: Watcher) -> Result:
    check = demo_project.CHECK.replace("python", shlex.quote(sys.executable), 1)
    free = {"agent": "local", "max_attempts": ATTEMPTS, "plateau": ATTEMPTS}
    settings = {"check": check, **({} if given.get("agent") else free)}
    settings |= {name: value for name, value in given.items() if value is not None}
    return await fix(folder, demo_project.TASK, settings, watcher)
