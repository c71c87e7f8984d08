"""A run's durable state: values by key, and its events."""

import json
import time
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import sqlalchemy as sa

from selfmend.core.events import Event
from selfmend.ledger.codec import as_record
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import events, journal

T = TypeVar("T")
MAX_STORED_EVENTS = 100_000
STATE = "state:"
"""The keys of a plan's writes to its state. They can be many and large, so `items` loads them."""


def peek(ledger: Ledger, run_id: str, prefix: str) -> dict[str, Any]:
    """Another run's values under `prefix`, without loading its whole journal."""
    wanted = (journal.c.run_id == run_id, journal.c.key.startswith(prefix))
    rows = ledger.read(journal.select().where(*wanted).order_by(journal.c.number))
    latest = {row.key: row.value for row in rows}
    return {key: ledger.codec.unpack(value) for key, value in latest.items() if value is not None}


class Journal:
    """Entries are only ever appended, and a key's newest entry is its value.

    A value is JSON or a dataclass of such values. Only the run's owner writes.
    """

    def __init__(self, ledger: Ledger, run_id: str) -> None:
        self._ledger = ledger
        self._run_id = run_id
        last = sa.select(sa.func.max(journal.c.number)).where(journal.c.run_id == run_id)
        self._entries = self._opened_at = ledger.read(last)[0][0] or 0
        self._load(self._read(~journal.c.key.startswith(STATE)), has_state=False)
        told = sa.select(sa.func.count()).where(events.c.run_id == run_id)
        self._events = ledger.read(told)[0][0]
        self._staged: dict[sa.Table, list[dict[str, Any]]] = {journal: [], events: []}

    def get(self, key: str, kind: type[T]) -> T | None:
        value = self._values.get(key)
        return None if value is None else as_record(kind, value)

    def under(self, prefix: str, kind: type[T]) -> Iterator[T]:
        """The values whose keys start with `prefix`, in the order that the keys first appeared."""
        return (value for _, value in self.items(prefix, kind))

    def items(self, prefix: str, kind: type[T]) -> Iterator[tuple[str, T]]:
        """As `under`, each with the rest of its key."""
        if prefix == STATE and not self._has_state:
            self._load(self._read(journal.c.key.startswith(STATE)) | self._values, has_state=True)
        for key in [key for key in self._family(prefix) if key.startswith(prefix)]:
            if (value := self._values[key]) is not None:
                yield key.removeprefix(prefix), as_record(kind, value)

    def history(self, prefixes: Sequence[str]) -> list[tuple[str, Any]]:
        """Every committed entry under these prefixes, oldest first, and still redacted."""
        rows = self._ledger.read(self._entries_under(prefixes, journal.c.value))
        return [(row.key, self._ledger.codec.shown(row.value)) for row in rows]

    def keys_in_order(self, prefixes: Sequence[str]) -> list[str]:
        """The keys of `history`."""
        return [row.key for row in self._ledger.read(self._entries_under(prefixes))]

    def put(self, key: str, value: object) -> None:
        """Set a key, durably. `None` clears it."""
        self.stage(key, value)
        self.commit()

    def stage(self, key: str, value: object) -> None:
        """Set a key, to be stored with the next commit."""
        self._values[key] = value
        self._entries += 1
        encoded = json.dumps(self._ledger.codec.pack(value))
        self._stage(journal, number=self._entries, key=key, value=encoded)

    def clear(self, prefix: str) -> None:
        """Clear every key that starts with `prefix`, with the next commit."""
        for rest, _ in list(self.items(prefix, object)):
            self.stage(prefix + rest, None)

    def stage_event(self, event: Event) -> None:
        if event.stored and self._events < MAX_STORED_EVENTS:
            self._events += 1
            data = json.dumps(self._ledger.codec.encode(event))
            self._stage(events, number=self._events, at=time.time(), type=event.type, data=data)

    def commit(self) -> None:
        if not any(self._staged.values()):
            return
        self._ledger.append(self._staged)
        self._staged = {journal: [], events: []}

    def _load(self, values: dict[str, Any], *, has_state: bool) -> None:
        self._values, self._has_state = values, has_state
        self._families: dict[str, dict[str, None]] = {}
        """The first `_indexed` keys, by what comes before their first colon."""
        self._indexed = 0

    def _family(self, prefix: str) -> list[str]:
        """The keys that could start with `prefix`, so that a long run's are not all compared."""
        family, colon, _ = prefix.partition(":")
        keys = list(self._values)
        for key in keys[self._indexed :]:
            self._families.setdefault(key.partition(":")[0], {})[key] = None
        self._indexed = len(keys)
        return list(self._families.get(family, ())) if colon else keys

    def _read(self, wanted: sa.ColumnElement[bool]) -> dict[str, Any]:
        own = (journal.c.run_id == self._run_id, journal.c.number <= self._opened_at)
        rows = self._ledger.read(journal.select().where(*own, wanted).order_by(journal.c.number))
        return {row.key: self._ledger.codec.unpack(row.value) for row in rows}

    def _entries_under(self, prefixes: Sequence[str], *columns: sa.Column[Any]) -> sa.Executable:
        wanted = sa.or_(*(journal.c.key.startswith(prefix) for prefix in prefixes))
        query = sa.select(journal.c.key, *columns).where(journal.c.run_id == self._run_id, wanted)
        return query.order_by(journal.c.number)

    def _stage(self, table: sa.Table, **row: object) -> None:
        self._staged[table].append({"run_id": self._run_id, **row})
