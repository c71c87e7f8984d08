"""The fields of an outcome: the names that they go by, and how each is read."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from selfmend.core.text import clip
from selfmend.tuning.outcomes import times, values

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
}
_OTHER_NAMES = {
    "at": ("ts", "timestamp", "datetime", "created_at", "time", "date"),
    "task_type": ("task", "task_name"),
    "success": ("succeeded", "ok", "passed"),
    "issues": ("issue",),
    "error_message": ("error_msg", "error"),
    "duration_ms": ("latency_ms", "elapsed_ms", "duration_s", "duration_seconds", "duration"),
    "notes": ("note",),
    "tags": ("tag",),
    "input_tokens": ("prompt_tokens", "tokens_in"),
    "output_tokens": ("completion_tokens", "tokens_out"),
    "cost_usd": ("cost",),
}
_OTHER_UNITS: dict[str, Reader] = {
    "duration_s": values.seconds_as_milliseconds,
    "duration_seconds": values.seconds_as_milliseconds,
    "duration": values.duration_with_unit,
}
_VERBATIM = {"id", "task_type", "source", "notes"}
_PLACEHOLDERS = {"null", "NULL", "None", "nan", "NaN", "N/A", "n/a", "NA", "-"}


def read_fields(raw: Mapping[str, Any], *, day_first: bool | None = None) -> dict[str, Any]:
    """The fields that `raw` gives. Its other keys go into the metadata."""
    found: dict[str, Any] = {}
    others = {key: value for key, value in raw.items() if not _is_blank(value)}
    for key, name, read in _layout(tuple(others)):
        value = others.pop(key)
        if isinstance(value, str) and value.strip() in _PLACEHOLDERS and name not in _VERBATIM:
            continue
        try:
            if name == "at":
                found[name] = times.epoch(_with_clock(value, others), day_first=day_first)
            else:
                found[name] = read(value)
        except ValueError as error:
            if read is values.duration_with_unit:
                others[key] = value
                continue
            kind = type(error) if isinstance(error, times.AmbiguousDateError) else ValueError
            raise kind(f"{key} cannot be {clip(repr(value), 60)}: {error}") from None
    if others:
        found["metadata"] = {**others, **found.get("metadata", {})}
    return found


def names_of(field: str) -> tuple[str, ...]:
    return (field, *_OTHER_NAMES.get(field, ()))


def _is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def _with_clock(value: Any, others: dict[str, Any]) -> Any:
    """A time of day joined to the `date` column, where a sheet holds them apart."""
    if "date" in others and re.match(r"\s*\d\d?:\d\d", str(value)):
        return f"{others.pop('date')} {value}"
    return value


@lru_cache(maxsize=256)
def _layout(keys: tuple[str, ...]) -> list[tuple[str, str, Reader]]:
    """For each field that is there: its key, its name and its reader. taskType is task_type."""
    by_letters = {_letters(key): key for key in keys}
    layout = []
    for field, read in READERS.items():
        name = next((name for name in names_of(field) if _letters(name) in by_letters), None)
        if name:
            layout.append((by_letters[_letters(name)], field, _OTHER_UNITS.get(name, read)))
    return layout


def _letters(key: str) -> str:
    return re.sub(r"[\W_]", "", str(key).lower())
