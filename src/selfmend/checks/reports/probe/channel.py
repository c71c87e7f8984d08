"""Writes a test session's events to a file as they happen, for selfmend to read."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent.parent
STARTED_IN = Path.cwd()
SETTINGS = json.loads((FOLDER / "settings.json").read_text(encoding="utf-8"))
ONLY = frozenset(SETTINGS["only"])
"""The ids of the tests to run. Empty for all of them."""
KEEP_GOING = (FOLDER / "keep-going").exists()
"""Some tests may fail, so a failure must neither stop the run nor set its exit code."""
EXPECTED_TO_FAIL = "expected to fail"

# Bound now, because tests replace these. Libraries that freeze time leave os.times alone.
_dumps, _times = json.dumps, os.times
_EPOCH = time.time() - _times().elapsed


def now() -> float:
    return _EPOCH + _times().elapsed


class Channel:
    busy = False
    """Whether a session is open in this process. One that starts meanwhile belongs to a test."""

    def __init__(self) -> None:
        path = FOLDER / "results" / f"{time.time_ns()}-{os.getpid()}.events"
        self.file = path.open("ab", buffering=0)
        Channel.busy = True

    def send(self, kind: str, **fields: Any) -> None:
        line = _dumps({"kind": kind, **fields}, ensure_ascii=False) + "\n"
        self.file.write(line.encode("utf-8", "replace"))

    def close(self) -> None:
        self.file.close()
        Channel.busy = False


@contextmanager
def hidden() -> Iterator[None]:
    """Take selfmend's additions out of the environment, so a test's own runs are not counted."""
    changed = {}
    for name, addition in SETTINGS["additions"].items():
        value = os.environ.get(name, "")
        if addition in value:
            rest = value.replace(addition + (":" if name.endswith("PATH") else " "), "")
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


def root_of(config: Any) -> str:
    return str(getattr(config, "rootpath", None) or config.rootdir)


def full_id(item: Any) -> str:
    """A pytest item's id from the project's root, which need not be pytest's."""
    path, separator, rest = item.nodeid.partition("::")
    return f"{project_path(f'{root_of(item.config)}/{path}')}{separator}{rest}"
