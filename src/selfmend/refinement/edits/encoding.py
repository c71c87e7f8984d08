"""Reads a file as text with plain newlines, and writes it back the way it was saved."""

import codecs
import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass

# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_DECLARATION = re.compile(rb"(?:[^\n]{0,200}\n)?[ \t]*#[^\n]{0,200}?coding[:=][ \t]*([-\w.]+)")
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")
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
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    body = data[len(mark) :]
    declared = [found[1].decode()] if (found := _DECLARATION.match(body)) else []
    for encoding in [_MARKS[mark]] if mark else [*declared, "utf-8", "cp1252", "latin-1"]:
        try:
            saved = body.decode(encoding)
            if saved.encode(encoding) != body:
                continue
        except (UnicodeError, LookupError):
            continue
        binary = "\0" in saved or len(_CONTROL.findall(saved, 0, 4096)) > 8
        return None if binary else TextFile(saved, encoding, mark)
    return None


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, a form feed ends no line, so the numbers match a compiler's."""
    return text.removesuffix("\n").split("\n") if text else []


def join_lines(lines: list[str]) -> str:
    return "".join(line + "\n" for line in lines)
