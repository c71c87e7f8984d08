"""One record of an outcome file, whatever its format."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from selfmend.core.text import first_line
from selfmend.tuning.reading.source import MAX_RECORD, UNDECODED

TASK_KEYS = frozenset({"task", "task_type"})
TOO_LONG = f"this record is longer than the limit of {MAX_RECORD:,} characters"


class Row(NamedTuple):
    line: int
    """Where the record starts, counting from 1."""
    values: dict[str, Any] | str
    """Raw values under normalised keys, or why the record cannot be used."""


def make_row(line: int, fields: Iterable[tuple[str, Any]], text: str) -> Row:
    """The row of a record that was written as `text`."""
    if len(text) > MAX_RECORD:
        return Row(line, TOO_LONG)
    if not text.isascii() and UNDECODED.search(text):
        return Row(line, "this is not UTF-8, UTF-16 or Windows-1252; save the file as UTF-8")
    values: dict[str, Any] = {}
    for name, value in fields:
        key = normalise(name)
        if values.get(key) in (None, ""):
            values[key] = value
        elif value not in (None, "", values[key]):
            return Row(line, given_twice(key))
    return Row(line, values)


def given_twice(name: str) -> str:
    return f"{first_line(name, 40)!r} is given twice, with different values"


def normalise(name: str) -> str:
    return _normalise(name[:200])


@lru_cache(maxsize=1024)
def _normalise(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())
