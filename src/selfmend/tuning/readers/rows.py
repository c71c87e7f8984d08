"""What the readers share: a bounded window on a file's text, and the rows that they yield."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from selfmend.core.encodings import charset_of
from selfmend.core.errors import UsageError
from selfmend.core.text import as_key, first_line

MAX_RECORD = 1_000_000
"""Characters in one record."""
MAX_WHOLE = 250_000_000
"""Characters in a file whose records refer to each other, and which is therefore read at once."""

UNDECODED = re.compile("[\udc80-\udcff]")
"""Stands for a byte that is in no encoding that we read."""

_OTHER_FORMATS = {
    (b"PK\3\4", b"\xd0\xcf\x11\xe0"): "is a workbook or an archive. Save its sheet as CSV.",
    (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9"): "is compressed. Unpack it first.",
    (b"PAR1", b"SQLite format", b"%PDF"): "is not text. Export it as CSV or JSON Lines.",
}
# Excel saves CSV as Windows-1252. Western text has few accented letters in a row, so a longer run
# is another code page and is refused. Statistical detectors cannot tell them apart in a short row.
_ACCENTS = re.compile("(?<![\udc80-\udcff])[\udc80-\udcff]{1,3}(?![\udc80-\udcff])")

codecs.register_error("selfmend.undecoded", lambda error: ("\udcff", error.end))

TASK_KEYS = frozenset({"task", "task_type"})
TOO_LONG = f"this record is longer than the limit of {MAX_RECORD:,} characters"


class TextWindow:
    """Decodes a file as it is read, and holds only a few records' worth of its text."""

    def __init__(self, file: io.BufferedReader) -> None:
        start = file.peek()
        for marks, complaint in _OTHER_FORMATS.items():
            if start.startswith(marks):
                raise UsageError(complaint)
        encoding = charset_of(start)
        errors = "surrogateescape" if encoding == "utf-8-sig" else "selfmend.undecoded"
        self._file = io.TextIOWrapper(file, encoding, errors)
        self._ended = False
        self.text = ""
        """The window, which holds a whole record from `at` on. Every line ending is `\\n`."""
        self.at = 0
        self.line = 1
        self.move_to(0)

    def ahead(self) -> str:
        return self.text[self.at :]

    def whole(self) -> str:
        """All the text that is left."""
        text = self.ahead() + self._file.read(MAX_WHOLE)
        if len(text) > MAX_WHOLE:
            raise UsageError(f"is longer than the limit of {MAX_WHOLE:,} characters. Split it.")
        return text

    def move_to(self, at: int) -> None:
        self.line += self.text.count("\n", self.at, at)
        self.at = at
        if len(self.text) - at <= MAX_RECORD and not self._ended:
            more = self._file.read(2 * MAX_RECORD)
            self._ended = len(more) < 2 * MAX_RECORD
            self.text, self.at = self.text[at:] + _ACCENTS.sub(_as_windows_1252, more), 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Moves past the pattern, if it comes next."""
        if found := pattern.match(self.text, self.at):
            self.move_to(found.end())
        return found

    def skip_past(self, pattern: re.Pattern[str]) -> bool:
        """Moves past the pattern's next match, or to the end of the file."""
        while not (found := pattern.search(self.text, self.at)) and not self._ended:
            self.move_to(len(self.text) - MAX_RECORD)
        self.move_to(found.end() if found else len(self.text))
        return bool(found)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number and ending. An overlong one is cut, and still overlong."""
        while self.at < len(self.text):
            number, start = self.line, self.at
            end = self.text.find("\n", start) + 1 or len(self.text)
            line = self.text[start:end]
            self.move_to(end)
            if not line.endswith("\n"):
                self.skip_past(re.compile("\n"))
            # Files that were joined with `cat` have a mark at each seam.
            yield number, line.removeprefix("\ufeff")


def _as_windows_1252(found: re.Match[str]) -> str:
    return found[0].encode("utf-8", "surrogateescape").decode("cp1252", "surrogateescape")


class RawRow(NamedTuple):
    """One record of an outcome file, whatever its format."""

    line: int
    """Where the record starts, counting from 1."""
    values: dict[str, Any] | str
    """Raw values under normalised keys, or why the record cannot be used."""


def make_row(line: int, fields: Iterable[tuple[str, Any]], text: str) -> RawRow:
    """The row of a record that was written as `text`."""
    if len(text) > MAX_RECORD:
        return RawRow(line, TOO_LONG)
    if not text.isascii() and UNDECODED.search(text):
        return RawRow(line, "this is not UTF-8, UTF-16 or Windows-1252; save the file as UTF-8")
    values: dict[str, Any] = {}
    for name, value in fields:
        key = as_key(name)
        if values.get(key) in (None, ""):
            values[key] = value
        elif value not in (None, "", values[key]):
            return RawRow(line, given_twice(key))
    return RawRow(line, values)


def given_twice(name: str) -> str:
    return f"{first_line(name, 40)!r} is given twice, with different values"
