"""`ctx.state`, `ctx.memories` and `ctx.artifacts`: the data that a plan's code keeps."""

import copy
import json
import time
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from selfmend.core.errors import UsageError
from selfmend.ledger import artifacts, memories
from selfmend.ledger.codec import Codec
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.workflow.records import StateWrite

MAX_VALUE_BYTES = 1_000_000
_ABSENT = object()
MAX_MEMORIES = 10_000
MAX_ARTIFACT_BYTES = 20_000_000
MAX_ARTIFACTS_BYTES = 200_000_000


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
    """The keys of `ctx.state` that one call has read or written, until they are stored."""

    own: dict[str, Any] = field(default_factory=dict)
    lent: dict[str, Any] = field(default_factory=dict)
    """The stored form of each list or dict that was read, since it may be changed in place."""

    def changes(self, stored: Mapping[str, list[StateWrite]], node: str) -> Iterator[StateWrite]:
        for key, own in self.own.items():
            value = own if own is _ABSENT else as_json(own, f"ctx.state[{key!r}]")
            before = self.lent.get(key, _value(stored[key][-1] if stored.get(key) else None))
            if value != before or type(value) is not type(before):
                gone = value is _ABSENT
                yield StateWrite(key, None if gone else value, node, time.time(), gone)


class State(MutableMapping[str, Any]):
    """JSON by key, stored in one commit with the result of the node that wrote it."""

    def __init__(
        self,
        changes: Mapping[str, list[StateWrite]],
        writes: Writes,
        look: Callable[[str, Callable[[], int]], int],
        require_acting: Callable[[], object],
        codec: Codec,
    ) -> None:
        self._changes, self._look, self._require_acting = changes, look, require_acting
        self._own, self._lent, self._codec = writes.own, writes.lent, codec

    def __getitem__(self, key: str) -> Any:
        value = self._own[key] if key in self._own else self._stored(key)
        if value is _ABSENT:
            raise KeyError(key)
        if key in self._own:
            return value
        value = self._whole(key, value)
        if isinstance(value, list | dict):
            self._lent[key], self._own[key] = value, copy.deepcopy(value)
        return self._own.get(key, value)

    def __contains__(self, key: Any) -> bool:
        return (self._own[key] if key in self._own else self._stored(key)) is not _ABSENT

    def __setitem__(self, key: str, value: Any) -> None:
        self._require_acting()
        if not isinstance(key, str):
            raise UsageError(f"A key of ctx.state must be text, not {key!r}.")
        as_json(value, f"ctx.state[{key!r}]")
        self._lent.pop(key, None)
        self._own[key] = value

    def __delitem__(self, key: str) -> None:
        self._require_acting()
        if key not in self:
            raise KeyError(key)
        self._lent.pop(key, None)
        self._own[key] = _ABSENT

    def __iter__(self) -> Iterator[str]:
        stored = list(self._changes)[: self._look("keys", lambda: len(self._changes))]
        keys = [key for key in dict.fromkeys([*stored, *self._own]) if key in self]
        return (self._codec.whole(key, "A key of ctx.state") for key in keys)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def set(self, key: str, value: Any) -> None:
        self[key] = value

    def history(self, key: str) -> list[StateWrite]:
        """Each stored write, oldest first, with its `value`, its `node` and its time, `at`."""
        writes = self._changes.get(key, [])[: self._count(key)]
        return [replace(write, value=self._whole(key, write.value)) for write in writes]

    def _whole(self, key: str, value: Any) -> Any:
        return self._codec.whole(value, f"ctx.state[{key!r}]")

    def _count(self, key: str) -> int:
        return self._look(f"state:{key}", lambda: len(self._changes.get(key, ())))

    def _stored(self, key: str) -> Any:
        count = self._count(key)
        return _value(self._changes[key][count - 1] if count else None)


def _value(change: StateWrite | None) -> Any:
    return _ABSENT if change is None or change.deleted else change.value


class Memories(MutableMapping[str, Any]):
    """JSON by key, shared by all runs of the project and stored at once."""

    def __init__(self, ledger: Ledger, require_acting: Callable[[], object]) -> None:
        self._ledger, self._require_acting = ledger, require_acting

    def __getitem__(self, key: str) -> Any:
        return memories.recall(self._ledger, key)

    def __contains__(self, key: Any) -> bool:
        return memories.holds(self._ledger, key)

    def __setitem__(self, key: str, value: Any) -> None:
        self._require_acting()
        if key not in self and len(self) >= MAX_MEMORIES:
            raise UsageError(f"A project keeps at most {MAX_MEMORIES:,} memories. Delete some.")
        memories.remember(self._ledger, key, as_json(value, f"ctx.memories[{key!r}]"))

    def __delitem__(self, key: str) -> None:
        self._require_acting()
        if key not in self:
            raise KeyError(key)
        memories.forget(self._ledger, key)

    def __iter__(self) -> Iterator[str]:
        return iter(memories.memory_keys(self._ledger))

    def __len__(self) -> int:
        return len(memories.memory_keys(self._ledger))


class Artifacts(Mapping[str, bytes]):
    """Takes text, bytes or the `Path` of a file to copy, and gives bytes."""

    def __init__(self, log: RunLog, node: str, require_acting: Callable[[], object]) -> None:
        self._log, self._node, self._require_acting = log, node, require_acting

    def __getitem__(self, name: str) -> bytes:
        return artifacts.whole_artifact(self._log, name)

    def __contains__(self, name: object) -> bool:
        return any(name == one for one in self)

    def __setitem__(self, name: str, content: str | bytes | Path) -> None:
        self._require_acting()
        if isinstance(content, Path):
            with content.open("rb") as file:
                content = file.read(MAX_ARTIFACT_BYTES + 1)
        data = content.encode(errors="replace") if isinstance(content, str) else content
        if not isinstance(data, bytes):
            raise UsageError(f"An artifact is text, bytes or a Path, not {type(data).__name__}.")
        others = sum(one.size for one in artifacts.artifacts_of(self._log) if one.name != name)
        if len(data) > min(MAX_ARTIFACT_BYTES, MAX_ARTIFACTS_BYTES - others):
            raise UsageError(f"{name!r} is too large: the limits are 20 MB each and 200 MB a run.")
        artifacts.keep_artifact(self._log, name, self._node, data)

    def __iter__(self) -> Iterator[str]:
        return (one.name for one in artifacts.artifacts_of(self._log))

    def __len__(self) -> int:
        return len(artifacts.artifacts_of(self._log))
