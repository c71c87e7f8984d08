"""Writes to the terminal. Text from users, agents and checks is never markup or control codes."""

import re
import sys

from rich.console import Console, RenderableType
from rich.text import Text

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PIPE_WIDTH = 160


def harmless(text: str) -> str:
    return _CONTROLS.sub("\ufffd", _ESCAPES.sub("", text).replace("\r\n", "\n"))


def plain(text: str, style: str = "") -> Text:
    styled = Text(harmless(text))
    styled.stylize(style)
    return styled


def prose(text: str, style: str = "") -> Text:
    """Our own sentences, with the commands in them picked out."""
    styled = plain(text, style)
    styled.highlight_regex(r"`[^`\n]+`", "cyan")
    return styled


def console(*, stderr: bool = False) -> Console:
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _PIPE_WIDTH
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def say(content: RenderableType = "", *, stderr: bool = False) -> None:
    output = console(stderr=stderr)
    output.print(content, soft_wrap=isinstance(content, Text) and not output.is_terminal)
