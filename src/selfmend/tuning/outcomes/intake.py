"""Stores rows of raw values, from a file or a batch. The same rows again add nothing."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, field
from functools import cache
from itertools import chain, islice
from typing import Any

from selfmend.core.text import first_line, plural
from selfmend.ledger.outcomes import PAGE, Outcomes
from selfmend.ledger.tallies import StoredOutcome
from selfmend.tuning.grouping import signature
from selfmend.tuning.outcomes import columns
from selfmend.tuning.outcomes.columns import SAMPLE_ROWS, Column, Columns, Layout
from selfmend.tuning.outcomes.fields import identity, read_row
from selfmend.tuning.outcomes.issues import MessageCache
from selfmend.tuning.outcomes.records import Records
from selfmend.tuning.outcomes.times import AmbiguousDateError

MAX_LISTED_PROBLEMS = 1_000

Rows = Callable[[], Iterable[tuple[int, Mapping[str, Any] | str]]]
"""Gives each row's line with its values or its problem. It may be called twice."""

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
        known = outcomes.find([record["id"] for record, _ in page]) if ids_recur else {}
        fresh = []
        for record, timed in page:
            # Ids such as row numbers recur in other files, for other outcomes.
            essence = _essence(record, timed)
            if ids_recur and _essence(known.setdefault(record["id"], record), timed) != essence:
                record["id"] += f"-{_digest(essence)[:8]}"
            if record["at"] >= oldest:
                fresh.append(entry_of(record))
        if dry_run:
            ids = {entry.record["id"] for entry in fresh} - counted
            added = len(ids - outcomes.find(ids).keys())
            counted |= ids
        else:
            added = outcomes.add(fresh)
        intake.added += added
        intake.duplicates += len(fresh) - added
        intake.expired += len(page) - len(fresh)
    return intake


def _usable(
    source: Source, records: Records, intake: FileIntake
) -> Iterator[tuple[dict[str, Any], bool]]:
    """Each record, and whether its row gave a time."""
    read = _read(source, records, intake)
    head = list(islice(read, SAMPLE_ROWS))
    at = next((fields["at"] for _, fields in head if "at" in fields), None)
    undated = 0
    for line, fields in chain(head, read):
        timed = "at" in fields
        undated += not timed
        # An old log's row with a blank time is not today's.
        at = fields.get("at", at) if source.layout else fields.get("at")
        try:
            yield records.make(fields if at is None else fields | {"at": at}), timed
        except (ValueError, TypeError, RecursionError) as error:
            intake.refuse(line, records.text(str(error)))
    if undated:
        when = "the time of reading" if at is None else "that of a neighbouring row"
        intake.notes.append(f"{plural(undated, 'row')} had no time, and got {when}.")


def _read(
    source: Source, records: Records, intake: FileIntake
) -> Iterator[tuple[int, dict[str, Any]]]:
    """The fields of each row that can be read, with an id."""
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
    repeats: Counter[str] = Counter()
    for line, raw in chain(head, rows):
        try:
            if isinstance(raw, str):
                raise ValueError(raw)
            row = understood.rewritten(raw) if understood else raw
            try:
                fields = read_row(row, None)
            except AmbiguousDateError:
                fields = read_row(row, day_first())
            if "id" not in fields:
                # Equal rows are separate outcomes, so each is known by its place among them.
                digest = _digest([identity(row, fields), "" if "at" in fields else source.name])
                repeats[digest] += 1
                fields["id"] = f"{digest}{repeats[digest]:x}"
            yield line, fields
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
