"""Turns an outcome's fields into what is stored: complete, classified, redacted and bounded."""

import math
import time
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from pydantic_core import to_json

from selfmend.core.errors import UsageError
from selfmend.core.secrets import Redactor, is_secret
from selfmend.core.text import clip
from selfmend.ledger.codec import Codec
from selfmend.tuning.outcomes import values
from selfmend.tuning.outcomes.fields import EXAMPLE_FIELDS
from selfmend.tuning.outcomes.issues import issues_in
from selfmend.tuning.outcomes.outcome import new_id

MAX_LABEL = 200
MAX_TEXT = 4_000
MAX_EXAMPLE = 10_000
MAX_ITEMS = 100
MAX_DEPTH = 6
MAX_METADATA_BYTES = 16_000
MAX_FAILED_QUALITY = 2
TEXT_LIMITS = {"error_message": MAX_TEXT, "notes": MAX_TEXT}
TEXT_LIMITS |= dict.fromkeys(EXAMPLE_FIELDS, MAX_EXAMPLE)

_LABELS = ("task_type", "source", "model", "trial", "arm")
_DEFAULTS = {"task_type": "unknown", "source": "generic", "success": True, "quality": 3}


class Records:
    def __init__(self, redactor: Redactor) -> None:
        self._codec = Codec(redactor)
        self._label = lru_cache(maxsize=4_096)(lambda text: self.text(text, MAX_LABEL))

    def make(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """The record to store for these fields. A missing id or time is added."""
        if "" in fields.values():
            fields = {name: value for name, value in fields.items() if value != ""}
        record = {**_DEFAULTS, **fields}
        record["id"] = self.text(record["id"], MAX_LABEL) if "id" in record else new_id()
        if "at" not in record:
            record["at"] = time.time_ns() // 1000 / 1e6
        for name in _LABELS:
            if name in record:
                record[name] = self._label(record[name])
        for name, limit in TEXT_LIMITS.items():
            if name in record:
                record[name] = self.text(record[name], limit)
        if "tags" in record:
            record["tags"] = [*map(self._label, record["tags"][:MAX_ITEMS])]
        if "metadata" in record:
            record["metadata"] = self._metadata(record["metadata"])
        record["issues"] = self._issues(record)
        return record

    def text(self, text: str, limit: int = MAX_TEXT) -> str:
        # Cut generously before redacting, so that no secret is cut in two and left half shown.
        return clip(self._codec.text(clip(text, limit + 20_000)), limit)

    def task_type(self, name: str) -> str:
        """The name under which the task type's outcomes are stored."""
        if not isinstance(name, str) or not name.strip():
            raise UsageError(f"A task type is a name such as 'summarise', not {name!r}.")
        return self.text(name.strip(), MAX_LABEL)

    def whole(self, text: str) -> str:
        """The text as it would be stored, however long."""
        return self._codec.text(text)

    def _issues(self, record: Mapping[str, Any]) -> list[str]:
        given = record.get("issues")
        if given and given != ["other"]:
            return [*dict.fromkeys(map(self._label, given[:MAX_ITEMS]))]
        if "error_message" in record:
            return [*issues_in(record["error_message"])]
        return ["other"] if given or not record["success"] else []

    def _metadata(self, metadata: Mapping[str, Any]) -> dict[str, Any]:
        plain = self._plain(metadata, MAX_DEPTH, set())
        kept, room = {}, MAX_METADATA_BYTES
        for key, value in plain.items():
            size = len(to_json({key: value}))
            kept[key] = value if size <= room else "[too large]"
            room -= size if size <= room else 0
        return kept

    def _plain(self, value: Any, depth: int, within: set[int], key: str = "") -> Any:
        """Any value as redacted, bounded JSON data."""
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else None
        if not isinstance(value, Mapping | list | tuple | set):
            text = values.text(value)
            return "[redacted]" if is_secret(key, text[:MAX_TEXT]) else self.text(text)
        if not depth or id(value) in within:
            return "[too deep]"
        inner = (depth - 1, within | {id(value)})
        if isinstance(value, Mapping):
            items = ((str(name), item) for name, item in islice(value.items(), MAX_ITEMS))
            return {self._label(name): self._plain(item, *inner, name) for name, item in items}
        return [self._plain(item, *inner, key) for item in islice(value, MAX_ITEMS)]
