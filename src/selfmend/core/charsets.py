"""Finds the encoding of a data file: settings, a plan, a task list, outcomes, a manifest."""

from json import detect_encoding

# Without a byte order mark, what looks like UTF-32 is UTF-8 with the zeros that a crash left.
_UTF_8 = ("utf-8", "utf-32-le", "utf-32-be")


def charset_of(data: bytes) -> str:
    """The Unicode codec for a file that starts with `data`. It drops any byte order mark.

    Nothing is guessed from the text, since statistical detectors misread short files. A file in a
    legacy code page fails to decode as UTF-8, which the caller can report.
    """
    codec = detect_encoding(data)
    return "utf-8-sig" if codec in _UTF_8 else codec
