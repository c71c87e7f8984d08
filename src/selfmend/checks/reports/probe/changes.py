"""For the review: notes which changed lines run, and tries the tests' calls on nearby inputs."""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
from types import FrameType
from typing import Any

from .channel import FOLDER, project_path
from .nearby import Explorer

WATCH = json.loads((FOLDER / "review" / "watch.json").read_text(encoding="utf-8"))
STARTS_A_PROCESS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.exec")
_dumps = json.dumps  # Bound now, because tests replace it.


class ChangeTracer:
    def __init__(self) -> None:
        self.file = (FOLDER / "review" / f"{os.getpid()}.events").open("ab", buffering=0)
        self.lines = {path: set(lines) for path, lines in WATCH["lines"].items()}
        self.tests = set(WATCH["tests"])
        self.paths: dict[str, str | None] = {}
        self.ran: set[tuple[str, int]] = set()
        self.explorer = Explorer(self) if WATCH.get("near") else None
        self.in_test = self.is_exploring = False

    def start(self) -> None:
        sys.addaudithook(self._on_audit)
        atexit.register(self._end)
        threading.settrace(self.on_call)
        sys.settrace(self.on_call)

    def send(self, **fields: Any) -> None:
        self.file.write(_dumps(fields).encode() + b"\n")

    def path_of(self, frame: FrameType) -> str | None:
        name = frame.f_code.co_filename
        if name not in self.paths:
            self.paths[name] = project_path(name)
        return self.paths[name]

    def on_call(self, frame: FrameType, event: str, _: object) -> Any:
        path = self.path_of(frame)
        if path is None:
            return None
        if path in self.tests:
            self.in_test = True
        elif self.explorer and not self.is_exploring and self._is_called_by_a_test(frame):
            self.explorer.explore(frame)
        return self._on_line if path in self.lines else None

    def _is_called_by_a_test(self, frame: FrameType) -> bool:
        return frame.f_back is not None and self.path_of(frame.f_back) in self.tests

    def _on_line(self, frame: FrameType, event: str, _: object) -> Any:
        path, line = self.path_of(frame) or "", frame.f_lineno
        if event == "line" and line in self.lines[path] and (path, line) not in self.ran:
            self.ran.add((path, line))
            if not self.is_exploring:
                self.send(path=path, line=line)
        return self._on_line

    def _on_audit(self, event: str, _: object) -> None:
        """A test's own processes are not traced, and another tracer displaces this one."""
        if event in STARTS_A_PROCESS and self.in_test and not self.is_exploring:
            self.send(lost=event)

    def _end(self) -> None:
        self.send(**{"ended" if sys.gettrace() == self.on_call else "lost": True})
