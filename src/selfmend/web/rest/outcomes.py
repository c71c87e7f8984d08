"""The routes that let an agent in any language get a policy and record outcomes."""

import json
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request

from selfmend.api import outcomes, tuning
from selfmend.api.outcomes import MAX_BATCH, Health, Intake, Pattern
from selfmend.core.policy import Policy
from selfmend.web.rest.documents import Days, Document
from selfmend.web.site import Project, Shown

_TYPES = {
    "string": "id timestamp task_type source error_message model notes trial arm",
    "boolean": "success",
    "integer": "quality input_tokens output_tokens policy_version",
    "number": "duration_ms cost_usd",
    "object": "metadata",
}
_OUTCOME = {
    "title": "Outcome",
    "description": "It needs `success` or an error. Other keys go into `metadata`.",
    "type": "object",
    "properties": {name: {"type": kind} for kind in _TYPES for name in _TYPES[kind].split()},
    "examples": [{"id": "job-1", "task_type": "summarise", "success": False, "error": "HTTP 429"}],
}
_MANY = {"type": "array", "items": _OUTCOME, "maxItems": MAX_BATCH}
_WRAPPED = {"type": "object", "properties": {"outcomes": _MANY}, "required": ["outcomes"]}
_ONE_OR_MANY = {"anyOf": [_OUTCOME, _MANY, _WRAPPED]}
_BODY = {"required": True, "content": {"application/json": {"schema": _ONE_OR_MANY}}}

router = APIRouter(prefix="/api", tags=["tuning"])


@dataclass(frozen=True)
class Assigned(Policy):
    """Send `version` back as `policy_version`, with `trial` and `arm`, in the task's outcome."""

    model: str | None = None


@dataclass(frozen=True)
class Policies:
    format: int
    policies: list[dict[str, Any]]


async def _body(request: Request) -> bytes:
    return await request.body()


def _rows(given: object) -> list[Any]:
    match given:
        case list(rows):
            return rows
        case {"outcomes": list(rows), **rest} if not rest:
            return rows
    return [given]


@router.post("/outcomes", response_model=Intake, openapi_extra={"requestBody": _BODY})
def record_outcomes(directory: Project, body: Annotated[bytes, Depends(_body)]) -> Document:
    """One outcome or a list. They are on disk before the answer. A known id adds nothing."""
    try:
        given = json.loads(body)
    except (ValueError, RecursionError) as error:
        reason = error if isinstance(error, ValueError) else "it is nested too deeply"
        raise HTTPException(400, f"The body is not a JSON object or list: {reason}.") from None
    rows = _rows(given)
    if len(rows) > MAX_BATCH:
        raise HTTPException(413, f"Send at most {MAX_BATCH:,} at a time, not {len(rows):,}.")
    intake = outcomes.observe_batch(directory, rows)
    if rows and intake.unusable == len(rows):
        raise HTTPException(422, f"Nothing was stored. Outcome 1: {intake.problems[0].reason}.")
    return Document(intake)


@router.get("/policy", response_model=Assigned | Policies)
def read_policy(
    request: Request, directory: Project, task_type: Annotated[str, Query(max_length=200)] = ""
) -> Document:
    """The policy for one task, which may be one arm of a trial. With no type, all that stand."""
    if unknown := sorted(request.query_params.keys() - {"task_type"}):
        raise HTTPException(
            400,
            f"This takes only task_type, not {unknown[0]!r}. Starting values are set once, from "
            "Python, as in RSILoop().policy('summarise', timeout=120).",
        )
    if not task_type:
        return Document(Policies(1, [one.to_json() for one in tuning.policies(directory)]))
    policy = tuning.assign(directory, task_type)
    return Document(Assigned(**vars(policy), model=policy.model))


@router.get("/patterns", response_model=list[Pattern])
def list_patterns(directory: Shown, days: Days = 7) -> Document:
    """What keeps going wrong, the greatest impact first."""
    return Document(outcomes.patterns(directory, days))


@router.get("/health", response_model=Health)
def read_health(directory: Shown, days: Days = 7) -> Document:
    """The success rate times the mean quality, from 0 to 1. It is null without outcomes."""
    return Document(outcomes.health_over(directory, days))
