"""Runs a command so that nothing it starts outlives it, or us."""

import asyncio
import marshal
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from selfmend.core.check import Completed
from selfmend.workspace import guardian
from selfmend.workspace.output import Pipe

SHELL = ("/bin/sh", "-c")
TIMED_OUT = 124
KILLED = 128 + signal.SIGKILL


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
    with (
        Pipe(on_line) as out,
        Pipe() as err,
        _input(stdin) as source,
        _Guardian(source, out.writer, (out if merge_stderr else err).writer) as parent,
    ):
        await parent.start(argv, cwd, env)
        endings: list[asyncio.Future[Any]] = [parent.exit_code, out.broken]
        try:
            ended, _ = await asyncio.wait(endings, timeout=timeout, return_when="FIRST_COMPLETED")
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
    if text is None:
        yield subprocess.DEVNULL
        return
    with tempfile.TemporaryFile() as file:
        file.write(text.encode(errors="replace"))
        file.flush()
        file.seek(0)
        yield file.fileno()


class _Guardian:
    """Our end of the line to a `guardian` process."""

    def __init__(self, stdin: int, stdout: int, stderr: int) -> None:
        self._loop = asyncio.get_running_loop()
        self._marker = f"SELFMEND_CHILD_{secrets.token_hex(8)}"
        self._line, theirs = socket.socketpair()
        self._line.setblocking(False)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", guardian.__file__, str(theirs.fileno())],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.exit_code: asyncio.Future[int] = self._loop.create_future()
        self._loop.add_reader(self._line, self._hear)

    def __enter__(self) -> "_Guardian":
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.remove_reader(self._line)
        self._line.close()
        self._process.wait()

    async def start(self, argv: list[str], cwd: Path, env: Mapping[str, str]) -> None:
        paths = [str(entry) for entry in sys.path]
        job = ([os.fspath(word) for word in argv], str(cwd), dict(env), self._marker, paths)
        with suppress(ConnectionError):
            await self._loop.sock_sendall(self._line, marshal.dumps(job))

    async def stop(self) -> int:
        if not self.exit_code.done():
            with suppress(OSError):
                self._line.shutdown(socket.SHUT_WR)
            self._process.send_signal(signal.SIGCONT)
        return await asyncio.shield(self.exit_code)

    def _hear(self) -> None:
        self._loop.remove_reader(self._line)
        answer = b""
        with suppress(ConnectionError):
            answer = self._line.recv(16)
        if not answer:  # Something killed the guardian, so its work falls to us.
            guardian.sweep(self._process.pid, self._marker)
        self.exit_code.set_result(int(answer or KILLED))
