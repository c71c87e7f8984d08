"""Runs a command and reads its output in bounded memory. No process outlives the call.

Each command is the child of a `guardian` process, and those are pooled: one takes 20 ms to start,
and a command in a pooled one 3 ms. The standard library's process pools cannot replace this: they
cannot stop one job, and their workers do not end with a killed parent.
"""

import asyncio
import marshal
import os
import re
import resource
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from selfmend.core.check import Completed
from selfmend.workspace import guardian

SHELL = ("/bin/sh", "-c")
TIMED_OUT = 124
KILLED = 128 + signal.SIGKILL
MAX_IDLE_GUARDIANS = 8
LIMITS = [limit for name, limit in vars(resource).items() if name.startswith("RLIMIT_")]

KEPT_BYTES = 2**20
"""How much is kept of an output's start, and again of its end."""
KEPT = "2 MiB"
LINE_BYTES = 2**25
CHUNK_BYTES = 2**16
PIPE_CHUNKS = 32  # More than any pipe holds.
_GAP = re.compile(r"\n\[\.\.\. [\d,]+ bytes left out \.\.\.\](?:\n|$)")


async def run(
    command: str | Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: str | int | None = None,
    timeout: float | None = None,
    on_line: Callable[[str], None] | None = None,
    merge_stderr: bool = False,
    errors: str = "replace",
) -> Completed:
    """Run a program, or a string in the shell. However this ends, its whole tree ends first.

    Exit codes are a shell's: 127 for a missing program, 128 + N for signal N, 124 for a timeout.
    `stdin` is text, or a descriptor to read. `on_line` gets each line of standard output, without
    its ending. `errors` says what becomes of bytes in `stdout` that are not UTF-8.
    """
    argv = [*SHELL, command] if isinstance(command, str) else list(command)
    started = time.monotonic()
    with (
        Pipe(on_line) as out,
        Pipe() as err,
        nullcontext(stdin) if isinstance(stdin, int) else _input(stdin) as source,
        _acquire_guardian() as parent,
    ):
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
            stdout=out.finish(errors),
            stderr=err.finish(),
            seconds=time.monotonic() - started,
            timed_out=not ended,
        )


def is_cut(output: str) -> bool:
    """Whether this is the start and the end of an output that was too long to keep."""
    return len(output) >= KEPT_BYTES // 4 and bool(_GAP.search(output))


@contextmanager
def _input(text: str | None) -> Iterator[int]:
    """A descriptor to read `text` from. It is a file, since a full pipe would block."""
    with Path(os.devnull).open("rb") if text is None else tempfile.TemporaryFile() as file:
        if text:
            file.write(text.encode(errors="replace"))
            file.flush()
            file.seek(0)
        yield file.fileno()


class BoundedOutput:
    """The start and the end of a stream."""

    def __init__(self) -> None:
        self._start = bytearray()
        self._end = bytearray()
        self._dropped = 0

    def add(self, chunk: bytes) -> None:
        room = KEPT_BYTES - len(self._start)
        self._start += chunk[:room]
        self._end += chunk[room:]
        excess = max(0, len(self._end) - KEPT_BYTES)
        del self._end[:excess]
        self._dropped += excess

    def text(self, errors: str) -> str:
        gap = f"\n[... {self._dropped:,} bytes left out ...]\n" if self._dropped else ""
        return (self._start + gap.encode() + self._end).decode(errors=errors)


class Lines:
    """Calls `on_line` with each line, without its ending. An overlong line is cut."""

    def __init__(self, on_line: Callable[[str], None]) -> None:
        self._on_line = on_line
        self._line = bytearray()

    def add(self, chunk: bytes) -> None:
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            self._extend(piece)
            self._emit()
        self._extend(rest)

    def finish(self) -> None:
        if self._line:
            self._emit()

    def _extend(self, piece: bytes) -> None:
        self._line += piece[: LINE_BYTES - len(self._line)]

    def _emit(self) -> None:
        line, self._line = self._line, bytearray()
        self._on_line(line.decode(errors="replace").removesuffix("\r"))


class Pipe:
    """A pipe that the event loop empties. `broken` resolves if `on_line` raises."""

    def __init__(self, on_line: Callable[[str], None] | None = None) -> None:
        self._loop = asyncio.get_running_loop()
        self._excerpt = BoundedOutput()
        self._lines = Lines(on_line) if on_line else None
        self.broken: asyncio.Future[Exception] = self._loop.create_future()

    def __enter__(self) -> Self:
        self._reader, self.writer = os.pipe()
        os.set_blocking(self._reader, False)
        self._loop.add_reader(self._reader, self._read)
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.remove_reader(self._reader)
        os.close(self._reader)
        os.close(self.writer)

    def finish(self, errors: str = "replace") -> str:
        """The output so far. It does not wait for EOF, which another process could delay."""
        for _ in range(PIPE_CHUNKS):
            if not self._read():
                break
        if self.broken.done():
            raise self.broken.result()
        if self._lines:
            self._lines.finish()
        return self._excerpt.text(errors)

    def _read(self) -> bool:
        try:
            chunk = os.read(self._reader, CHUNK_BYTES)
        except BlockingIOError:
            return False
        self._excerpt.add(chunk)
        if self._lines and not self.broken.done():
            try:
                self._lines.add(chunk)
            except Exception as error:
                self.broken.set_result(error)
        return True


class Guardian:
    """A handle on one guardian process, which runs one command at a time."""

    def __init__(self) -> None:
        self._marker = f"SELFMEND_CHILD_{secrets.token_hex(8)}"
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        self._busy = self._dismissed = False
        self._inherited_state = _inherited_state()
        with theirs:
            arguments = [guardian.__file__, theirs.fileno(), self._marker, *sys.path]
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    @property
    def is_free(self) -> bool:
        alive = not self._dismissed and self._process.poll() is None
        return alive and not self._busy and self._inherited_state == _inherited_state()

    async def start(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], streams: Sequence[int]
    ) -> asyncio.Future[int]:
        """Starts a command, and returns a future of its exit code."""
        loop = asyncio.get_running_loop()
        self._busy = True
        self._exit_code: asyncio.Future[int] = loop.create_future()
        loop.add_reader(self._socket, self._read_exit_code)
        variables = {_plain(name): _plain(value) for name, value in env.items()}
        job = ([*map(_plain, argv)], _plain(cwd.absolute()), variables)
        with suppress(ConnectionError):
            socket.send_fds(self._socket, [b"\0"], streams)
            await loop.sock_sendall(self._socket, marshal.dumps(job))
        return self._exit_code

    async def stop(self) -> int:
        if self._busy:
            self._dismiss()
        return await asyncio.shield(self._exit_code)

    def close(self) -> None:
        if self._busy:
            self._exit_code.get_loop().remove_reader(self._socket)
        self._dismiss()
        self._socket.close()
        self._process.wait()

    def _dismiss(self) -> None:
        self._dismissed = True
        if self._process.poll() is None:  # Never so in a fork, whose parent still needs the socket.
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)
            self._process.send_signal(signal.SIGCONT)

    def _read_exit_code(self) -> None:
        self._exit_code.get_loop().remove_reader(self._socket)
        answer = b""
        with suppress(ConnectionError):
            answer = self._socket.recv(16)
        if not answer:  # Something killed the guardian, so we end its processes.
            self._dismissed = True
            guardian.sweep(self._process.pid, self._marker)
        self._busy = False
        self._exit_code.set_result(int(answer or KILLED))


def _plain(text: str | Path) -> str:
    """The text as an exact `str`, since `marshal` refuses subclasses such as a StrEnum."""
    return str.__str__(os.fspath(text))


def _inherited_state() -> object:
    """The user, priority, limits and umask. A guardian is stale once these change."""
    umask = None
    with suppress(OSError):  # `os.umask` reads it only by setting it, for every thread.
        umask = re.search(rb"Umask:.*", Path("/proc/self/status").read_bytes())
    limits = [*map(resource.getrlimit, LIMITS)]
    return os.geteuid(), os.getpriority(os.PRIO_PROCESS, 0), limits, umask and umask[0]


@dataclass
class _Pool:
    room: int = 0
    idle: list[Guardian] = field(default_factory=list)

    def take(self) -> Guardian:
        with suppress(IndexError):
            while not (one := self.idle.pop()).is_free:
                one.close()
            return one
        return Guardian()


_pool: ContextVar[_Pool | None] = ContextVar("guardians", default=None)


@contextmanager
def reusing_guardians() -> Iterator[None]:
    """Commands that start within this block share guardians. None is left when it ends."""
    if (outer := _pool.get()) and outer.room:
        yield
        return
    token = _pool.set(pool := _Pool(MAX_IDLE_GUARDIANS))
    try:
        yield
    finally:
        _pool.reset(token)
        pool.room = 0
        while pool.idle:
            pool.idle.pop().close()


@contextmanager
def _acquire_guardian() -> Iterator[Guardian]:
    """A free guardian, which is returned to the pool or closed afterwards."""
    pool = _pool.get() or _Pool()
    one = pool.take()
    try:
        yield one
    finally:
        if one.is_free and len(pool.idle) < pool.room:
            pool.idle.append(one)
        else:
            one.close()
