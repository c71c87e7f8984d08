"""Repeats a test's call of the project's code, with each argument varied a little.

The calls are made in a forked process that has no open files and may not write, connect or start
anything, since nobody meant the code to run on these inputs.
"""

from __future__ import annotations

import copy
import hashlib
import inspect
import os
import re
import resource
import signal
import sys
import types
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any

from .reach import RESUMABLE

if TYPE_CHECKING:
    from .changes import ChangeTracer

MAX_CALLS = 60
MAX_NEIGHBOURS = 24
MAX_TEXT = 2_000
MAX_PARTS = 3_000
SECONDS_IN_ALL = 2.5
SECONDS_FOR_A_CALL = 1
"""These two are processor time, so that a busy machine gets the same findings."""
SECONDS_TO_WAIT = 8
WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
EFFECTS = re.compile(
    r"os\.(?!listdir|scandir|walk|putenv|unsetenv)|(?:subprocess|socket|shutil|ctypes|sqlite3|pty)\."
    r"|signal\.|syslog\.|fcntl\.|resource\."
)
_fork, _wait, _exit = os.fork, os.wait4, os._exit  # Bound now, because tests replace these.


class Explorer:
    def __init__(self, tracer: ChangeTracer) -> None:
        self.tracer = tracer
        self.seen: set[str] = set()
        self.seconds = 0.0

    def explore(self, frame: types.FrameType) -> None:
        """`frame` is that of a call which is about to begin."""
        code = frame.f_code
        is_spent = len(self.seen) >= MAX_CALLS or self.seconds > SECONDS_IN_ALL
        if is_spent or code.co_flags & RESUMABLE or not code.co_flags & inspect.CO_OPTIMIZED:
            return
        with suppress(Exception):  # Whatever the arguments are, the test must go on.
            call = Call(frame)
            if call.text() in self.seen or not any(map(is_plain, call.given.values())):
                return
            self.seen.add(call.text())
            if not (child := _fork()):
                try:
                    self._confine()
                    self.tracer.send(**self._results(call))
                finally:
                    _exit(0)
            usage = _wait(child, 0)[2]
            self.seconds += usage.ru_utime + usage.ru_stime

    def _confine(self) -> None:
        self.tracer.is_exploring = True
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(SECONDS_TO_WAIT)
        signal.setitimer(signal.ITIMER_PROF, SECONDS_FOR_A_CALL)
        own, null = self.tracer.file.fileno(), os.open(os.devnull, os.O_RDWR)
        for name in os.listdir("/dev/fd"):  # noqa: PTH208
            if int(name) not in (own, null):
                os.dup2(null, int(name))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        sys.dont_write_bytecode = True
        sys.addaudithook(_refuse_effects)

    def _results(self, call: Call) -> dict[str, Any]:
        near = {
            name: {
                "value": value if isinstance(value, (str, int, float)) else repr(value),
                "tried": [
                    {"value": repr(other)[:60], **self._outcome(call, {name: other})}
                    for other in islice(neighbours(value), MAX_NEIGHBOURS)
                ],
            }
            for name, value in call.given.items()
            if is_plain(value)
        }
        return {**self._outcome(call, {}), "near": near}

    def _outcome(self, call: Call, varied: dict[str, Any]) -> dict[str, Any]:
        self.tracer.ran = set()
        # Tracing is off within a tracer, which this still is, unless it is asked for.
        result = sys.call_tracing(self._traced, (call, varied))
        return {"call": call.text(varied), "result": result, "lines": sorted(self.tracer.ran)}

    def _traced(self, call: Call, varied: dict[str, Any]) -> str:
        sys.settrace(self.tracer.on_call)
        return call.result(varied)


def _refuse_effects(event: str, details: tuple[Any, ...]) -> None:
    if EFFECTS.match(event) or (event == "open" and details[2] & WRITES):
        raise PermissionError(event)


class Call:
    """A function and its arguments, as a frame has them before its first line."""

    def __init__(self, frame: types.FrameType) -> None:
        code, values = frame.f_code, frame.f_locals
        cells = tuple(types.CellType(values.get(name)) for name in code.co_freevars)
        self.function = types.FunctionType(code, frame.f_globals, closure=cells)
        names, rest, options = inspect.getargs(code)
        positional = {name: values[name] for name in names[: code.co_argcount]}
        if rest:
            positional.update((f"{rest}[{at}]", one) for at, one in enumerate(values[rest]))
        self.count = len(positional)
        self.given = {**positional, **{name: values[name] for name in names[code.co_argcount :]}}
        self.given.update(values[options] if options else {})

    def text(self, varied: dict[str, Any] | None = None) -> str:
        values = {**self.given, **(varied or {})}.values()
        shown = (repr(one) if is_plain(one) else type(one).__name__ for one in values)
        return f"{self.function.__name__}({', '.join(shown)})"

    def result(self, varied: dict[str, Any]) -> str:
        """A digest of what the call returns or raises, and of what it does to its arguments."""
        given = {**self.given, **varied}
        given = {name: copy.deepcopy(one) if is_plain(one) else one for name, one in given.items()}
        pairs = list(given.items())
        try:
            result = self.function(
                *(one for _, one in pairs[: self.count]), **dict(pairs[self.count :])
            )
            if isinstance(result, types.GeneratorType):
                result = list(islice(result, MAX_PARTS))
            parts = _parts(list(given.values()) if result is None else result)
            return hashlib.sha256(ascii(list(islice(parts, MAX_PARTS))).encode()).hexdigest()[:16]
        except BaseException as error:
            return f"raises {type(error).__name__}"


def _parts(value: Any) -> Iterator[Any]:
    """The contents of any object, without its address."""
    waiting, seen = [value], {}
    while waiting:
        one = waiting.pop()
        yield type(one).__name__
        if isinstance(one, (str, bytes, int, float, type(None))):
            yield one
        elif id(one) not in seen and not callable(one) and not inspect.ismodule(one):
            seen[id(one)] = one
            slots = [name for kind in type(one).__mro__ for name in getattr(kind, "__slots__", ())]
            inner = [
                *getattr(one, "__dict__", {}).values(),
                *(getattr(one, n, None) for n in slots),
            ]
            if isinstance(one, (list, tuple, dict)):
                inner += one.items() if isinstance(one, dict) else one
            elif isinstance(one, (set, frozenset)):
                inner += sorted(one, key=repr)
            elif not inner:
                yield re.sub(r"0x[0-9a-f]+", "", repr(one))
            waiting += inner


def is_plain(value: Any, depth: int = 3) -> bool:
    if type(value) in (list, tuple, dict):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return depth > 0 and len(items) <= 100 and all(is_plain(one, depth - 1) for one in items)
    if type(value) in (str, bytes):
        return len(value) <= MAX_TEXT
    return type(value) in (int, float, bool, type(None))


def neighbours(value: Any) -> Iterator[Any]:
    """Values like this one, the same on every run."""
    seen = {repr(value)}
    for other in _variations(value):
        if repr(other) not in seen:
            seen.add(repr(other))
            yield other


def _variations(value: Any) -> Iterator[Any]:
    if type(value) is int:
        yield from (
            value + step for step in (1, -1, 2, -2, 3, -3, 4, -4, 7, 10, -10, 12, 60, 100, 400)
        )
        yield from (
            value + 1000,
            value * 2,
            value * 3,
            value * 5,
            value * 10,
            value // 2,
            value * value,
            -value,
        )
    elif type(value) is float:
        # A fix of rounding changes only a very narrow region.
        yield from (value * (1 + step) for step in (1e-12, -1e-12, 1e-9, -1e-9, 1e-6, -1e-6))
        yield from (value + step for step in (1, -1, 2, -2, 0.1, -0.1, 0.01, -0.01, 0.5, 10))
        yield from (value * 1.001, value * 0.999, value * 2, value * 10, value / 2, -value)
    elif type(value) is str:
        yield from _texts(value)
    elif type(value) is bytes:
        yield from (text.encode("latin-1", "replace") for text in _texts(value.decode("latin-1")))
    elif type(value) is dict:
        for items in _sequences(list(value.values())):
            yield dict(zip(value, items))  # noqa: B905
    elif type(value) in (list, tuple):
        yield from map(type(value), _sequences(list(value)))


def _sequences(items: list[Any]) -> Iterator[list[Any]]:
    yield from (items[::-1], items[1:], items[:-1], items + items[-1:], items + items)
    options = [list(islice(neighbours(item), MAX_NEIGHBOURS)) for item in items]
    for turn in range(MAX_NEIGHBOURS):
        if all(turn < len(some) for some in options):
            yield [some[turn] for some in options]
        for at, some in enumerate(options[:6]):
            yield from ([*items[:at], one, *items[at + 1 :]] for one in some[turn : turn + 1])


def _texts(text: str) -> Iterator[str]:
    """Each keeps most of the text's shape, so that it is likely to be as valid."""
    places = [at for at, character in enumerate(text) if character.isalnum()]
    places = places[:: len(places) // 10 + 1] + places[-1:]
    for at in places:
        yield text[:at] + _next(text[at]) + text[at + 1 :]
    yield from (text.swapcase(), text + text[-1:], text[:1] + text, text[:-1], text[1:])
    yield from (f"{text} ", f" {text}", text + text, text[::-1], "".join(map(_next, text)))
    for at in places:
        yield text[:at] + text[at] + text[at:]


def _next(character: str) -> str:
    if not character.isalnum():
        return character
    return {"z": "a", "Z": "A", "9": "8"}.get(character) or chr(ord(character) + 1)
