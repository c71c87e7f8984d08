"""Reads a file as text with plain newlines, and writes it back the way it was saved."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Container
from dataclasses import dataclass

from selfmend.core.encodings import decode_exactly

_NEWLINE = re.compile(r"(\r\n|\r|\n)")


@dataclass(frozen=True)
class TextFile:
    saved: str = ""
    """The content with its own line endings."""
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def text(self) -> str:
        return plain_newlines(self.saved)

    def encode(self, text: str) -> bytes:
        """New content in this file's form. Raises `UnicodeEncodeError` if it does not fit."""
        if "\r" in self.saved:
            text = self._with_own_endings(text)
        return self.mark + text.encode(self.encoding)

    def _with_own_endings(self, text: str) -> str:
        """Lines that stay keep their ending, so a file of mixed endings gets no noisy diff."""
        parts = _NEWLINE.split(self.saved)
        usual = Counter(parts[1::2]).most_common(1)[0][0]
        endings: defaultdict[str, deque[str]] = defaultdict(deque)
        for line, ending in zip(parts[::2], parts[1::2], strict=False):
            endings[line].append(ending)
        *lines, rest = text.split("\n")
        ended = (line + (endings[line].popleft() if endings[line] else usual) for line in lines)
        return "".join(ended) + rest


def decode(data: bytes) -> TextFile | None:
    """`None` for a binary file."""
    return TextFile(*found) if (found := decode_exactly(data)) else None


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, a form feed ends no line, so the numbers match a compiler's."""
    return text.removesuffix("\n").split("\n") if text else []


def join_lines(lines: list[str]) -> str:
    return "".join(line + "\n" for line in lines)


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def reindent(lines: list[str], old: str, new: str, fixed: Container[int] = ()) -> list[str]:
    """Shift lines so that those indented by `old` are indented by `new`, all but `fixed` ones."""
    if old == new:
        return lines
    shift = _width(new) - _width(old)

    def moved(line: str) -> str:
        indent = indent_of(line)
        width = max(0, _width(indent) + shift)
        tabs = "\t" in (new or indent)
        margin = "\t" * (width // 4) + " " * (width % 4) if tabs else " " * width
        return margin + line.removeprefix(indent)

    return [line if n in fixed or not line.strip() else moved(line) for n, line in enumerate(lines)]


def _width(indent: str) -> int:
    return len(indent.expandtabs(4))
