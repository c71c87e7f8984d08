"""Decodes one JSON value within limits, and makes a row of it."""

import json
from typing import Any

from selfmend.tuning.reading.rows import Row, given_twice, make_row

MAX_DEPTH = 100
_TOO_DEEP = f"this record is nested more than {MAX_DEPTH} levels deep"


class BadJsonError(Exception):
    """Says what is wrong, as a row's problem."""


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


def json_row(line: int, value: object, text: str) -> Row:
    if not isinstance(value, dict):
        return Row(line, "this is not a JSON object")
    if text.count("{") + text.count("[") > MAX_DEPTH and _too_deep(value):
        return Row(line, _TOO_DEEP)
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
