"""The API's JSON responses, and their description in the OpenAPI schema."""

import json
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Query
from fastapi.responses import JSONResponse

T = TypeVar("T")
Days = Annotated[float, Query(gt=0, le=3_650, description="How far to look back.")]


class Document(JSONResponse):
    """A JSON response of dataclasses. It is ASCII, so lone surrogates can be encoded."""

    @staticmethod
    def text(content: Any) -> str:
        return json.dumps(content, default=vars, separators=(",", ":"))

    def render(self, content: Any) -> bytes:
        return self.text(content).encode()


def schema_name(name: str) -> Callable[[type[T]], type[T]]:
    """Gives a class another name in the OpenAPI schema."""

    def rename(cls: type[T]) -> type[T]:
        cls.__name__ = cls.__qualname__ = name
        return cls

    return rename


def _object(**fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": [*fields]}


# Written out, since FastAPI would give a model each route's own media type.
_ERROR = _object(type={"enum": ["usage_error", "error"]}, message={"type": "string"})
_FAILURE = {"application/json": {"schema": _object(format={"type": "integer"}, error=_ERROR)}}
FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"content": _FAILURE, "description": "A missing token, or a mistake in the request."},
    503: {"content": _FAILURE, "description": "The ledger or a file cannot be used."},
}
