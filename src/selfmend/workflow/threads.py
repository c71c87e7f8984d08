"""Threads for a plan's blocking code. They are reused, and never hold up the exit."""

import asyncio
import os
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from queue import SimpleQueue
from types import FrameType

from selfmend.backends.threads import make_exit

BRIEF_SECONDS = 0.001
"""Most of a plan's code returns sooner than the event loop could be woken for it."""
Settled = tuple[object, BaseException | None]
_idle: list["Worker"] = []
os.register_at_fork(after_in_child=_idle.clear)


class Worker:
    def __init__(self) -> None:
        self.stuck_in: list[tuple[FrameType, int]] = []
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @classmethod
    def hire(cls) -> "Worker":
        try:
            return _idle.pop()
        except IndexError:
            return cls()

    async def do(self, function: Callable[..., object], *arguments: object) -> object:
        """Call the function. A worker that was cancelled is not used again."""
        context, settled = copy_context(), Future[Settled]()

        def job() -> None:
            if settled.set_running_or_notify_cancel():
                outcome: Settled
                try:
                    outcome = (context.run(function, *arguments), None)
                except BaseException as error:
                    outcome = (None, error)
                settled.set_result(outcome)

        self._jobs.put(job)
        try:
            result, error = await _outcome(settled)
        except asyncio.CancelledError:
            self._abandon()
            raise
        _idle.append(self)
        if error:
            raise error
        return result

    def _abandon(self) -> None:
        """Make its code exit at the next line, or an endless loop would slow the run."""
        frame = sys._current_frames().get(self._thread.ident or 0)
        self.stuck_in = list(traceback.walk_stack(frame)) if frame else []
        self._jobs.put(sys.exit)
        make_exit(self._thread)

    def _serve(self) -> None:
        with suppress(SystemExit):
            while True:
                self._jobs.get()()


async def _outcome(settled: Future[Settled]) -> Settled:
    with suppress(TimeoutError):
        return settled.result(BRIEF_SECONDS)
    return await asyncio.wrap_future(settled)
