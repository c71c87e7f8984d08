"""Tells how a text file was saved."""

import codecs
import re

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


def decode_exactly(data: bytes) -> tuple[str, str, bytes] | None:
    """The text, encoding and byte order mark that give these very bytes; `None` if binary."""
    mark = _mark_of(data)
    body = data[len(mark) :]
    declared = [found[1].decode()] if (found := _DECLARATION.match(body)) else []
    for encoding in [_MARKS[mark]] if mark else [*declared, "utf-8", "cp1252", "latin-1"]:
        try:
            text = body.decode(encoding)
            if text.encode(encoding) != body:
                continue
        except (UnicodeError, LookupError):
            continue
        binary = "\0" in text or len(_CONTROL.findall(text, 0, 4096)) > 8
        return None if binary else (text, encoding, mark)
    return None


def _mark_of(data: bytes) -> bytes:
    return next((mark for mark in _MARKS if data.startswith(mark)), b"")
