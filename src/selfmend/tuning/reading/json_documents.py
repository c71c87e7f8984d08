"""Reads JSON that is not one record to a line: arrays, wrapped arrays, indented objects."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from selfmend.tuning.reading.json_values import BadJsonError, decode, json_row
from selfmend.tuning.reading.rows import TASK_KEYS, TOO_LONG, Row, normalise
from selfmend.tuning.reading.source import MAX_RECORD, Source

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


def is_document(start: str) -> bool:
    """Whether a JSON file that starts so is anything but JSON Lines."""
    first = _FIRST.search(start)
    if not first:
        return False
    at = first.end()
    return start[at] == "[" or _wraps(start, at) or bool(_SPANS_LINES.match(start, at))


def read_document(source: Source) -> Iterator[Row]:
    while source.take(_GAP) and source.at < len(source.text):
        if source.text[source.at] == "[":
            yield from _array(source)
        elif _wraps(source.text, source.at):
            yield from _wrapper(source)
        else:
            yield _record(source, otherwise=r"\n(?=[\[{])")


def _array(source: Source) -> Iterator[Row]:
    source.take(_ARRAY)
    usable = True
    while source.take(_GAP) and not source.take(_ARRAY_END):
        if source.at == len(source.text):
            if usable:
                yield Row(source.line, "the file ends before its array does")
            return
        yield (row := _record(source, otherwise=r"\n(?=\])"))
        usable = isinstance(row.values, dict)


def _wrapper(source: Source) -> Iterator[Row]:
    while member := source.take(_MEMBER):
        if _holds_records(member[1], source.text, source.at):
            yield from _array(source)
            continue
        try:
            source.move_to(decode(source.text, source.at)[1])
        except BadJsonError:
            return  # The caller meets the same text, and reports it.
    source.take(_OBJECT_END)


def _record(source: Source, otherwise: str) -> Row:
    """The next value. After a bad one, moves on to its next sibling or to `otherwise`."""
    line, text, start = source.line, source.text, source.at
    try:
        value, written = _decode_nearby(text, start)
    except BadJsonError as error:
        source.skip_past(re.compile(f"{_before_a_sibling(text, start)}|{otherwise}"))
        overlong = source.text is not text and source.at > MAX_RECORD
        problem = TOO_LONG if overlong else str(error)
        if source.at == len(source.text):
            problem += "; no record was found after it"
        return Row(line, problem)
    source.move_to(start + len(written))
    return json_row(line, value, written)


def _decode_nearby(text: str, start: int) -> tuple[Any, str]:
    # An error costs as much as all the text before it, so the decoder is given little of that.
    piece = text[start : start + _SHORT_RECORD]
    with suppress(BadJsonError):
        value, end = decode(piece, 0)
        return value, piece[:end]
    piece = text[start:]
    value, end = decode(piece, 0)
    return value, piece[:end]


def _before_a_sibling(text: str, start: int) -> str:
    """A pattern for the next object that is indented like this one or, failing that, begins so."""
    if indent := re.search(r"\n[ \t]*\Z", text[max(0, start - 80) : start]):
        return rf"{indent[0]}(?=\{{)"
    key = _FIRST_KEY.match(text, start)
    return rf"\}}\s*+,\s*+(?=\{{\s*+{re.escape(key[1]) if key else ''})"


def _wraps(text: str, at: int) -> bool:
    """Whether the object here is no record, but holds a list of them."""
    with suppress(BadJsonError):
        if text[at] != "{" or not TASK_KEYS.isdisjoint(map(normalise, decode(text, at)[0])):
            return False
    with suppress(BadJsonError):
        while (member := _MEMBER.match(text, at)) and normalise(member[1]) not in TASK_KEYS:
            if _holds_records(member[1], text, member.end()):
                return True
            at = decode(text, member.end())[1]
    return False


def _holds_records(name: str, text: str, at: int) -> bool:
    if not (item := _FIRST_ITEM.match(text, at)):
        return False
    if normalise(name) == "outcomes":
        return True
    if not text.startswith("{", item.end()):
        return False
    try:
        return not _OUTCOME_KEYS.isdisjoint(map(normalise, decode(text, item.end())[0]))
    except BadJsonError:
        return normalise(name) in _LIST_NAMES
