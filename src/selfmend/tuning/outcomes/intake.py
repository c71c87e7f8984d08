"""Stores rows of raw values, from a file or a batch. The same rows again add nothing."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

from selfmend.core.text import first_line, plural
from selfmend.ledger.outcomes import PAGE, Outcomes
from selfmend.ledger.tallies import StoredOutcome
from selfmend.tuning.grouping import signature
from selfmend.tuning.outcomes import columns, format_1
from selfmend.tuning.outcomes.columns import SAMPLE_ROWS, Column, Columns, Layout
from selfmend.tuning.outcomes.fields import read_row
from selfmend.tuning.outcomes.issues import MessageCache
from selfmend.tuning.outcomes.records import Records
from selfmend.tuning.outcomes.times import AmbiguousDateError

MAX_LISTED_PROBLEMS = 1_000

Rows = Callable[[], Iterable[tuple[int, Mapping[str, Any] | str]]]
"""Gives each row's line with its values or its problem. It may be called twice."""
_Fields = dict[str, Any]

_signature = MessageCache(signature)


@dataclass(frozen=True)
class Problem:
    line: int
    reason: str


@dataclass
class Intake:
    added: int = 0
    duplicates: int = 0
    expired: int = 0
    """Older than the retention period."""
    unusable: int = 0
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was assumed in reading them."""

    def refuse(self, line: int, reason: str) -> None:
        self.unusable += 1
        if len(self.problems) < MAX_LISTED_PROBLEMS:
            self.problems.append(Problem(line, reason))


@dataclass
class FileIntake(Intake):
    columns: list[Column] = field(default_factory=list)


@dataclass(frozen=True)
class Source:
    """Where rows come from."""

    rows: Rows
    name: str
    """Rows with no id or time are duplicates only under one name."""
    layout: Layout | None = None
    """For a file. A batch has none: it uses an outcome's own names, and its ids do not recur."""


class _Reading(NamedTuple):
    """A row as the record to store."""

    record: dict[str, Any]
    timed: bool
    """The row gave a time."""
    named: bool
    """The row gave an id. One that is made from a row's content is no other outcome's."""

    @property
    def spare_id(self) -> str:
        """For when another outcome has its id, as happens with row numbers."""
        return f"{self.record['id']}-{_digest(_essence(self.record, self.timed))[:8]}"

    def matches(self, other: Mapping[str, Any]) -> bool:
        return _essence(other, self.timed) == _essence(self.record, self.timed)


class _Reader:
    """Makes the records of one source's rows, in their order."""

    def __init__(self, source: Source, records: Records) -> None:
        self._name, self._records = source.name, records
        self._repeats: Counter[str] = Counter()

    def reading(self, fields: Mapping[str, Any], at: float | None = None) -> _Reading:
        """`at` is the time for a row that has none."""
        timed, named = "at" in fields, "id" in fields
        lacking: dict[str, Any] = {} if at is None else {"at": at}
        if not named:
            # Equal rows are separate outcomes, so each is known by its place among them.
            digest = _digest([fields, "" if timed else self._name])
            self._repeats[digest] += 1
            lacking["id"] = f"{digest}{self._repeats[digest]:x}"
        return _Reading(self._records.make({**lacking, **fields}), timed, named)


def entry_of(record: dict[str, Any]) -> StoredOutcome:
    message = record.get("error_message")
    return StoredOutcome(record, _signature(message) if message else "")


def import_rows(
    source: Source, outcomes: Outcomes, records: Records, oldest: float, *, dry_run: bool = False
) -> FileIntake:
    """Stores the usable rows, or only counts them."""
    intake, ids_recur = FileIntake(), source.layout is not None
    usable, counted = _usable(source, records, intake), set[str]()
    while page := list(islice(usable, PAGE)):
        rows = _not_in_format_1(page, outcomes)
        recurring = [row for row in rows if row.named and ids_recur]
        known = outcomes.find([row.record["id"] for row in recurring]) if recurring else {}
        for row in recurring:
            if not row.matches(known.setdefault(row.record["id"], row.record)):
                row.record["id"] = row.spare_id
        fresh = [entry_of(row.record) for row in rows if row.record["at"] >= oldest]
        if dry_run:
            ids = {entry.record["id"] for entry in fresh} - counted
            added = len(ids - outcomes.find(ids).keys())
            counted |= ids
        else:
            added = outcomes.add(fresh)
        intake.added += added
        intake.duplicates += len(page) - len(rows) + len(fresh) - added
        intake.expired += len(rows) - len(fresh)
    return intake


def _not_in_format_1(
    page: Sequence[tuple[_Reading, _Reading | None]], outcomes: Outcomes
) -> list[_Reading]:
    """The rows that are not stored already, as format 1 read them."""
    formers = [former for _, former in page if former]
    ids = [one.record["id"] for one in formers] + [one.spare_id for one in formers if one.named]
    found = outcomes.find(ids) if ids else {}

    def is_stored(former: _Reading) -> bool:
        own = former.record
        if not former.named:
            return own["id"] in found
        # What tells it from another row with that id may lie in its metadata.
        stored = filter(None, map(found.get, (own["id"], former.spare_id)))
        return any(former.matches(r) and r.get("metadata") == own.get("metadata") for r in stored)

    return [row for row, former in page if not (former and is_stored(former))]


def _usable(
    source: Source, records: Records, intake: FileIntake
) -> Iterator[tuple[_Reading, _Reading | None]]:
    """Each row as it is read now, and as format 1 read it if that differs."""
    read = _read(source, records, intake)
    head = list(islice(read, SAMPLE_ROWS))
    at = next((fields["at"] for _, fields, _ in head if "at" in fields), None)
    now, then, undated = _Reader(source, records), _Reader(source, records), 0
    for line, fields, former in chain(head, read):
        undated += "at" not in fields
        # An old log's row with a blank time is not today's.
        at = fields.get("at", at) if source.layout else fields.get("at")
        try:
            yield now.reading(fields, at), then.reading(former) if former else None
        except (ValueError, TypeError, RecursionError) as error:
            intake.refuse(line, records.text(str(error)))
    if undated:
        when = "the time of reading" if at is None else "that of a neighbouring row"
        intake.notes.append(f"{plural(undated, 'row')} had no time, and got {when}.")


def _read(
    source: Source, records: Records, intake: FileIntake
) -> Iterator[tuple[int, _Fields, _Fields | None]]:
    """The line and fields of each row that can be read, and any others that format 1 gave it."""
    rows, layout, understood = iter(source.rows()), source.layout, None
    head = list(islice(rows, SAMPLE_ROWS))
    if layout:
        understood = Columns([*_sound(head)], layout)
        intake.notes += understood.notes
        intake.columns = [
            Column(*(first_line(records.text(text), 60) for text in astuple(column)))
            for column in understood.described()
        ]
    day_first = cache(lambda: columns.day_first(_sound(source.rows()), layout or Layout()))

    def dated(read: Callable[..., _Fields], row: Mapping[str, Any]) -> _Fields:
        try:
            return read(row, None)
        except AmbiguousDateError:
            return read(row, day_first())

    for line, raw in chain(head, rows):
        try:
            if isinstance(raw, str):
                raise ValueError(raw)
            row = understood.rewritten(raw) if understood else raw
            fields = former = dated(read_row, row)
            if row is not raw or format_1.unknown(tuple(raw)):
                with suppress(ValueError):  # Then format 1 refused the row.
                    former = dated(format_1.fields_of, raw)
            yield line, fields, None if former == fields else former
        except (ValueError, TypeError, RecursionError) as error:
            intake.refuse(line, records.text(str(error)))


def _sound(rows: Iterable[tuple[int, Mapping[str, Any] | str]]) -> Iterator[Mapping[str, Any]]:
    return (raw for _, raw in rows if not isinstance(raw, str))


def _essence(record: Mapping[str, Any], timed: bool) -> list[Any]:
    names = ("task_type", "source", "success", "quality", "error_message", "model", "duration_ms")
    return [timed and record["at"], *(record.get(name) or None for name in names)]


def _digest(value: object) -> str:
    spelling = json.dumps(value, sort_keys=True, default=str)
    return hashlib.blake2b(spelling.encode(), digest_size=10).hexdigest()
