"""`ctx.state`: JSON by key, stored together with the result of the node that wrote it."""

import copy
import json
import time
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_jsonable_python

from selfmend.core.errors import UsageError
from selfmend.workflow.records import Change

MAX_VALUE_BYTES = 1_000_000
_ABSENT = object()


def as_json(value: object, what: str) -> Any:
    """The value as it will read after a resume."""
    if value is None or (type(value) is int and value.bit_length() < 64):
        return value
    try:
        text = json.dumps(value, default=to_jsonable_python, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"{what} must be JSON: {error}.") from None
    if len(text) > MAX_VALUE_BYTES:
        raise UsageError(f"{what} is over the limit of 1 MB. Keep it in ctx.artifacts instead.")
    return json.loads(text)


@dataclass
class Writes:
    """One piece of code's own view of the keys that it has touched."""

    own: dict[str, Any] = field(default_factory=dict)
    lent: dict[str, Any] = field(default_factory=dict)
    """The stored form of each list or dict that was read, since it may be changed in place."""

    def changes(self, stored: Mapping[str, list[Change]], node: str) -> Iterator[Change]:
        for key, own in self.own.items():
            value = own if own is _ABSENT else as_json(own, f"ctx.state[{key!r}]")
            before = self.lent.get(key, _value(stored[key][-1] if stored.get(key) else None))
            if value != before or type(value) is not type(before):
                gone = value is _ABSENT
                yield Change(key, None if gone else value, node, time.time(), gone)


class State(MutableMapping[str, Any]):
    def __init__(
        self,
        changes: Mapping[str, list[Change]],
        writes: Writes,
        look: Callable[[str, Callable[[], int]], int],
        require_acting: Callable[[], object],
    ) -> None:
        self._changes, self._look, self._require_acting = changes, look, require_acting
        self._own, self._lent = writes.own, writes.lent

    def __getitem__(self, key: str) -> Any:
        value = self._own[key] if key in self._own else self._stored(key)
        if value is _ABSENT:
            raise KeyError(key)
        if key not in self._own and isinstance(value, list | dict):
            self._lent[key], self._own[key] = value, copy.deepcopy(value)
        return self._own.get(key, value)

    def __setitem__(self, key: str, value: Any) -> None:
        self._require_acting()
        if not isinstance(key, str):
            raise UsageError(f"A key of ctx.state must be text, not {key!r}.")
        as_json(value, f"ctx.state[{key!r}]")
        self._lent.pop(key, None)
        self._own[key] = value

    def __delitem__(self, key: str) -> None:
        self._require_acting()
        self[key]
        self._lent.pop(key, None)
        self._own[key] = _ABSENT

    def __iter__(self) -> Iterator[str]:
        stored = list(self._changes)[: self._look("keys", lambda: len(self._changes))]
        return iter([key for key in dict.fromkeys([*stored, *self._own]) if key in self])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def set(self, key: str, value: Any) -> None:
        self[key] = value

    def history(self, key: str) -> list[Change]:
        """Each stored write, oldest first, with its `value`, its `node` and its time, `at`."""
        return copy.deepcopy(self._changes.get(key, [])[: self._count(key)])

    def _count(self, key: str) -> int:
        return self._look(f"state:{key}", lambda: len(self._changes.get(key, ())))

    def _stored(self, key: str) -> Any:
        count = self._count(key)
        return _value(self._changes[key][count - 1] if count else None)


def _value(change: Change | None) -> Any:
    return _ABSENT if change is None or change.deleted else change.value
