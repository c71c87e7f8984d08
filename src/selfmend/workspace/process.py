"""Runs a command and reads its output in bounded memory. No process outlives the call."""

import asyncio
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from selfmend.core.check import Completed
from selfmend.workspace import guardians

SHELL = ("/bin/sh", "-c")
TIMED_OUT = 124

KEPT_BYTES = 2**20
"""How much is kept of an output's start, and again of its end."""
LINE_BYTES = 2**25
CHUNK_BYTES = 2**16
PIPE_CHUNKS = 32  # More than any pipe holds.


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
        guardians.acquire() as parent,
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
            stdout=out.finish(),
            stderr=err.finish(),
            seconds=time.monotonic() - started,
            timed_out=not ended,
        )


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

    def __str__(self) -> str:
        gap = f"\n[... {self._dropped:,} bytes left out ...]\n" if self._dropped else ""
        return (self._start + gap.encode() + self._end).decode(errors="replace")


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

    def finish(self) -> str:
        """The output so far. It does not wait for EOF, which another process could delay."""
        for _ in range(PIPE_CHUNKS):
            if not self._read():
                break
        if self.broken.done():
            raise self.broken.result()
        if self._lines:
            self._lines.finish()
        return str(self._excerpt)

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
