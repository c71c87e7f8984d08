"""Turns a file's bytes into text, and the text of an edited one back into bytes."""

import codecs
import re
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from json import detect_encoding

# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Without a byte order mark, what looks like UTF-32 is UTF-8 with the zeros that a crash left.
_UTF_8 = ("utf-8", "utf-32-le", "utf-32-be")
_DECLARATION = re.compile(rb"(?:[^\n]{0,200}\n)?[ \t]*#[^\n]{0,200}?coding[:=][ \t]*([-\w.]+)")
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_NEWLINE = re.compile(r"(\r\n|\r|\n)")


@dataclass(frozen=True)
class TextFile:
    """A file that may be edited. What an edit leaves alone is written back byte for byte.

    The encoding is what a byte order mark or a `# coding:` line states, and otherwise UTF-8.
    A byte that is invalid in UTF-8 appears as a stand-in character, never as a lone surrogate.
    """

    saved: str = ""
    """The content, with its own line endings."""
    encoding: str = "utf-8"
    mark: bytes = b""
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    """Each stand-in, with the byte that it stands for as `surrogateescape` spells it."""

    @classmethod
    def decode(cls, data: bytes) -> "TextFile | None":
        """`None` for a binary file."""
        mark = _mark_of(data)
        body, encoding = data[len(mark) :], _MARKS.get(mark) or _declared_encoding(data)
        try:
            text = body.decode(encoding, "surrogateescape" if encoding == "utf-8" else "strict")
        except UnicodeError:
            return None
        if "\0" in text or len(_CONTROL.findall(text, 0, 4096)) > 8:
            return None
        stand_ins = {_stand_in(byte, text): byte for byte in set(_ESCAPED_BYTE.findall(text))}
        for character, byte in stand_ins.items():
            text = text.replace(byte, character)
        return cls(text, encoding, mark, stand_ins)

    @property
    def text(self) -> str:
        """The content, with a plain newline for each line ending."""
        return plain_newlines(self.saved)

    def encode(self, text: str) -> bytes:
        """Like `encode_verbatim`, for text with plain newlines: lines keep their old endings."""
        return self.encode_verbatim(self._with_endings(text) if "\r" in self.saved else text)

    def encode_verbatim(self, text: str) -> bytes:
        """New content as this file's bytes. Raises `UnicodeEncodeError` if it may not fit."""
        if not self.stand_ins:
            return self.mark + text.encode(self.encoding)
        # The real encoding is unknown, so the bytes of a new character would be a guess.
        if new := sorted(c for c in set(text) - set(self.saved) if not c.isascii()):
            raise UnicodeEncodeError("unknown", new[0], 0, 1, "not in the file before")
        escaped = text.translate(str.maketrans(dict(self.stand_ins)))
        return self.mark + escaped.encode(self.encoding, "surrogateescape")

    def can_hold(self, text: str) -> bool:
        try:
            self.encode_verbatim(text)
        except UnicodeEncodeError:
            return False
        return True

    def _with_endings(self, text: str) -> str:
        parts = _NEWLINE.split(self.saved)
        usual = Counter(parts[1::2]).most_common(1)[0][0]
        endings: defaultdict[str, deque[str]] = defaultdict(deque)
        for line, ending in zip(parts[::2], parts[1::2], strict=False):
            endings[line].append(ending)
        *lines, rest = text.split("\n")
        ended = (line + (endings[line].popleft() if endings[line] else usual) for line in lines)
        return "".join(ended) + rest


def charset_of(data: bytes) -> str:
    """The Unicode codec for a data file that starts with `data`. It drops any byte order mark.

    Nothing is guessed from the text, since statistical detectors misread short files. A file in a
    legacy code page fails to decode as UTF-8, which the caller can report.
    """
    codec = detect_encoding(data)
    return "utf-8-sig" if codec in _UTF_8 else codec


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _declared_encoding(data: bytes) -> str:
    """What a `# coding:` line names, if that gives the same bytes back; otherwise UTF-8."""
    if found := _DECLARATION.match(data):
        with suppress(UnicodeError, LookupError):
            name = found[1].decode()
            if data.decode(name).encode(name) == data:
                return name
    return "utf-8"


def _stand_in(escaped_byte: str, text: str) -> str:
    """A character that `text` lacks: the byte's in Windows-1252, or else one for private use."""
    byte = ord(escaped_byte) - 0xDC00
    private = map(chr, range(0xF0000 + byte, 0x110000, 256))
    options = chain(bytes([byte]).decode("cp1252", "ignore"), private)
    return next((character for character in options if character not in text), escaped_byte)


def _mark_of(data: bytes) -> bytes:
    return next((mark for mark in _MARKS if data.startswith(mark)), b"")
