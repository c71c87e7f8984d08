"""Reads JSON Lines and JSON documents.

`json` decodes every value. This module finds where each record starts, so that a damaged record
costs only itself; streaming parsers stop at the first error.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from selfmend.core.text import as_key
from selfmend.tuning.readers.rows import (
    MAX_RECORD,
    TASK_KEYS,
    TOO_LONG,
    RawRow,
    TextWindow,
    given_twice,
    make_row,
)

_PADDING = " \t\n,\0\x1a\x1e"
_OPENING = re.compile(r'\{\s*+"([^"]{0,200})')
_BEFORE_A_VALUE = re.compile(r'(?:"\s*:|[\[,])\s*\Z')
_AFTER_A_VALUE = re.compile(r"\s*+[,}\]]")
_MAX_TEARS = 20

MAX_DEPTH = 100
_TOO_DEEP = f"this record is nested more than {MAX_DEPTH} levels deep"
_LIST_NAMES = {"records", "data", "results", "items", "rows"}
_OUTCOME_KEYS = TASK_KEYS | {"success"}
_FIRST = re.compile(r"^[ \t]*+(?=[\[{])", re.MULTILINE)
_SPANS_LINES = re.compile(r'.*+(?<!\})\n++(?:[ \t]*+"|[ \t]++\S)')
_GAP = re.compile(r"[\s,\0\x1a\ufeff]*+")
_ARRAY, _ARRAY_END, _OBJECT_END = re.compile(r"\["), re.compile(r"\]"), re.compile(r"\s*+\}")
_MEMBER = re.compile(r'\s*+[{,]\s*+"((?:[^"\\]|\\.)*+)"\s*+:\s*+')
_FIRST_ITEM = re.compile(r"\[\s*+")
_FIRST_KEY = re.compile(r'\{\s*+("[^"]{0,200}")')
_SHORT_RECORD = 4096


def read_json_lines(window: TextWindow) -> Iterator[RawRow]:
    """The rows of a file with one record to a line."""
    for number, line in window.lines():
        if len(line) > MAX_RECORD + 1:
            yield RawRow(number, TOO_LONG)
        elif text := line.strip(_PADDING):
            yield from _rows(number, text)


def _rows(number: int, text: str) -> Iterator[RawRow]:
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
        yield RawRow(number, str(problem))
        yield from _salvage(number, text[at:])


def _salvage(number: int, text: str) -> Iterator[RawRow]:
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
    keys = set(map(as_key, record))
    return "success" in keys and not TASK_KEYS.isdisjoint(keys)


class BadJsonError(Exception):
    """A JSON value cannot be used. The message becomes its row's problem."""


def decode(text: str, at: int) -> tuple[Any, int]:
    """The value that starts at `at`, and where it ends."""
    try:
        return _DECODER.raw_decode(text, at)
    except json.JSONDecodeError as error:
        reason = error.msg.removesuffix(" at").removesuffix(" starting")
        reason = reason[0].lower() + reason[1:]
        raise BadJsonError(f"this JSON is cut short or invalid ({reason})") from None
    except RecursionError:
        raise BadJsonError(_TOO_DEEP) from None
    except ValueError:
        raise BadJsonError("this record holds a number with too many digits") from None


def json_row(line: int, value: object, text: str) -> RawRow:
    if not isinstance(value, dict):
        return RawRow(line, "this is not a JSON object")
    if text.count("{") + text.count("[") > MAX_DEPTH and _too_deep(value):
        return RawRow(line, _TOO_DEEP)
    return make_row(line, value.items(), text)


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        held = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in held for item in items if isinstance(item, dict | list)]
    return bool(level)


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        for name, value in pairs:
            if value != values[name]:
                raise BadJsonError(given_twice(name))
    return values


_DECODER = json.JSONDecoder(object_pairs_hook=_unambiguous)


def is_document(start: str) -> bool:
    """Whether a JSON file that starts so is anything but JSON Lines."""
    first = _FIRST.search(start)
    if not first:
        return False
    at = first.end()
    return start[at] == "[" or _wraps(start, at) or bool(_SPANS_LINES.match(start, at))


def read_document(window: TextWindow) -> Iterator[RawRow]:
    """The rows of arrays, arrays wrapped in an object, and objects that span lines."""
    while window.take(_GAP) and window.at < len(window.text):
        if window.text[window.at] == "[":
            yield from _array(window)
        elif _wraps(window.text, window.at):
            yield from _wrapper(window)
        else:
            yield _record(window, otherwise=r"\n(?=[\[{])")


def _array(window: TextWindow) -> Iterator[RawRow]:
    window.take(_ARRAY)
    usable = True
    while window.take(_GAP) and not window.take(_ARRAY_END):
        if window.at == len(window.text):
            if usable:
                yield RawRow(window.line, "the file ends before its array does")
            return
        yield (row := _record(window, otherwise=r"\n(?=\])"))
        usable = isinstance(row.values, dict)


def _wrapper(window: TextWindow) -> Iterator[RawRow]:
    while member := window.take(_MEMBER):
        if _holds_records(member[1], window.text, window.at):
            yield from _array(window)
            continue
        try:
            window.move_to(decode(window.text, window.at)[1])
        except BadJsonError:
            return  # The caller meets the same text, and reports it.
    window.take(_OBJECT_END)


def _record(window: TextWindow, otherwise: str) -> RawRow:
    """The next value. After a bad one, moves on to its next sibling or to `otherwise`."""
    line, text, start = window.line, window.text, window.at
    try:
        value, length = _decode_nearby(text, start)
    except BadJsonError as error:
        window.skip_past(re.compile(f"{_before_a_sibling(text, start)}|{otherwise}"))
        overlong = window.text is not text and window.at > MAX_RECORD
        problem = TOO_LONG if overlong else str(error)
        if window.at == len(window.text):
            problem += "; no record was found after it"
        return RawRow(line, problem)
    window.move_to(start + length)
    return json_row(line, value, text[start : start + length])


def _decode_nearby(text: str, start: int) -> tuple[Any, int]:
    """The value at `start`, and its length."""
    # An error costs as much as all the text before it, so the decoder is given little of that.
    with suppress(BadJsonError):
        return decode(text[start : start + _SHORT_RECORD], 0)
    return decode(text[start:], 0)


def _before_a_sibling(text: str, start: int) -> str:
    """A pattern for the next object that is indented like this one or, failing that, begins so."""
    if indent := re.search(r"\n[ \t]*\Z", text[max(0, start - 80) : start]):
        return rf"{indent[0]}(?=\{{)"
    key = _FIRST_KEY.match(text, start)
    return rf"\}}\s*+,\s*+(?=\{{\s*+{re.escape(key[1]) if key else ''})"


def _wraps(text: str, at: int) -> bool:
    """Whether the object here is no record, but holds a list of them."""
    with suppress(BadJsonError):
        if text[at] != "{" or not TASK_KEYS.isdisjoint(map(as_key, decode(text, at)[0])):
            return False
    with suppress(BadJsonError):
        while (member := _MEMBER.match(text, at)) and as_key(member[1]) not in TASK_KEYS:
            if _holds_records(member[1], text, member.end()):
                return True
            at = decode(text, member.end())[1]
    return False


def _holds_records(name: str, text: str, at: int) -> bool:
    if not (item := _FIRST_ITEM.match(text, at)):
        return False
    if as_key(name) == "outcomes":
        return True
    if not text.startswith("{", item.end()):
        return False
    try:
        return not _OUTCOME_KEYS.isdisjoint(map(as_key, decode(text, item.end())[0]))
    except BadJsonError:
        return as_key(name) in _LIST_NAMES
