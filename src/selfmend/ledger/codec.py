"""Records to JSON and back. Everything that is stored passes through here, and is redacted."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from selfmend.core.secrets import Redactor
from selfmend.ledger.damage import unreadable

T = TypeVar("T")
SHORT = 200
_NUMBERS, _SEQUENCES = (int, float), (list, tuple)


class Codec:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._redact_short = lru_cache(65_536)(redactor.redact)  # Paths and statuses recur.

    def text(self, text: str) -> str:
        """Text that any database takes: no NUL, and no half of a surrogate pair."""
        return self._redactor.redact(text).replace("\0", "\ufffd").encode(errors="replace").decode()

    def encode(self, value: object) -> Any:
        return _map_text(value, self._redact)

    def decode(self, data: Any) -> Any:
        return _map_text(data, self._redactor.restore)

    def _redact(self, text: str) -> str:
        return self._redact_short(text) if len(text) < SHORT else self._redactor.redact(text)


def as_record(kind: type[T], value: Any) -> T:
    """`value` as a `kind`, whether it is one already or was decoded from one."""
    if isinstance(value, kind):
        return value
    try:
        record: T = _adapter(kind).validate_python(value)  # type: ignore[arg-type]
    except ValidationError as error:
        raise unreadable(kind.__name__) from error
    return record


@cache
def _adapter(kind: type[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if value is None or isinstance(value, _NUMBERS):
        return value
    if isinstance(value, _SEQUENCES):
        return [_map_text(item, change) for item in value]
    if hasattr(value, "__dataclass_fields__"):
        fields = vars(value).items()
        return {name: item if item is None else _map_text(item, change) for name, item in fields}
    return {_map_text(key, change): _map_text(item, change) for key, item in value.items()}
