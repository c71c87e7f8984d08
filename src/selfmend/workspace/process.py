"""Runs a command so that nothing it starts outlives it, or us."""

import asyncio
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from selfmend.core.check import Completed
from selfmend.workspace import guardians
from selfmend.workspace.output import Pipe

SHELL = ("/bin/sh", "-c")
TIMED_OUT = 124


async def run(
    command: str | Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: str | None = None,
    timeout: float | None = None,
    on_line: Callable[[str], None] | None = None,
    merge_stderr: bool = False,
) -> Completed:
    """Run a program, or a string in the shell. However this ends, its whole tree ends first.

    Exit codes are a shell's: 127 for a missing program, 128 + N for signal N, 124 for a timeout.
    `on_line` gets each line of standard output, without its ending.
    """
    argv = [*SHELL, command] if isinstance(command, str) else list(command)
    started = time.monotonic()
    with Pipe(on_line) as out, Pipe() as err, _input(stdin) as source, guardians.hire() as parent:
        streams = (source, out.writer, (out if merge_stderr else err).writer)
        exited = await parent.start(argv, cwd, env, streams)
        endings: list[asyncio.Future[Any]] = [exited, out.broken]
        try:
            ended, _ = await asyncio.wait(endings, timeout=timeout, return_when="FIRST_COMPLETED")
            if not ended:  # After Ctrl-Z, the timer is heard before an exit that came in time.
                ended, _ = await asyncio.wait([exited], timeout=0.01)
        finally:
            exit_code = await parent.stop()
        return Completed(
            exit_code=exit_code if ended else TIMED_OUT,
            stdout=out.finish(),
            stderr=err.finish(),
            seconds=time.monotonic() - started,
            timed_out=not ended,
        )


@contextmanager
def _input(text: str | None) -> Iterator[int]:
    """A nameless file rather than a pipe, so that no size of input can block either side."""
    with Path(os.devnull).open("rb") if text is None else tempfile.TemporaryFile() as file:
        if text:
            file.write(text.encode(errors="replace"))
            file.flush()
            file.seek(0)
        yield file.fileno()
