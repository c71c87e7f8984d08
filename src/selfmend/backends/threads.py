"""Blocking work that an event loop can walk away from."""

import asyncio
import contextlib
import contextvars
import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from selfmend.core.backend import OnProgress, Progress

_Result = TypeVar("_Result")


async def in_daemon_thread(work: Callable[[], _Result]) -> _Result:
    """Like `asyncio.to_thread`, but work that was cancelled holds up neither the loop nor exit."""
    return (await settled(work)).result()


async def settled(work: Callable[[], _Result], *, interrupt: bool = False) -> Future[_Result]:
    """The outcome of `work`, with any exception exactly as it was raised.

    With `interrupt`, cancelled work exits at its next line, so that an endless loop does not
    compete for the interpreter for the rest of the run.
    """
    outcome: Future[_Result] = Future()
    loop, finished = asyncio.get_running_loop(), asyncio.Event()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
        with contextlib.suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
            loop.call_soon_threadsafe(finished.set)

    thread = threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True)
    thread.start()
    try:
        await finished.wait()
    finally:
        if interrupt and not outcome.done():
            make_exit(thread)
    return outcome


def make_exit(thread: threading.Thread) -> None:
    """Raise `SystemExit` in it, at its next line of Python."""
    ident, exit_ = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, exit_)


class Relay:
    """Carries progress from a thread to the event loop, for as long as its `with` block lasts."""

    def __init__(self, on_progress: OnProgress) -> None:
        self._on_progress = on_progress
        self._loop = asyncio.get_running_loop()
        self.abandoned = False

    def __enter__(self) -> "Relay":
        return self

    def __exit__(self, *_: object) -> None:
        self.abandoned = True

    def __call__(self, progress: Progress) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._deliver, progress)

    def _deliver(self, progress: Progress) -> None:
        if not self.abandoned:
            self._on_progress(progress)
