"""Records to JSON and back. Everything that is stored passes through here, and is redacted."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from selfmend.core.errors import UsageError
from selfmend.core.secrets import Redactor, as_redacted, how_to_supply, is_lost
from selfmend.ledger.damage import unreadable

T = TypeVar("T")
SHORT = 200
MAX_REMEMBERED = 65_536
_NUMBERS, _SEQUENCES = (int, float), (list, tuple)


class LostSecretError(UsageError):
    """A value is needed whole, but it held a secret, and this process lacks that."""


class Codec:
    """`encode` is for what is only shown again. `pack` and `unpack` are for what is used again."""

    def __init__(self, redactor: Redactor) -> None:
        self.lenient = False
        """Nothing will act on what is read, so a lost secret is no error."""
        self._redactor = redactor
        self._redacted = _Remembering(redactor, redactor.redact)
        self._packed = _Remembering(redactor, redactor.pack)

    def text(self, text: str) -> str:
        """Text that any database takes: no NUL, and no half of a surrogate pair."""
        return self._redactor.redact(text).replace("\0", "\ufffd").encode(errors="replace").decode()

    def encode(self, value: object) -> Any:
        return self._redacted.map(value)

    def redacted(self, record: T) -> T:
        """A copy of the record that is fit to show."""
        return as_record(type(record), self.encode(record))

    def pack(self, value: object) -> Any:
        return self._packed.map(value)

    def unpack(self, data: Any) -> Any:
        return map_text(data, self._redactor.unpack)

    def shown(self, data: Any) -> Any:
        """Packed data as `encode` would have given it."""
        return map_text(data, as_redacted)

    def learn(self, value: object) -> None:
        """Let this process unpack the value whole, and any other that holds the same secrets."""
        map_text(value, self._redactor.learn)

    def whole(self, data: Any, what: str) -> Any:
        """A copy of unpacked data that is about to be used, or `LostSecretError`."""

        def recovered(text: str) -> str:
            if is_lost(text) and is_lost(text := self._redactor.recover(text)) and not self.lenient:
                raise LostSecretError(
                    f"{what} held a secret, and secrets are not stored. {how_to_supply(text)}"
                )
            return text

        return map_text(data, recovered)


class _Remembering(dict[str, str]):
    """A cache of redacted texts, since paths and statuses recur in every step of a plan."""

    def __init__(self, redactor: Redactor, redact: Callable[[str], str]) -> None:
        self._redactor, self._redact, self._known = redactor, redact, redactor.known

    def map(self, value: object) -> Any:
        if self._known is not self._redactor.known:
            self._known = self._redactor.known
            self.clear()
        return map_text(value, self.__getitem__)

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
