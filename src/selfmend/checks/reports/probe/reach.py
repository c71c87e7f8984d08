"""Notes which of the project's functions each test runs, where selfmend has asked for that."""

from __future__ import annotations

import sys
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .channel import SETTINGS, Channel, project_path

if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FrameType

# A test has met most of its functions by then, and goes on at full speed.
MAX_EVENTS = 200_000


class Reach:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.called: dict[int, CodeType] = {}
        self.events = 0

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
        called, self.called = self.called, {}
        if places := {(project_path(c.co_filename), c.co_firstlineno) for c in called.values()}:
            self.channel.send("reach", outcome=outcome, trace=[one for one in places if one[0]])

    def _note(self, frame: FrameType, event: str, _: object) -> None:
        self.events += 1
        if event == "call" and frame.f_code.co_name != "__repr__":  # Any failed assert calls that.
            self.called[id(frame.f_code)] = frame.f_code  # Hashing code takes long.
        if self.events > MAX_EVENTS:
            sys.setprofile(None)
