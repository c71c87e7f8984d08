"""What only a whole file shows about its columns, and what the user says about them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median
from typing import Any

from selfmend.core.errors import UsageError
from selfmend.core.text import as_key, clip, first_line, some_of
from selfmend.tuning.outcomes import times, values
from selfmend.tuning.outcomes.fields import STATUS_KEYS, cell, field_of, read_row, split_name
from selfmend.tuning.outcomes.outcome import iso_time

SAMPLE_ROWS = 1_000
Scale = tuple[float, float]

OWN_SCALE: Scale = (1, 5)
_SCALE = re.compile(r"(?:(\d{1,4}) ?(?:-|_|_?to_?|\.\.|\u2013) ?|out_of_|/)(\d{1,4})")
_TIME_WORDS = re.compile(r"time|date|epoch|created|start|(?:^|_)(?:ts|at|when)$")
_FIELDS = (
    "id, timestamp, task_type, success, status, quality, error, issues, model, duration_ms, "
    "duration_s, input_tokens, output_tokens, cost_usd, source, notes, tags, input, output, "
    "expected"
)


@dataclass(frozen=True)
class Layout:
    """What the user says about a file."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """The column for each field. An empty one says that no column holds the field."""
    quality_scale: Scale | None = None

    @classmethod
    def parse(cls, pairs: Iterable[str], quality_scale: str | None) -> "Layout":
        columns = {}
        for pair in pairs:
            name, equals, column = map(as_key, pair.partition("="))
            if not equals or not (field_of(name) or name in STATUS_KEYS):
                raise UsageError(
                    f"--map cannot be {pair!r}: write FIELD=COLUMN, with a field among {_FIELDS}."
                )
            columns[name] = column
        scale = _scale(quality_scale or "")
        if quality_scale is not None and not scale:
            raise UsageError(
                f"--quality-scale cannot be {quality_scale!r}: write the worst and the best, "
                "as in 0-10."
            )
        return cls(columns, scale)


@dataclass(frozen=True)
class Column:
    """How a column was understood, with one of its values."""

    name: str
    field: str
    example: str
    read_as: str


class Columns:
    """Rewrites a file's rows with the names and the scale of quality that an outcome has."""

    def __init__(self, sample: Sequence[Mapping[str, Any]], layout: Layout) -> None:
        self._sample, self._layout = sample, layout
        self._names = [*dict.fromkeys(name for row in sample for name in row)]
        self._taken = {field_of(name) or name for name in layout.columns}
        if not self._taken.isdisjoint(STATUS_KEYS):
            self._taken |= {"success", *STATUS_KEYS}
        for column in filter(None, layout.columns.values()):
            if sample and column.partition(".")[0] not in self._names and column not in self._names:
                known = first_line(some_of(self._names, 30), 600)
                raise UsageError(f"There is no column {column!r}. The columns are {known}.")
        rows = [*map(self._renamed, sample)]
        self._quality = [*{name for row in rows for name in row if field_of(name) == "quality"}]
        self._scale = layout.quality_scale or _scale_of(rows, self._quality)
        given = {name for row in rows for name, value in row.items() if cell(value) is not None}
        dated = "at" in self._taken or "at" in map(field_of, given)
        self._unknown_time = None if dated else _time_column(rows)

    @property
    def notes(self) -> list[str]:
        if not self._scale or self._scale == OWN_SCALE:
            return []
        return ["Quality was read on a scale from {:g} to {:g}.".format(*self._scale)]

    def rewritten(self, raw: Mapping[str, Any]) -> Mapping[str, Any]:
        """The row, or a `ValueError` where reading it would take a guess."""
        if name := self._unknown_time:
            raise ValueError(
                f"{name} holds times, but its name does not say that they are the outcomes'. "
                f"Add --map 'timestamp={name}', or --map timestamp= to date every row now"
            )
        row = self._renamed(raw)
        if self._scale == OWN_SCALE:
            return row
        given = (name for name in self._quality if cell(row.get(name)) is not None)
        return {**row, **{name: self._rescaled(name, row[name]) for name in given}}

    def described(self) -> list[Column]:
        mapped = {column: name for name, column in self._layout.columns.items() if column}
        names = dict.fromkeys([*self._names, *mapped])
        return [self._described(name, mapped.get(name)) for name in names]

    def _described(self, column: str, mapped: str | None) -> Column:
        filled = [row for row in self._sample if cell(_value(row, column)) is not None]
        # One bad row at the top would otherwise hide how every column is read.
        row = next(filter(self._read, filled[:20]), filled[0] if filled else {})
        value = _value(row, column)
        own = field_of(column) or (column if column in STATUS_KEYS else None)
        name = (field_of(mapped) or mapped) if mapped else None if own in self._taken else own
        name = "success" if name in STATUS_KEYS else name
        if not name or not row:  # What is merely kept is not shown: it could be anything.
            return Column(column, _shown(name or "metadata"), "", "")
        read = "(its row is unusable)"
        if fields := self._read(row):
            read = fields.get(name, "")
            read = iso_time(fields[name]) if name == "at" and read else read
        return Column(column, _shown(name), values.text(value), values.text(read))

    def _read(self, row: Mapping[str, Any]) -> dict[str, Any] | None:
        with suppress(ValueError):
            return read_row(self.rewritten(row), self._day_first)
        return None

    @cached_property
    def _day_first(self) -> bool | None:
        return day_first(self._sample, self._layout)

    def _renamed(self, raw: Mapping[str, Any]) -> Mapping[str, Any]:
        columns = self._layout.columns
        if not columns:
            return raw
        row = {
            f"unmapped_{name}" if (field_of(name) or name) in self._taken else name: value
            for name, value in raw.items()
            if name not in columns.values()
        }
        for name, column in columns.items():
            if column:
                unit = split_name(column)[1] if field_of(name) in ("at", "quality") else ""
                row[f"{name}({unit})" if unit else name] = _value(raw, column)
        return row

    def _rescaled(self, name: str, value: Any) -> float:
        fault = f"{name} cannot be {clip(repr(value), 60)}"
        if not self._scale:
            raise ValueError(f"{fault}: its scale is unclear. Name it, as in --quality-scale 0-10")
        (low, high), score = self._scale, _number(value)
        if score is None or not low <= score <= high:
            raise ValueError(f"{fault}: write a number from {low:g} to {high:g}")
        return int(1.5 + 4 * (score - low) / (high - low))


def day_first(rows: Iterable[Mapping[str, Any]], layout: Layout) -> bool | None:
    """The order of day and month that a file's dates show, if they agree."""
    mapped = [column for name, column in layout.columns.items() if field_of(name) == "at"]
    dates = (
        _value(row, column)
        for row in rows
        for column in mapped or (name for name in row if field_of(name) == "at")
    )
    orders = set(map(times.puts_day_first, dates)) - {None}
    return orders.pop() if len(orders) == 1 else None


def _time_column(rows: Sequence[Mapping[str, Any]]) -> str | None:
    """A column of an unknown name that holds dates."""
    for row in rows[:20]:
        for name, value in row.items():
            named_so = bool(_TIME_WORDS.search(name))
            if not field_of(name) and times.looks_like_a_time(value, named_so=named_so):
                return name
    return None


def _value(row: Mapping[str, Any], column: str) -> Any:
    """A column's value. In JSON, `usage.tokens` names one inside an object."""
    if column in row:
        return row[column]
    head, dot, rest = column.partition(".")
    inner = row.get(head)
    if dot and isinstance(inner, Mapping):
        return _value({as_key(key): value for key, value in inner.items()}, rest)
    return None


def _scale_of(rows: Sequence[Mapping[str, Any]], names: Sequence[str]) -> Scale | None:
    """The scale that the header or the values show. `None` if there is no telling."""
    for name in names:
        if scale := _scale(split_name(name)[1]):
            return scale
    given = [row[name] for row in rows for name in names if _number(row.get(name)) is not None]
    scores = [score for score in map(_number, given) if score is not None]
    if any(str(value).rstrip().endswith("%") for value in given):
        return (0, 100)
    if not scores:
        return OWN_SCALE
    mostly_fractions = median(scores) <= 1 and any(0 < score < 1 for score in scores)
    if mostly_fractions or (max(scores) <= 1 and min(scores) < 1):
        return (0, 1)
    # 1.0 may be the best or the worst. A stray 6 is clamped, but many show another scale.
    doubtful = max(scores) == 1 and any(re.search("[.,]", str(value)) for value in given)
    return None if doubtful or sum(score > 5 for score in scores) > len(scores) / 10 else OWN_SCALE


def _scale(text: str) -> Scale | None:
    if text == "%":
        return (0, 100)
    found = _SCALE.fullmatch(text.strip())
    scale = (float(found[1] or 0), float(found[2])) if found else None
    return scale if scale and scale[0] < scale[1] else None


def _number(value: Any) -> float | None:
    with suppress(ValueError):
        return values.amount(value.strip().removesuffix("%") if isinstance(value, str) else value)
    return None


def _shown(name: str) -> str:
    return "timestamp" if name == "at" else name
