"""Starts and pools the `guardian` processes that run commands.

A guardian takes 20 ms to start, and a command in a pooled one 3 ms. The standard library's process
pools cannot replace this: they cannot stop one job, and their workers do not end with a killed
parent.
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
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from selfmend.workspace import guardian

KILLED = 128 + signal.SIGKILL
MAX_IDLE = 8
LIMITS = [limit for name, limit in vars(resource).items() if name.startswith("RLIMIT_")]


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
        if self._process.poll() is None:  # Never so in a fork, whose parent still needs the line.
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
def reused() -> Iterator[None]:
    """Commands that start within this block share guardians. None is left when it ends."""
    if (outer := _pool.get()) and outer.room:
        yield
        return
    token = _pool.set(pool := _Pool(MAX_IDLE))
    try:
        yield
    finally:
        _pool.reset(token)
        pool.room = 0
        while pool.idle:
            pool.idle.pop().close()


@contextmanager
def acquire() -> Iterator[Guardian]:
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
