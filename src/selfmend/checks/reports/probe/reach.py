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
        self.in_repr: FrameType | None = None

    @contextmanager
    def watch(self) -> Iterator[None]:
        if not SETTINGS["reach"] or sys.getprofile():
            yield
            return
        self.events, self.in_repr = 0, None
        sys.setprofile(self._on_event)
        try:
            yield
        finally:
            sys.setprofile(None)

    def report(self, test: str, outcome: str) -> None:
        """Send what has been called since the last report."""
        calls, self.first_calls, self.seen, self.unfinished = self.first_calls, {}, {}, {}
        if calls:
            failed = outcome == "failed"
            details = [(*place, *(call if failed else NO_DETAILS)) for place, call in calls.items()]
            self.channel.send("reach", id=test, outcome=outcome, calls=details)

    def _on_event(self, frame: FrameType, event: str, result: object) -> None:
        self.events += 1
        if self.in_repr:
            if event == "return" and frame is self.in_repr:
                self.in_repr = None
        elif event == "call" and frame.f_code.co_name == "__repr__":
            self.in_repr = frame  # A failed assert calls it, which would make its callees suspect.
        elif event == "call" and id(frame.f_code) not in self.seen:
            self._record_call(frame)
        elif event == "return" and frame in self.unfinished:
            place = self.unfinished.pop(frame)
            if result is not None:  # It is also None when an exception leaves the function.
                self.first_calls[place] = (self.first_calls[place][0], show(result))
        if self.events > MAX_EVENTS:
            sys.setprofile(None)

    def _record_call(self, frame: FrameType) -> None:
        code = self.seen[id(frame.f_code)] = frame.f_code
        if path := project_path(code.co_filename):
            place = (path, code.co_firstlineno)
            if not code.co_name.isidentifier():
                self.first_calls.setdefault(place, NO_DETAILS)
                return
            self.first_calls[place] = (f"{code.co_name}({arguments(frame)})", "")
            if not code.co_flags & RESUMABLE:
                self.unfinished[frame] = place
