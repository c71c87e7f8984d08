"""Stops a test that hangs, so that the others still run. It uses timers, and starts no thread.

A slow test cannot be told from a hung one, so a test is left alone until the check's time is
nearly up, unless there is evidence: a loop proved endless, memory running away, or a function
that has hung another test already.
"""

from __future__ import annotations

import resource
import signal
import sys
import threading
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

from . import loops
from .channel import SETTINGS, now, project_path
from .explain import Hang

if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FrameType

TICK = 0.1
TICKS_BETWEEN_PROOFS = 5
SECONDS_FOR_A_REPEAT = 2.0

ENDLESS = "Hangs: this loop repeats for ever with the same values."
RUNAWAY = "Hangs: it was stopped while its memory use kept growing."
OVERDUE = "Hangs: it was still running when its time was up."


class Watchdog:
    def __init__(self) -> None:
        self.hang: Hang | None = None
        """What stopped the current test, even if the test swallowed it."""
        self.hangs = 0
        self.hung_in: set[CodeType] = set()
        self.started = self.due = 0.0
        self.ticks = self.memory = 0

    @contextmanager
    def guard(self) -> Iterator[None]:
        self.hang, self.ticks, self.memory, self.started = None, 0, _peak_memory(), now()
        left = SETTINGS["deadline"] - self.started
        allowed = max(left - SETTINGS["reserve"], left / 3, 2 * TICK)
        self.due = self.started + allowed
        # Only a busy process gets the first signal, so a waiting test is not disturbed.
        busy = _timer(signal.ITIMER_VIRTUAL, signal.SIGVTALRM, TICK, self._on_busy)
        first = min(allowed, self._repeat_allowance()) if self.hangs else allowed
        with busy, _timer(signal.ITIMER_REAL, signal.SIGALRM, first, self._on_clock):
            yield

    def _repeat_allowance(self) -> float:
        """Shrinks with each hang and with the time left, so that any number of them fits."""
        left = float(SETTINGS["deadline"]) - self.started
        return max(min(SECONDS_FOR_A_REPEAT / self.hangs, left / 30), TICK / 4)

    def _on_clock(self, _: int, frame: FrameType | None) -> None:
        own = _own_frame(frame)
        late = self.hangs and now() - self.started >= self._repeat_allowance()
        if self.hang or now() + TICK >= self.due or (late and own and own.f_code in self.hung_in):
            self._stop(OVERDUE, own)

    def _on_busy(self, number: int, frame: FrameType | None) -> None:
        self._on_clock(number, frame)
        own = _own_frame(frame)
        self.ticks += 1
        if _peak_memory() - self.memory > SETTINGS["memory"]:
            self._stop(RUNAWAY, own)
        if own and own is frame and self.ticks % TICKS_BETWEEN_PROOFS == 1:
            loops.watch(own, lambda: self._stop(ENDLESS, own))

    def _stop(self, reason: str, frame: FrameType | None) -> NoReturn:
        if self.hang is None:
            self.hang = Hang(reason)
            self.hangs += 1
        if frame:
            self.hung_in.add(frame.f_code)
        raise self.hang


@contextmanager
def _timer(timer: int, number: int, first: float, handler: Any) -> Iterator[None]:
    """Set a timer, unless the project or a plugin has a use for it."""
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(number) != signal.SIG_DFL:
        yield
        return
    signal.signal(number, handler)
    signal.siginterrupt(number, timer == signal.ITIMER_REAL)
    signal.setitimer(timer, first, TICK if timer == signal.ITIMER_VIRTUAL else 5 * TICK)
    try:
        yield
    finally:
        if signal.getsignal(number) == handler:
            signal.setitimer(timer, 0)
            signal.signal(number, signal.SIG_DFL)
        elif signal.getitimer(timer)[1]:
            signal.setitimer(timer, 0)


def _own_frame(frame: FrameType | None) -> FrameType | None:
    while frame and not project_path(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def _peak_memory() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
