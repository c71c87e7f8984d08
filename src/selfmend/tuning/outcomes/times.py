"""Reads times as people and programs write them. One with no zone is local."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any

from selfmend.tuning.outcomes.values import amount

EARLIEST = datetime(1980, 1, 1, tzinfo=UTC).timestamp()
LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()

_NUMERIC_DATE = re.compile(r"\s*(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b")
_UTC = ("UTC", "GMT", "Z", "z")
_DAY_ZERO = datetime(1899, 12, 30)
_SERIAL_DAYS = (29_222, 109_574)
"""A spreadsheet counts days from `_DAY_ZERO`. These are the counts from `EARLIEST` to `LATEST`."""
_DATE = re.compile(
    rf"{_NUMERIC_DATE.pattern}|\d{{4}}[-/.]\d\d?[-/.]\d\d?(?![\w.-])|\d{{4}}-\d\d-\d\dT"
    r"|(?:\w{3,9},? )?(?:\d\d?[ -]\w{3,9}[ -]|[A-Za-z]{3,9}\.? \d\d?,? )\d{4}\b"
)


class AmbiguousDateError(ValueError):
    """A date such as 03/04/2026, whose order only the file's other dates can settle."""


def epoch(value: Any, *, day_first: bool | None = None, zone: tzinfo | None = None) -> float:
    """Seconds since 1970. `zone` is for a time that names none."""
    try:
        moment = _moment(value, day_first)
        if isinstance(moment, datetime):
            moment = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
        seconds = round(moment, 6)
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


def looks_like_a_time(value: Any, *, named_so: bool) -> bool:
    """Whether it is a date. A number needs a column that is named like a time, too."""
    if isinstance(value, str) and len(value) < 60 and _DATE.match(value.strip()):
        with suppress(ValueError):
            return bool(epoch(value, day_first=True))
    with suppress(ValueError):
        return named_so and amount(value) > EARLIEST and bool(epoch(value))
    return False


def is_whole_serial(value: Any) -> bool:
    """Whether it is a whole number that could be a spreadsheet's date, or something else."""
    return bool(re.fullmatch(r"\d{5,6}", str(value).strip())) and int(value) < _SERIAL_DAYS[1]


@lru_cache(maxsize=64)
def zone_named(name: str) -> tzinfo | None:
    """The zone in a header such as `Time (UTC+2)`, in lower case and with `_` for a minus."""
    if found := re.fullmatch(r"(?:utc|gmt|z)(?:([+_])(\d\d?)(?::?(\d\d))?)?", name):
        offset = timedelta(hours=int(found[2] or 0), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "_" else offset)
    if re.fullmatch(r"[a-z]{1,3}t", name):
        raise ValueError(f"write the header's zone as an offset such as UTC+2, not {name.upper()}")
    if "/" not in name:
        return None
    import zoneinfo

    keys = (key for key in zoneinfo.available_timezones() if key.lower().replace("-", "_") == name)
    return next(map(zoneinfo.ZoneInfo, keys), None)


def _moment(value: Any, day_first: bool | None) -> datetime | float:
    if isinstance(value, date):
        value = value.isoformat()
    if isinstance(value, str):
        value = value.strip()
        if "-" in value or len(value) == len("20260331"):
            with suppress(ValueError):
                return datetime.fromisoformat(value)
        if not re.fullmatch(r"[\d,]+(?:\.\d+)?", value):
            return _spelt_out(" ".join(value[:100].split()), day_first)
        value = int(value) if value.isdecimal() else amount(value)
    if not isinstance(value, int | float):
        raise ValueError(value)
    if _SERIAL_DAYS[0] <= value < _SERIAL_DAYS[1]:
        return _DAY_ZERO + timedelta(seconds=round(value * 86_400))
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
