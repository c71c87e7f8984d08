"""Reads when a limit lifts from the ways in which services say so."""

import contextlib
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_US_ZONES = {"P": "Los_Angeles", "M": "Denver", "C": "Chicago", "E": "New_York"}
_LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()

_AMOUNT = (
    r"(\d{1,9}(?:\.\d{1,9})?) ?(ms|milliseconds?|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?"
    r"|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)(?![a-z])"
)
_CUE = (
    r"(?:\b(?:try again|retry(?:ing)?(?:[_-]?(?:after|delay))?|resets?|wait|available(?: again)?"
    r"|regain access|renews?|refresh(?:es)?|until)|reset[_-]?(?:at|time|delay|requests|tokens))"
    r"""["']?:? ?["']?(?:(?:in|after|at|on|for|about) )*"""
)
_HEADER = r"""(?:retry[_-]?after(?P<ms>[_-]ms)?|resets?_in_seconds)["']?[:=]? ?["']?"""
_PLAIN_SECONDS = rf"{_HEADER}(?P<number>\d{{1,9}}(?:\.\d+)?)(?![\d:.-]\d|\d| ?[a-z])"
_EPOCH = r"""(?:\||resets?(?:_?at)?["']?[:=]? ?["']?)(?P<seconds>[12]\d{9})(?:\d{3})?\b"""
_DURATION = rf"{_CUE}(?P<amounts>(?:{_AMOUNT},? ?(?:and )?){{1,4}})"
_ZONE = (
    r"(?: ?\(?(?P<zone>[A-Z]\w+(?:/[\w+-]+){1,2}|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?"
    r"|(?:UTC|GMT|Z|[PMCE][SD]?T)\b))?"
)
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_WEEKDAY = rf"(?:(?P<weekday>{'|'.join(_WEEKDAYS)})[a-z]*,? )?"
_TIME = (
    r"(?:at )?(?P<hour>\d\d?)(?=:\d\d|\s?[ap]\.?m\b)(?::(?P<minute>\d\d))?"
    r"(?::(?P<second>\d\d)(?:\.\d+)?)?"
    rf"(?:\s?(?P<half>[ap])\.?m\b\.?)?{_ZONE}"
)
_YEAR = r"(?:,? (?P<year>\d{4}))?"
_MOMENTS = (
    rf"{_CUE}(?P<year>\d{{4}})-(?P<month>\d\d)-(?P<day>\d\d)(?:[T ]{_TIME})?",
    rf"{_CUE}{_WEEKDAY}{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?{_YEAR}(?:,? {_TIME})?",
    rf"{_CUE}{_WEEKDAY}(?P<day>\d\d?) {_MONTH}{_YEAR}(?:,? {_TIME})?",
    rf"{_CUE}(?P<tomorrow>tomorrow,? )?{_WEEKDAY}{_TIME}",
)


def reset_time(text: str, now: datetime) -> datetime | None:
    """The stated moment, in UTC. A clock time without a zone is taken to be in `now`'s zone."""
    # An impossible date or an unknown zone is no reason to guess.
    with contextlib.suppress(ValueError, OverflowError, LookupError, OSError):
        if (moment := _stated(text, now)) and is_believable(moment.timestamp()):
            return moment.astimezone(UTC)
    return None


def retry_after(headers: Mapping[str, str], now: datetime) -> datetime | None:
    """The moment in a Retry-After header. `headers` has its names in lower case."""
    names = [name for name in ("retry-after-ms", "retry-after") if name in headers]
    return next(filter(None, (reset_time(f"{name}: {headers[name]}", now) for name in names)), None)


def limit_reset(headers: Mapping[str, str], now: datetime) -> datetime | None:
    """When the limit that was hit lifts. A service states all its limits, whichever was hit."""
    spent, possible = [], []
    for name, value in headers.items():
        if not re.search(r"rate-?limit.*reset", name):
            continue
        # A bare number is a Unix time or else seconds.
        moment = reset_time(f"reset: {value}", now) or reset_time(f"retry-after: {value}", now)
        left = headers.get(name.replace("reset", "remaining"))
        if moment and left == "0":
            spent.append(moment)
        elif moment and (left is None or "token" in name):  # Some tokens may be too few.
            possible.append(moment)
    return max(spent) if spent else min(possible, default=None)


def is_believable(epoch: float) -> bool:
    """The years 1 and 9999 stand for "never", and overflow in some time zones."""
    return 0 < epoch < _LATEST


def _stated(text: str, now: datetime) -> datetime | None:
    if found := re.search(_PLAIN_SECONDS, text, re.IGNORECASE):
        seconds = float(found["number"]) / (1000 if found["ms"] else 1)
        return now.astimezone(UTC) + timedelta(seconds=seconds)
    if found := re.search(_EPOCH, text, re.IGNORECASE):
        return datetime.fromtimestamp(int(found["seconds"]), UTC)
    if found := re.search(_DURATION, text, re.IGNORECASE):
        return now.astimezone(UTC) + _duration(found["amounts"].lower())
    for pattern in _MOMENTS:
        if found := re.search(pattern, text, re.IGNORECASE):
            return _moment({name: value for name, value in found.groupdict().items() if value}, now)
    return None


def _duration(amounts: str) -> timedelta:
    return timedelta(
        seconds=sum(
            float(number) * _SECONDS.get(unit[:3], _SECONDS[unit[0]])
            for number, unit in re.findall(_AMOUNT, amounts)
        )
    )


def _moment(fields: dict[str, str], now: datetime) -> datetime:
    now = now.astimezone(_zone(fields["zone"])) if "zone" in fields else now
    hour, minute, second = (int(fields.get(name, 0)) for name in ("hour", "minute", "second"))
    if "half" in fields:
        hour = hour % 12 + (12 if fields["half"].lower() == "p" else 0)
    moment = now.replace(hour=hour, minute=minute, second=second, microsecond=0)
    if "month" in fields:
        name = fields["month"].lower()
        month = int(name) if name.isdigit() else _MONTHS.index(name) + 1
        year = int(fields.get("year", now.year + (now.month - month > 6)))
        return moment.replace(year=year, month=month, day=int(fields["day"]))
    if "tomorrow" in fields:
        return moment + timedelta(days=1)
    period = timedelta(days=7 if "weekday" in fields else 1)
    if "weekday" in fields:
        moment += timedelta(days=(_WEEKDAYS.index(fields["weekday"].lower()) - now.weekday()) % 7)
    # Stated times are rounded, so one that has only just passed means now, not tomorrow.
    return moment if moment > now - timedelta(minutes=5) else moment + period


def _zone(name: str) -> tzinfo:
    if "/" in name:
        return ZoneInfo(name)
    if offset := re.search(r"([+-])(\d\d?):?(\d\d)?$", name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(size if offset[1] == "+" else -size)
    city = _US_ZONES.get(name[0].upper())
    return ZoneInfo(f"America/{city}") if city else UTC
