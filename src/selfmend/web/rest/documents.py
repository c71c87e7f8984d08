"""How the API answers."""

import json
from typing import Annotated, Any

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


def _object(**fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": [*fields]}


# Written out, since FastAPI would give a model each route's own media type.
_ERROR = _object(type={"enum": ["usage_error", "error"]}, message={"type": "string"})
_FAILURE = {"application/json": {"schema": _object(format={"type": "integer"}, error=_ERROR)}}
FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"content": _FAILURE, "description": "A missing token, or a mistake in the request."},
    503: {"content": _FAILURE, "description": "The ledger or a file cannot be used."},
}
