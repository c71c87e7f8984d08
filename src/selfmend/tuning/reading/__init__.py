"""Streams the records of an outcome file, however it was saved."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from selfmend.core.errors import UsageError


class Row(NamedTuple):
    line: int
    """Where the record starts, counting from 1."""
    values: dict[str, Any] | str
    """Raw values under normalised keys, or why the record cannot be used."""


def read_rows(path: Path) -> Iterator[Row]:
    """Each record of a JSON Lines, JSON or CSV file. An unreadable file is a `UsageError`."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            start = file.read(1)
            file.seek(0)
            if start == "[":
                yield from (_row(1, record) for record in json.load(file))
            elif start == "{":
                yield from (_json_line(n, line) for n, line in enumerate(file, 1) if line.strip())
            else:
                table = csv.DictReader(file)
                yield from (_row(table.line_num, record) for record in table)
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} cannot be read: {error}.") from error


def _json_line(number: int, line: str) -> Row:
    try:
        return _row(number, json.loads(line))
    except ValueError:
        return Row(number, "this is not valid JSON")


def _row(line: int, record: object) -> Row:
    if not isinstance(record, dict):
        return Row(line, "this is not a JSON object")
    return Row(line, {re.sub(r"[\s-]+", "_", str(k).strip().lower()): v for k, v in record.items()})
