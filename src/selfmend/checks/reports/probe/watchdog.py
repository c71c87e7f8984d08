"""Stops a test that hangs, so that the others still run. It uses timers, and starts no thread.

A slow test cannot be told from a hung one, so a test is left alone until the check's time is
nearly up, unless there is evidence: a loop proved endless, memory running away, or a function
that has hung another test already.
"""

from __future__ import annotations

import dis
import marshal
import math
import resource
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any, NoReturn

from .channel import SETTINGS, now, project_path
from .explain import Hang

TICK = 0.1
TICKS_BETWEEN_PROOFS = 5
SECONDS_FOR_A_REPEAT = 2.0

ENDLESS = "Hangs: this loop repeats for ever with the same values."
RUNAWAY = "Hangs: it was stopped while its memory use kept growing."
OVERDUE = "Hangs: it was still running when its time was up."

MAX_STEPS = 500
MAX_ITEMS = 2000
PLAIN = (type(None), bool, int, float, str, bytes, tuple, list, dict, set, frozenset)
PURE = (*PLAIN, abs, all, any, chr, divmod, len, max, min, ord, pow, round, sorted, sum, math)
OPAQUE = ("FOR_ITER", "YIELD", "SEND", "IMPORT", "DEREF", "_NAME", "STORE_GLOBAL", "WITH")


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
            _watch_loop(own, lambda: self._stop(ENDLESS, own))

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


def _watch_loop(frame: FrameType, on_proof: Callable[[], None]) -> None:
    """Trace `frame` for a few steps, and call `on_proof` if it repeats a line in the same state.

    That proves a loop endless only while it reads nothing but its own plain data. A clock, a call,
    an iterator or a thread could still end it, so any of those makes the proof give up.
    """
    if sys.gettrace() is not None or threading.active_count() > 1:
        return
    here = (step for step in dis.get_instructions(frame.f_code) if step.offset == frame.f_lasti)
    if any("JUMP" in step.opname and step.argval == step.offset for step in here):
        on_proof()  # `while True: pass` on one line, which gives a tracer no events.
    names = _names_by_line(frame)
    seen: set[tuple[int, bytes]] = set()
    steps = iter(range(MAX_STEPS))

    def give_up(*_: object) -> None:
        sys.settrace(None)
        frame.f_trace = None

    def step(_: FrameType, event: str, __: object) -> Any:
        if event != "line" or next(steps, None) is None:
            return give_up()
        state = _state(frame, names.get(frame.f_lineno))
        if state is None:
            seen.clear()
        elif (frame.f_lasti, state) in seen:
            give_up()
            on_proof()
        else:
            seen.add((frame.f_lasti, state))
        return step

    frame.f_trace = step
    sys.settrace(lambda *_: seen.clear())


def _names_by_line(frame: FrameType) -> dict[int, set[str] | None]:
    """The local variables that each line uses; None for a line that uses anything else."""
    lines: dict[int, set[str] | None] = {}
    starts = dict(dis.findlinestarts(frame.f_code))
    line = frame.f_code.co_firstlineno
    for instruction in dis.get_instructions(frame.f_code):
        line = starts.get(instruction.offset) or line
        names = lines.setdefault(line, set())
        operation, argument = instruction.opname, instruction.argval
        if operation == "LOAD_GLOBAL":
            value = frame.f_globals.get(argument, frame.f_builtins.get(argument))
            if not any(value is pure for pure in PURE):
                lines[line] = None
        elif any(word in operation for word in OPAQUE):
            lines[line] = None
        elif "FAST" in operation and names is not None:
            names.update(argument if isinstance(argument, tuple) else [argument])
    return lines


def _state(frame: FrameType, used: set[str] | None) -> bytes | None:
    values = frame.f_locals
    plain = {name: value for name, value in values.items() if type(value) in PLAIN}
    if used is None or any(name in values and name not in plain for name in used):
        return None
    if sum(len(value) for value in plain.values() if hasattr(value, "__len__")) > MAX_ITEMS:
        return None
    try:
        return marshal.dumps(plain, 2)  # It refuses objects at any depth.
    except ValueError:
        return None
