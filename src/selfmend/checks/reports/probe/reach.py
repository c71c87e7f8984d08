"""Notes which of the project's functions each test calls, where selfmend has asked for that."""

from __future__ import annotations

import inspect
import sys
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .channel import SETTINGS, Channel, project_path
from .explain import arguments, show

if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FrameType

# A test has met most of its functions by then, and goes on at full speed.
MAX_EVENTS = 200_000
RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
UNTOLD = ("", "")


class CallTracer:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.events = 0
        self.met: dict[int, CodeType] = {}  # By id, since hashing code takes long.
        self.first_calls: dict[tuple[str, int], tuple[str, str]] = {}  # With their results.
        self.unfinished: dict[FrameType, tuple[str, int]] = {}

    @contextmanager
    def watch(self) -> Iterator[None]:
        if not SETTINGS["reach"] or sys.getprofile():
            yield
            return
        self.events = 0
        sys.setprofile(self._note)
        try:
            yield
        finally:
            sys.setprofile(None)

    def report(self, outcome: str) -> None:
        """Send what has been called since the last report."""
        calls, self.first_calls, self.met, self.unfinished = self.first_calls, {}, {}, {}
        if calls:
            failed = outcome == "failed"
            told = [(*place, *(call if failed else UNTOLD)) for place, call in calls.items()]
            self.channel.send("reach", outcome=outcome, calls=told)

    def _note(self, frame: FrameType, event: str, result: object) -> None:
        self.events += 1
        if event == "call" and id(frame.f_code) not in self.met:
            self._meet(frame)
        elif event == "return" and frame in self.unfinished:
            place = self.unfinished.pop(frame)
            if result is not None:  # It is also None when an exception leaves the function.
                self.first_calls[place] = (self.first_calls[place][0], show(result))
        if self.events > MAX_EVENTS:
            sys.setprofile(None)

    def _meet(self, frame: FrameType) -> None:
        code = self.met[id(frame.f_code)] = frame.f_code
        path = project_path(code.co_filename)
        # A failed assert calls __repr__, which would make that look guilty.
        if path and code.co_name != "__repr__":
            place = (path, code.co_firstlineno)
            if not code.co_name.isidentifier():
                self.first_calls.setdefault(place, UNTOLD)
                return
            self.first_calls[place] = (f"{code.co_name}({arguments(frame)})", "")
            if not code.co_flags & RESUMABLE:
                self.unfinished[frame] = place
