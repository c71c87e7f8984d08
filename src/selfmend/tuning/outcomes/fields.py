"""The fields of an outcome: the names that they go by, and how each is read."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from selfmend.core.text import clip
from selfmend.tuning.outcomes import times, values
from selfmend.tuning.outcomes.issues import issue_named

Reader = Callable[[Any], Any]

READERS: dict[str, Reader] = {
    "id": values.label,
    "at": times.epoch,
    "source": values.label,
    "task_type": values.label,
    "success": values.truth,
    "quality": values.quality,
    "issues": values.issue_names,
    "error_message": values.text,
    "model": values.label,
    "duration_ms": values.milliseconds,
    "notes": values.text,
    "tags": values.labels,
    "metadata": values.mapping,
    "input_tokens": values.whole,
    "output_tokens": values.whole,
    "cost_usd": values.fractional,
    "policy_version": values.whole,
    "trial": values.label,
    "arm": values.label,
    "input": values.text,
    "output": values.text,
    "expected": values.text,
}
EXAMPLE_FIELDS = ("input", "output", "expected")
_OTHER_NAMES = {
    "at": (
        *("ts", "timestamp", "datetime", "created_at", "time", "date", "created", "start_time"),
        *("started_at", "end_time", "ended_at", "finished_at", "completed_at", "event_time"),
    ),
    "task_type": ("task", "task_name"),
    "success": ("succeeded", "ok", "passed"),
    "issues": ("issue",),
    "error_message": ("error_msg", "error", "error_type"),
    "duration_ms": ("duration", "latency", "elapsed", "response_time"),
    "notes": ("note",),
    "tags": ("tag",),
    "input_tokens": ("prompt_tokens", "tokens_in"),
    "output_tokens": ("completion_tokens", "tokens_out"),
    "cost_usd": ("cost",),
    "expected": ("expected_output", "expected_answer"),
}
STATUS_KEYS = ("status", "result", "outcome")
"""Without a `success`, these may say how the task ended."""

_FIELDS = {
    name.replace("_", ""): (field, rank)
    for field in READERS
    for rank, name in enumerate((field, *_OTHER_NAMES.get(field, ())))
}
_SECONDS = ("s", "sec", "secs", "seconds")
_DURATION_READERS: dict[str, Reader] = {
    **dict.fromkeys(("ms", "millis", "milliseconds"), values.milliseconds),
    **dict.fromkeys(_SECONDS, values.seconds_as_milliseconds),
}
_UNIT = re.compile(
    r"(.+?)_?[(\[]_?(.+?)_?[)\]]|(.+?)_?(utc|ms|millis|(?:milli)?seconds)|(.+)_(s|secs?)"
)
_VERBATIM = {"id", "task_type", "source", "notes", *EXAMPLE_FIELDS}
_PLACEHOLDERS = {"null", "NULL", "None", "nan", "NaN", "N/A", "n/a", "NA", "-"}
_NO_ERROR = {"false", "0", "no", "none", "[]", "{}"}
_SHEET_ERROR = re.compile(r"#(?:N/A|NV|[^\W\d][\w/]{1,12}[!?]|#{2,})|Err:\d{3}")
_HTTP_STATUS = re.compile(r"([245]\d\d)(?:\.0| [a-z][a-z ]*)?")
_TIMED_OUT = re.compile(r"timed?[ _-]?out")


def read_fields(raw: Mapping[str, Any], *, day_first: bool | None = None) -> dict[str, Any]:
    """The fields that `raw` gives. Its other keys go into the metadata."""
    found: dict[str, Any] = {}
    others = {key: value for key, value in raw.items() if not is_blank(value)}
    for key, name, read in _layout(tuple(others)):
        value = others.pop(key)
        if isinstance(value, str) and _says_nothing(value.strip(), name):
            continue
        if name == "error_message" and str(value).strip().lower() in _NO_ERROR:
            continue
        try:
            found[name] = _time(key, value, others, day_first) if name == "at" else read(value)
        except ValueError as error:
            if read is values.duration_with_unit:
                others[key] = value
                continue
            kind = type(error) if isinstance(error, times.AmbiguousDateError) else ValueError
            raise kind(f"{key} cannot be {clip(repr(value), 60)}: {error}") from None
    if others:
        found["metadata"] = {**others, **found.get("metadata", {})}
    return found


def read_row(raw: Mapping[str, Any], day_first: bool | None) -> dict[str, Any]:
    """The fields of a row, which must show in some way whether its task succeeded."""
    fields = read_fields(raw, day_first=day_first)
    if "success" in fields:
        return fields
    given = [key for key in STATUS_KEYS if not is_blank(raw.get(key))]
    http = _HTTP_STATUS.fullmatch(str(raw.get("status")).strip().lower())
    if http and not http[1].startswith("2"):
        return {"success": False, "error_message": f"HTTP {http[1]}"} | fields
    for key in given:
        word = str(raw[key]).strip().lower()
        if _TIMED_OUT.fullmatch(word):
            return {"success": False, "error_message": "timed out"} | fields
        if key == "status" and issue_named(word):
            return {"success": False, "error_message": word} | fields
        with suppress(ValueError):
            return fields | {"success": values.truth(raw[key])}
    # A call can be answered with 200 and its task still fail, so that is believed last.
    if http or "error_message" in fields or _tells_by_error_alone(raw):
        return fields | {"success": "error_message" not in fields}
    what = f"{given[0]} {clip(repr(raw[given[0]]), 60)}" if given else "it"
    raise ValueError(f"{what} does not say whether the task succeeded: give success, or an error")


def _tells_by_error_alone(raw: Mapping[str, Any]) -> bool:
    """Whether the row has a sound cell for an error, and none that should have said more."""
    errors = [value for key, value in raw.items() if field_of(key) == "error_message"]
    undecided = "status" in raw or "success" in map(field_of, raw)
    return bool(errors) and not undecided and not any(map(is_broken, errors))


def cell(value: Any) -> Any:
    """The value, or `None` if it is blank, a placeholder or a spreadsheet's error."""
    says_nothing = isinstance(value, str) and _says_nothing(value.strip(), "")
    return None if says_nothing or is_blank(value) else value


def _says_nothing(text: str, field: str) -> bool:
    if text.startswith(("#", "Err:")):
        return field != "notes" and is_broken(text)
    return text in _PLACEHOLDERS and field not in _VERBATIM


def field_of(key: str) -> str | None:
    """The field that a key stands for."""
    meaning = _meaning(key)
    return meaning[0] if meaning else None


@lru_cache(maxsize=1_024)
def split_name(key: str) -> tuple[str, str]:
    """A key without its unit, and the unit: that of `Time (UTC)` or `latency_s`, if any."""
    found = _UNIT.fullmatch(re.sub(r"[\s-]+", "_", str(key)[:200].strip().lower()))
    name, unit = filter(None, found.groups()) if found else (key, "")
    return name, unit


@lru_cache(maxsize=1_024)
def _meaning(key: str) -> tuple[str, int, Reader] | None:
    """A key's field, its rank among that field's names, and its reader. taskType is task_type."""
    name, unit = split_name(key)
    field, rank = _FIELDS.get(letters(key), ("", 0))
    if not field and unit:
        field, rank = _FIELDS.get(letters(name), ("", 0))
        if letters(name) == "time" and unit in _DURATION_READERS:
            field, rank = "duration_ms", len(_FIELDS)
        if field == "cost_usd" and unit not in ("usd", "$"):
            return None  # Cents or euros would pass for dollars.
    if field == "duration_ms" and rank:
        read = _DURATION_READERS.get(unit, values.duration_with_unit)
        return field, rank + len(_FIELDS) * (read is values.duration_with_unit), read
    return (field, rank, READERS[field]) if field else None


@lru_cache(maxsize=256)
def _layout(keys: tuple[str, ...]) -> list[tuple[str, str, Reader]]:
    """For each field that is there: its key, its name and its reader."""
    meanings = [(meaning, key) for key in keys if (meaning := _meaning(key))]
    worst_first = sorted(meanings, key=lambda one: -one[0][1])
    best = {field: (key, field, read) for (field, _, read), key in worst_first}
    return [best[field] for field in READERS if field in best]


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip().strip("\u200b\ufeff")
    return value is None or value != value


def is_broken(value: Any) -> bool:
    return isinstance(value, str) and bool(_SHEET_ERROR.fullmatch(value.strip()))


def _time(key: str, value: Any, others: dict[str, Any], day_first: bool | None) -> float:
    name, unit = split_name(key)
    if name.lower() == "time" and times.is_whole_serial(value):
        raise ValueError("it could be a date or a duration; call it date or duration_ms")
    # A sheet may hold the day and the time of day apart, and either may be the one that is read.
    halves = [other for other in others if field_of(other) == "at"]
    halves = [half for half in halves if _is_clock(others[half]) != _is_clock(value)]
    for half in halves[:1]:
        day, clock = sorted((value, others[half]), key=_is_clock)
        if ":" not in str(day):
            value, unit = f"{day} {clock}", unit or split_name(half)[1]
            del others[half]
    return times.epoch(value, day_first=day_first, zone=times.zone_named(unit) if unit else None)


def _is_clock(value: Any) -> bool:
    return bool(re.match(r"\s*\d\d?:\d\d", str(value)))


def letters(key: str) -> str:
    return re.sub(r"[\W_]", "", str(key).lower())
