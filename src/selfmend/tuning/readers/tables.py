"""Reads CSV and its relatives with `csv`, after finding the header row and the separator."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from selfmend.core.errors import UsageError
from selfmend.core.text import as_key, plural
from selfmend.tuning.readers.rows import (
    MAX_RECORD,
    TASK_KEYS,
    TOO_LONG,
    RawRow,
    TextWindow,
    make_row,
)

_COLUMNS = TASK_KEYS | {"success", "status", "error", "quality", "model", "timestamp", "source"}
_COLUMNS |= {"input", "expected"}
_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'(?i)"?sep=(.)"?[,;\t]*\n')
_HEADER_WITHIN = 50
_BAD_QUOTES = "a quote in this row is not closed, or text follows its closing quote"


class _Record(NamedTuple):
    line: int
    text: str
    cells: list[str] | None
    doubtful: bool = False
    """It follows an unclosed quote, so it may be the rest of that cell."""


def read_table(window: TextWindow) -> Iterator[RawRow]:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_RECORD))
    window.take(re.compile(r"\s*\n"))
    declared = window.take(_DECLARED)
    if not window.ahead().strip():
        return
    separator, first = _find_header(window.ahead(), declared[1] if declared else _SEPARATORS)
    header: list[str] = []
    for record in _records(islice(window.lines(), first, None), separator):
        if record.cells is None:
            yield RawRow(record.line, TOO_LONG if len(record.text) > MAX_RECORD else _BAD_QUOTES)
        elif not header or _is_another_header(record.cells, header):
            header = [*map(as_key, _trimmed(record.cells))]
        elif _trimmed(record.cells):
            yield _row(record, record.cells, header)


def _row(record: _Record, cells: list[str], header: list[str]) -> RawRow:
    # Some programs leave out a row's last cells when they are empty, but they end the line.
    torn = record.doubtful or len(cells) == 1 or not record.text.endswith("\n")
    if len(_trimmed(cells)) > len(header) or (torn and len(cells) < len(header)):
        problem = f"this row has {plural(len(cells), 'cell')}, but the header has {len(header)}"
        return RawRow(record.line, problem)
    padded = cells + [""] * (len(header) - len(cells))
    fields = (field for field in zip(header, padded, strict=False) if field[0])
    return make_row(record.line, fields, record.text.removesuffix("\n"))


def _find_header(start: str, separators: str) -> tuple[str, int]:
    """The separator, and how many lines stand above the header."""
    lines = start.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]
    tables = {
        separator: [_trimmed(_cells(line, separator) or []) for line in lines]
        for separator in separators
    }
    for number in range(len(lines)):
        separator = max(tables, key=lambda each: _known(tables[each][number]))
        if _known(tables[separator][number]) >= 2:
            return separator, number
    # No familiar names: the header is the first row as wide as most.
    shapes = Counter(
        (separator, len(row)) for separator, rows in tables.items() for row in rows if len(row) > 1
    )
    if _known(tables[separators[0]][0]) and not shapes:
        return separators[0], 0
    if not shapes or "\0" in start[:1000]:
        raise UsageError("is not JSON Lines, JSON, or CSV with a header row.")
    separator, width = max(shapes, key=shapes.__getitem__)
    return separator, next(n for n, row in enumerate(tables[separator]) if len(row) >= width)


def _is_another_header(cells: list[str], header: list[str]) -> bool:
    """Whether the row repeats the header in some order, as joined files do."""
    return _known(cells) >= 2 and sum(as_key(cell) in header for cell in cells) > len(cells) / 2


def _records(lines: Iterator[tuple[int, str]], separator: str) -> Iterator[_Record]:
    """Each row. The lines that an unclosed quote swallowed are read again, one by one."""
    taken: list[tuple[int, str]] = []
    again: deque[tuple[int, str]] = deque()

    def feed() -> Iterator[str]:
        size = 0
        while (not taken or size <= MAX_RECORD) and (
            line := again.pop() if again else next(lines, None)
        ):
            size = len(line[1]) + (size if taken else 0)
            taken.append(line)
            yield line[1]

    while True:
        with suppress(csv.Error):
            for cells in _reader(feed(), separator):
                yield _Record(taken[0][0], "".join(line for _, line in taken), cells)
                taken.clear()
        if not taken:
            return
        number, text = taken[0]
        yield _Record(number, text, _unquoted(text, separator))
        for number, text in taken[1:-1]:
            yield _Record(number, text, _cells(text, separator), doubtful=True)
        again.extend(taken[1:][-1:])
        taken.clear()


def _reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _cells(line: str, separator: str) -> list[str] | None:
    """The cells of one line, or `None` if its quotes are wrong."""
    with suppress(csv.Error):
        return next(_reader([line], separator), [])
    return None


def _unquoted(line: str, separator: str) -> list[str] | None:
    """The cells of a tab-separated line that was written with no quoting, else `None`."""
    cells = line.removesuffix("\n").split(separator)
    return cells if separator == "\t" and all(cell.count('"') % 2 == 0 for cell in cells) else None


def _known(cells: list[str]) -> int:
    return len(
        _COLUMNS.intersection(as_key(cell.partition("(")[0]) for cell in cells if len(cell) < 40)
    )


def _trimmed(cells: list[str]) -> list[str]:
    filled = len(cells)
    while filled and not cells[filled - 1].strip(" \t\0\x1a\xa0\u202f\u200b"):
        filled -= 1
    return cells[:filled]
