"""How the API answers."""

import json
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import Query
from fastapi.responses import JSONResponse

Days = Annotated[float, Query(gt=0, le=3_650, description="How far to look back.")]


class Document(JSONResponse):
    """Writes records as they are, and in ASCII, which half of a surrogate pair survives."""

    @staticmethod
    def text(content: Any) -> str:
        return json.dumps(content, default=vars, separators=(",", ":"))

    def render(self, content: Any) -> bytes:
        return self.text(content).encode()


@dataclass(frozen=True)
class ErrorDetail:
    type: Literal["usage_error", "error"]
    message: str


@dataclass(frozen=True)
class Failure:
    format: int
    error: ErrorDetail


FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "A missing token, or a mistake in the request."},
    503: {"model": Failure, "description": "The ledger or a file cannot be used."},
}
