"""Notes which of the project's functions each test calls, where selfmend has asked for that."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType

from .channel import SETTINGS, Channel, project_path
from .explain import arguments, show

# A test has met most of its functions by then, and goes on at full speed.
MAX_EVENTS = 200_000
RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
NO_DETAILS = ("", "")


class CallTracer:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.events = 0
        self.seen: dict[int, CodeType] = {}  # By id, since hashing code takes long.
        self.first_calls: dict[tuple[str, int], tuple[str, str]] = {}  # With their results.
        self.unfinished: dict[FrameType, tuple[str, int]] = {}

    @contextmanager
    def watch(self) -> Iterator[None]:
        if not SETTINGS["reach"] or sys.getprofile():
            yield
            return
        self.events = 0
        sys.setprofile(self._on_event)
        try:
            yield
        finally:
            sys.setprofile(None)

    def report(self, outcome: str) -> None:
        """Send what has been called since the last report."""
        calls, self.first_calls, self.seen, self.unfinished = self.first_calls, {}, {}, {}
        if calls:
            failed = outcome == "failed"
            details = [(*place, *(call if failed else NO_DETAILS)) for place, call in calls.items()]
            self.channel.send("reach", outcome=outcome, calls=details)

    def _on_event(self, frame: FrameType, event: str, result: object) -> None:
        self.events += 1
        if event == "call" and id(frame.f_code) not in self.seen:
            self._record_call(frame)
        elif event == "return" and frame in self.unfinished:
            place = self.unfinished.pop(frame)
            if result is not None:  # It is also None when an exception leaves the function.
                self.first_calls[place] = (self.first_calls[place][0], show(result))
        if self.events > MAX_EVENTS:
            sys.setprofile(None)

    def _record_call(self, frame: FrameType) -> None:
        code = self.seen[id(frame.f_code)] = frame.f_code
        path = project_path(code.co_filename)
        # A failed assert calls __repr__, which would make that look guilty.
        if path and code.co_name != "__repr__":
            place = (path, code.co_firstlineno)
            if not code.co_name.isidentifier():
                self.first_calls.setdefault(place, NO_DETAILS)
                return
            self.first_calls[place] = (f"{code.co_name}({arguments(frame)})", "")
            if not code.co_flags & RESUMABLE:
                self.unfinished[frame] = place
