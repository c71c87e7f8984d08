"""Proves that a loop is endless: it came back to the same line in the same state.

That is proof only while the loop reads nothing but its own plain data. A clock, a call, an
iterator or a thread could still end it, so any of those makes the proof give up.
"""

from __future__ import annotations

import dis
import marshal
import math
import sys
import threading
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType

MAX_STEPS = 500
MAX_ITEMS = 2000
PLAIN = (type(None), bool, int, float, str, bytes, tuple, list, dict, set, frozenset)
PURE = (*PLAIN, abs, all, any, chr, divmod, len, max, min, ord, pow, round, sorted, sum, math)
OPAQUE = ("FOR_ITER", "YIELD", "SEND", "IMPORT", "DEREF", "_NAME", "STORE_GLOBAL", "WITH")


def watch(frame: FrameType, on_proof: Callable[[], None]) -> None:
    """Follow `frame` for a few steps, and call `on_proof` from inside it if it goes in circles."""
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
