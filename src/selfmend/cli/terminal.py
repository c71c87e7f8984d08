"""Writes to the terminal. Text from users, agents and checks is never markup or control codes."""

import errno
import io
import os
import signal
import stat
import sys
from contextlib import suppress
from typing import Any, TextIO

from rich.console import Console, RenderableType
from rich.text import Text

from selfmend.core.text import harmless

_PIPE_WIDTH = 160


class _Output(io.FileIO):
    """A standard stream that discards what is written once its reader has gone."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, "w", closefd=False)
        # Unlike `isatty`, this still holds of a terminal that has closed.
        self._was_terminal = stat.S_ISCHR(os.fstat(descriptor).st_mode)

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            hung_up = error.errno in (errno.EIO, errno.ENXIO) and self._was_terminal
            if not (hung_up or isinstance(error, ConnectionError)):
                raise
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.fileno())  # Child processes inherit this too.
            if hung_up and callable(signal.getsignal(signal.SIGHUP)):
                signal.raise_signal(signal.SIGHUP)  # No shell may be left to tell the run.
            return super().write(data)


def protect_streams() -> None:
    """Let no write to standard output or error fail over its encoding, or a lost reader."""
    sys.stdout, sys.stderr = _protected(sys.stdout), _protected(sys.stderr)


def _protected(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    buffer = io.BufferedWriter(_Output(stream.fileno()))
    by_line = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(buffer, stream.encoding, "replace", line_buffering=by_line)


def ring() -> None:
    """Ring the terminal's bell, if the command has a terminal."""
    if stream := next((one for one in (sys.stderr, sys.stdout) if one and one.isatty()), None):
        with suppress(OSError):
            os.write(stream.fileno(), b"\a")  # A live display would take it for a line of text.


def plain(text: str, style: str = "") -> Text:
    styled = Text(harmless(text))
    styled.stylize(style)
    return styled


def prose(text: str, style: str = "") -> Text:
    """Text with its `commands` highlighted."""
    styled = plain(text, style)
    styled.highlight_regex(r"`[^`\n]+`", "cyan")
    return styled


def console(*, stderr: bool = False, terminal: bool | None = None) -> Console:
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _PIPE_WIDTH
    return Console(
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        width=width,
        force_terminal=terminal,
    )


def say(content: RenderableType = "", *, stderr: bool = False) -> None:
    output = console(stderr=stderr)
    output.print(content, soft_wrap=isinstance(content, Text) and not output.is_terminal)
