"""Locks that the system frees when their holder dies, and threads that never outlast them."""

import asyncio
import fcntl
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
POLL_SECONDS = 0.02


@contextmanager
def try_lock(path: Path) -> Iterator[bool]:
    """Yields whether the lock is ours. Two tasks of one process exclude each other too."""
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            held = False
        else:
            held = True
        yield held


@asynccontextmanager
async def lock(path: Path) -> AsyncIterator[None]:
    while True:
        with try_lock(path) as held:
            if held:
                yield
                return
        await asyncio.sleep(POLL_SECONDS)


async def in_thread(work: Callable[..., T], *args: object) -> T:
    """Like `asyncio.to_thread`, but a cancellation waits, so no lock is let go in mid-write."""
    result = asyncio.get_running_loop().run_in_executor(None, work, *args)
    try:
        return await asyncio.shield(result)
    finally:
        while not result.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([result])
