"""File locks, and ways to run blocking code from an event loop.

`asyncio.to_thread` suits neither kind of cancellation that is needed here: it returns while the
work goes on, and the interpreter then waits for that work at exit. `in_thread` waits for the work
to end, and a `DaemonThread` abandons it.
"""

import asyncio
import ctypes
import fcntl
import os
import sys
import threading
import traceback
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import copy_context
from pathlib import Path
from queue import SimpleQueue
from types import FrameType
from typing import TypeVar

T = TypeVar("T")
POLL_SECONDS = 0.02
BRIEF_SECONDS = 0.001

_idle: list["DaemonThread"] = []
os.register_at_fork(after_in_child=_idle.clear)


@contextmanager
def try_lock(path: Path, *, shared: bool = False) -> Iterator[bool]:
    """Yields whether the lock was taken. The system frees it if its holder dies.

    Two tasks of one process exclude each other too.
    """
    with path.open("a+") as file:  # On NFS, a shared lock needs read access.
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            held = False
        else:
            held = True
        yield held


@asynccontextmanager
async def lock(path: Path, *, shared: bool = False) -> AsyncIterator[None]:
    """Waits for the lock without blocking the event loop."""
    while True:
        with try_lock(path, shared=shared) as held:
            if held:
                yield
                return
        await asyncio.sleep(POLL_SECONDS)


async def in_thread(work: Callable[..., T], *args: object) -> T:
    """Runs `work` in a thread. A cancellation waits for it, so no lock is released in mid-write."""
    result = asyncio.get_running_loop().run_in_executor(None, work, *args)
    try:
        return await asyncio.shield(result)
    finally:
        while not result.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([result])


async def in_daemon_thread(work: Callable[[], T]) -> T:
    """Runs `work` in a thread. If cancelled, it holds up neither the caller nor the exit."""
    return (await settled(work)).result()


async def settled(work: Callable[[], T], *, interrupt: bool = False) -> Future[T]:
    """Like `in_daemon_thread`, but returns a finished future, whose exception is as it was raised.

    With `interrupt`, cancelled work exits at its next line, so that an endless loop does not
    compete for the interpreter for the rest of the run.
    """
    return await DaemonThread.take().settle(work, interrupt=interrupt)


class DaemonThread:
    """A reusable thread that runs one call at a time. It is discarded if a call is cancelled."""

    def __init__(self) -> None:
        self.stuck_in: list[tuple[FrameType, int]] = []
        """Its stack at the moment that it was interrupted."""
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @classmethod
    def take(cls) -> "DaemonThread":
        """An idle thread, or a new one. It is idle again after one call."""
        try:
            return _idle.pop()
        except IndexError:
            return cls()

    async def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Calls a plan's code, most of which returns before the event loop could be woken."""
        outcome = self.settle(lambda: function(*arguments), interrupt=True, block=BRIEF_SECONDS)
        return (await outcome).result()

    async def settle(
        self, work: Callable[[], T], *, interrupt: bool, block: float = 0
    ) -> Future[T]:
        """See `settled`. The event loop is blocked for up to `block` seconds before it waits."""
        context, outcome = copy_context(), Future[T]()

        def job() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    result = context.run(work)
                except BaseException as error:
                    outcome.set_exception(error)
                else:
                    outcome.set_result(result)

        self._jobs.put(job)
        try:
            await _until_done(outcome, block)
        except asyncio.CancelledError:
            outcome.cancel()
            if interrupt:
                self._interrupt()
            self._jobs.put(sys.exit)
            raise
        _idle.append(self)
        return outcome

    def _interrupt(self) -> None:
        """Raises `SystemExit` in the thread, at its next line of Python."""
        if frame := sys._current_frames().get(ident := self._thread.ident or 0):
            self.stuck_in = list(traceback.walk_stack(frame))
            raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
            raise_in(ctypes.c_ulong(ident), ctypes.py_object(SystemExit))

    def _serve(self) -> None:
        with suppress(SystemExit):
            while True:
                self._jobs.get()()


async def _until_done(outcome: Future[T], block: float) -> None:
    # `asyncio.wrap_future` would convert some exceptions, and cannot carry `StopIteration`.
    if block:
        with suppress(TimeoutError):
            outcome.exception(block)
            return
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
            loop.call_soon_threadsafe(done.set)

    outcome.add_done_callback(wake)
    await done.wait()
