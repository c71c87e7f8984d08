"""A process's output, read as it comes, in bounded memory."""

import asyncio
import os
from collections.abc import Callable
from typing import Self

KEPT_BYTES = 2**20
"""Of the start, and again of the end."""
LINE_BYTES = 2**25
CHUNK_BYTES = 2**16
PIPE_CHUNKS = 32  # More than any pipe holds.


class Excerpt:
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
    """Hands on each line without its ending. Of an overlong line, only the start."""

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
        self._excerpt = Excerpt()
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
        """Take what is left. Never waits for the pipe's end, which a stranger could hold off."""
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
