"""Records to JSON and back. Everything that is stored passes through here, and is redacted."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from selfmend.core.secrets import Redactor
from selfmend.ledger.damage import unreadable

T = TypeVar("T")
SHORT = 200
MAX_REMEMBERED = 65_536
_NUMBERS, _SEQUENCES = (int, float), (list, tuple)


class Codec:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._redact = _Remembering(redactor.redact).__getitem__

    def text(self, text: str) -> str:
        """Text that any database takes: no NUL, and no half of a surrogate pair."""
        return self._redactor.redact(text).replace("\0", "\ufffd").encode(errors="replace").decode()

    def encode(self, value: object) -> Any:
        return map_text(value, self._redact)

    def decode(self, data: Any) -> Any:
        return map_text(data, self._redactor.restore)


class _Remembering(dict[str, str]):
    """A cache of redacted texts, since paths and statuses recur in every step of a plan."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact

    def __missing__(self, text: str) -> str:
        redacted = self._redact(text)
        if len(self) >= MAX_REMEMBERED:
            self.clear()
        if len(text) < SHORT:
            self[text] = redacted
        return redacted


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


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """`value` as plain data, with `change` applied to all the text in it."""
    if isinstance(value, str):
        return change(value)
    if value is None or isinstance(value, _NUMBERS):
        return value
    if isinstance(value, _SEQUENCES):
        return [map_text(item, change) for item in value]
    if hasattr(value, "__dataclass_fields__"):
        fields = vars(value).copy()
        for name, item in fields.items():
            if item is not None:
                fields[name] = change(item) if type(item) is str else map_text(item, change)
        return fields
    return {map_text(key, change): map_text(item, change) for key, item in value.items()}
