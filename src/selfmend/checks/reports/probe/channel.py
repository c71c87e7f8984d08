"""The way back to selfmend: a file of events for each session, written as they happen."""

from __future__ import annotations

import json
import os
import time
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterator

FOLDER = Path(__file__).parent.parent
STARTED_IN = Path.cwd()
SETTINGS = json.loads((FOLDER / "settings.json").read_text(encoding="utf-8"))

# Bound now, because tests replace these.
_write, _dumps, now = os.write, json.dumps, time.time


class Channel:
    busy = False
    """Whether a session is open in this process. One that starts meanwhile belongs to a test."""

    def __init__(self) -> None:
        path = FOLDER / "results" / f"{time.time_ns()}-{os.getpid()}.events"
        self.descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        Channel.busy = True

    def send(self, kind: str, **fields: Any) -> None:
        line = _dumps({"kind": kind, **fields}, ensure_ascii=False) + "\n"
        _write(self.descriptor, line.encode("utf-8", "replace"))

    def close(self) -> None:
        os.close(self.descriptor)
        Channel.busy = False


@contextmanager
def hidden() -> Iterator[None]:
    """Take selfmend's additions out of the environment, so a test's own runs are not counted."""
    changed = {}
    for name, addition in SETTINGS["additions"].items():
        value = os.environ.get(name, "")
        if addition in value:
            rest = value.replace(addition + (":" if name == "PYTHONPATH" else " "), "")
            rest = rest.replace(addition, "")
            changed[name] = (value, rest)
            os.environ[name] = rest
            if not rest:
                del os.environ[name]
    try:
        yield
    finally:
        for name, (value, rest) in changed.items():
            if os.environ.get(name, "") == rest:
                os.environ[name] = value


def project_path(filename: str) -> str | None:
    """A file's path within the project, or None for the files of Python and of dependencies."""
    # Before Python 3.9 a script's path is relative; so is that of a compiled library's source.
    if "site-packages" not in filename and (filename[:1] == "/" or filename.endswith(".py")):
        path = os.path.normpath(STARTED_IN / filename)
        for root in SETTINGS["roots"]:
            if path.startswith(root + "/"):
                return path[len(root) + 1 :]
    return None
