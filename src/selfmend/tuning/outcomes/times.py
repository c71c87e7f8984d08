"""Reads times as people and programs write them. One with no zone is local."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from selfmend.tuning.outcomes.values import amount

EARLIEST = datetime(1980, 1, 1, tzinfo=UTC).timestamp()
LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()

_NUMERIC_DATE = re.compile(r"\s*(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b")
_UTC = ("UTC", "GMT", "Z", "z")


class AmbiguousDateError(ValueError):
    """A date such as 03/04/2026, whose order only the file's other dates can settle."""


def epoch(value: Any, *, day_first: bool | None = None) -> float:
    try:
        seconds = round(_seconds(value, day_first), 6)
    except AmbiguousDateError:
        raise
    except (ValueError, ArithmeticError, OSError):
        seconds = 0
    if not EARLIEST <= seconds < LATEST:
        raise ValueError("write a time such as 2026-03-31T14:00:00Z, or seconds since 1970")
    return seconds


def puts_day_first(value: Any) -> bool | None:
    """What a date such as 31/03/2026 shows about the order of its parts, if anything."""
    found = _NUMERIC_DATE.match(value) if isinstance(value, str) else None
    if not found:
        return None
    if int(found[3]) > 12:
        return False
    return True if int(found[1]) > 12 or found[2] == "." else None


def _seconds(value: Any, day_first: bool | None) -> float:
    if isinstance(value, date):
        value = value.isoformat()
    if isinstance(value, str):
        value = value.strip()
        if "-" in value or len(value) == len("20260331"):
            with suppress(ValueError):
                return datetime.fromisoformat(value).timestamp()
        if not re.fullmatch(r"[\d,]+(?:\.\d+)?", value):
            return _spelt_out(value[:100], day_first).timestamp()
        value = int(value) if value.isdecimal() else amount(value)
    if not isinstance(value, int | float):
        raise ValueError(value)
    # Seconds, or thousandths, millionths or billionths of one: their ranges do not overlap.
    return next((value / unit for unit in (1, 1e3, 1e6, 1e9) if value / unit < LATEST), 0)


def _spelt_out(spelling: str, day_first: bool | None) -> datetime:
    from dateutil import parser

    numeric = _NUMERIC_DATE.match(spelling)
    shown = puts_day_first(spelling)
    day_first = day_first if shown is None else shown
    if numeric and day_first is None and int(numeric[1]) != int(numeric[3]):
        raise AmbiguousDateError("the day and the month cannot be told apart; write 2026-03-31")
    # In GMT+2 dateutil would turn the sign round, as POSIX does and no log means.
    spelling = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| ?\(.*\)$", "", spelling)
    readings = {
        parser.parse(spelling, default=filler, dayfirst=bool(numeric and day_first), tzinfos=_zone)
        for filler in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    }
    if len(readings) > 1:
        raise ValueError("a part of the date is missing")
    return readings.pop()


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and name not in _UTC and offset is None:
        raise ValueError("an abbreviation such as CST names several zones")
    return offset
