"""Stores rows of raw values, from a file or a batch. The same rows again add nothing."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any

from selfmend.core.text import clip
from selfmend.ledger.outcomes import PAGE, Outcomes
from selfmend.ledger.tallies import StoredOutcome
from selfmend.tuning.grouping import signature
from selfmend.tuning.outcomes.fields import names_of, read_fields
from selfmend.tuning.outcomes.issues import MessageCache
from selfmend.tuning.outcomes.records import Records
from selfmend.tuning.outcomes.times import AmbiguousDateError, puts_day_first
from selfmend.tuning.outcomes.values import truth

MAX_LISTED_PROBLEMS = 1_000

Rows = Callable[[], Iterable[tuple[int, Mapping[str, Any] | str]]]
"""Gives each row's line with its values or its problem. It may be called twice."""

_HTTP_STATUS = re.compile(r"([245]\d\d)(?:\.0| [a-z][a-z ]*)?")
_TIMED_OUT = re.compile(r"timed?[ _-]?out")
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

    def refuse(self, line: int, reason: str) -> None:
        self.unusable += 1
        if len(self.problems) < MAX_LISTED_PROBLEMS:
            self.problems.append(Problem(line, reason))


def entry_of(record: dict[str, Any]) -> StoredOutcome:
    message = record.get("error_message")
    return StoredOutcome(record, _signature(message) if message else "")


def import_rows(
    rows: Rows, outcomes: Outcomes, records: Records, oldest: float, origin: str, *, ids_recur: bool
) -> Intake:
    """Stores the usable rows. Rows with no id or time are duplicates only within one `origin`."""
    intake = Intake()
    usable = _usable(rows, records, intake, origin)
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
        added = outcomes.add(fresh)
        intake.added += added
        intake.duplicates += len(fresh) - added
        intake.expired += len(page) - len(fresh)
    return intake


def _usable(
    rows: Rows, records: Records, intake: Intake, origin: str
) -> Iterator[tuple[dict[str, Any], bool]]:
    """Each record, and whether its row gave a time."""
    day_first = cache(lambda: _day_first(rows))
    repeats: Counter[str] = Counter()
    for line, raw in rows():
        try:
            if isinstance(raw, str):
                raise ValueError(raw)
            try:
                fields = _fields(raw, None)
            except AmbiguousDateError:
                fields = _fields(raw, day_first())
            if "id" not in fields:
                # Equal rows are separate outcomes, so each is known by its place among them.
                digest = _digest([fields, "" if "at" in fields else origin])
                repeats[digest] += 1
                fields["id"] = f"{digest}{repeats[digest]:x}"
            yield records.make(fields), "at" in fields
        except (ValueError, TypeError, RecursionError) as error:
            intake.refuse(line, records.text(str(error)))


def _fields(raw: Mapping[str, Any], day_first: bool | None) -> dict[str, Any]:
    fields = read_fields(raw, day_first=day_first)
    if "success" in fields:
        return fields
    given = [key for key in ("status", "result", "outcome") if raw.get(key) not in (None, "")]
    http = _HTTP_STATUS.fullmatch(str(raw.get("status")).strip().lower())
    if http and not http[1].startswith("2"):
        return {"success": False, "error_message": f"HTTP {http[1]}"} | fields
    for key in given:
        if _TIMED_OUT.fullmatch(str(raw[key]).strip().lower()):
            return {"success": False, "error_message": "timed out"} | fields
        with suppress(ValueError):
            return fields | {"success": truth(raw[key])}
    # A call can be answered with 200 and its task still fail, so that is believed last.
    if http or "error_message" in fields:
        return fields | {"success": "error_message" not in fields}
    what = f"{given[0]} {clip(repr(raw[given[0]]), 60)}" if given else "it"
    raise ValueError(f"{what} does not say whether the task succeeded: give success, or an error")


def _day_first(rows: Rows) -> bool | None:
    dates = (
        raw.get(key) for _, raw in rows() if not isinstance(raw, str) for key in names_of("at")
    )
    orders = set(map(puts_day_first, dates)) - {None}
    return orders.pop() if len(orders) == 1 else None


def _essence(record: Mapping[str, Any], timed: bool) -> list[Any]:
    names = ("task_type", "source", "success", "quality", "error_message", "model", "duration_ms")
    return [timed and record["at"], *(record.get(name) or None for name in names)]


def _digest(value: object) -> str:
    spelling = json.dumps(value, sort_keys=True, default=str)
    return hashlib.blake2b(spelling.encode(), digest_size=10).hexdigest()
