"""Reads JSON Lines, and saves the whole records from a line that a crash has torn."""

import json
import re
from collections.abc import Iterator
from typing import Any

from selfmend.tuning.reading.json_values import BadJsonError, decode, json_row
from selfmend.tuning.reading.rows import TASK_KEYS, TOO_LONG, Row, normalise
from selfmend.tuning.reading.source import MAX_RECORD, Source

_PADDING = " \t\n,\0\x1a\x1e"
_OPENING = re.compile(r'\{\s*+"([^"]{0,200})')
_BEFORE_A_VALUE = re.compile(r'(?:"\s*:|[\[,])\s*\Z')
_AFTER_A_VALUE = re.compile(r"\s*+[,}\]]")
_MAX_TEARS = 20


def read_json_lines(source: Source) -> Iterator[Row]:
    for number, line in source.lines():
        if len(line) > MAX_RECORD + 1:
            yield Row(number, TOO_LONG)
        elif text := line.strip(_PADDING):
            yield from _rows(number, text)


def _rows(number: int, text: str) -> Iterator[Row]:
    at = 0
    try:
        while at < len(text):
            value, end = decode(text, at)
            if at == 0 and end < len(text) and not isinstance(value, dict | list):
                raise BadJsonError("this is not a JSON object")
            if isinstance(value, list) and value and isinstance(value[0], dict):
                for record in value:
                    yield json_row(number, record, json.dumps(record, ensure_ascii=False))
            else:
                yield json_row(number, value, text[at:end])
            at = end
            while at < len(text) and text[at] in _PADDING:
                at += 1
    except BadJsonError as problem:
        yield Row(number, str(problem))
        yield from _salvage(number, text[at:])


def _salvage(number: int, text: str) -> Iterator[Row]:
    """The records that were appended to a torn one, and none of the objects inside it."""
    torn = _OPENING.match(text)
    at, tears = 1, 0
    while tears < _MAX_TEARS and (opening := _OPENING.search(text, at)):
        start = opening.start()
        try:
            record, at = decode(text, start)
        except BadJsonError:
            at, tears = start + 1, tears + 1
            continue
        may_be_inside = _BEFORE_A_VALUE.search(text, max(0, start - 20), start)
        alike = (torn and torn[1] == opening[1]) or _is_outcome(record)
        if not _AFTER_A_VALUE.match(text, at) and (alike or not may_be_inside):
            yield json_row(number, record, text[start:at])


def _is_outcome(record: dict[str, Any]) -> bool:
    keys = set(map(normalise, record))
    return "success" in keys and not TASK_KEYS.isdisjoint(keys)
