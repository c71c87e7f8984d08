"""Starts an agent that is a program, in the sandbox."""

import os
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from selfmend.core.backend import Request


@dataclass(frozen=True)
class Footprint:
    """What an agent's program keeps outside the working copy. A path may start with `~`."""

    state: tuple[str, ...] = ()
    """Files and folders that it reads and writes: its login, conversations and caches."""
    settings: tuple[str, ...] = ()
    """What it may only read, even inside `state`, since it names programs that run later."""


@dataclass(frozen=True)
class Launch:
    """All that starting the program takes, for one request."""

    folder: Path
    """Where to start it: the request's folder, or an empty one."""
    scratch: Path
    """For files that its arguments name. It is deleted afterwards."""
    env: dict[str, str]
    confined: bool
    """Whether the sandbox holds it, so that it needs none of its own."""
    command: Callable[[Sequence[str]], list[str]]
    """From the program's own arguments to those that are to be run."""


@asynccontextmanager
async def launching(request: Request, footprint: Footprint = Footprint()) -> AsyncIterator[Launch]:
    """A place for the program. It must have ended before the block does."""
    with tempfile.TemporaryDirectory(prefix="selfmend-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        (empty := scratch / "empty").mkdir()
        folder = request.folder or empty
        env = {**os.environ, **(request.env or {}), "PWD": str(folder)}
        yield Launch(folder, scratch, env, False, lambda argv: [*request.launcher, *argv])
