"""The routes for programs: JSON under /api, and the metrics for Prometheus."""

import asyncio
import json
import sys
from collections import Counter
from collections.abc import AsyncIterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request
from fastapi.responses import PlainTextResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, StrictBool, StrictFloat, StrictInt
from typing_extensions import TypedDict

from selfmend.api import changes, detached, details, listings, outcomes, techniques, tuning
from selfmend.api.detached import Decision
from selfmend.api.documents import FORMAT, timestamp
from selfmend.api.outcomes import MAX_BATCH, Health, Intake, Pattern
from selfmend.api.results import Result
from selfmend.core.change import ChangeStatus
from selfmend.core.ending import Status
from selfmend.core.errors import NotFoundError, UsageError
from selfmend.core.policy import Policy, Routing
from selfmend.web.documents import Days, Document, schema_name
from selfmend.web.guard import is_recorder
from selfmend.web.site import Project, Shown, site_of

MAX_NUMBER = 2**31 - 1
POLL_SECONDS = 0.25

runs_router = APIRouter(prefix="/api/runs", tags=["runs"])
tuning_router = APIRouter(prefix="/api", tags=["tuning"])
changes_router = APIRouter(prefix="/api/changes", tags=["changes"])
metrics_router = APIRouter(tags=["metrics"])


@dataclass(frozen=True)
@schema_name("Run")
class RunDocument(Result):
    """What `selfmend show --json` prints, and the best attempt as `solution`."""

    format: int = FORMAT


@runs_router.get("", response_model=list[listings.Listed])
def list_runs(
    directory: Shown,
    status: Annotated[tuple[Status, ...], Query()] = (),
    kind: Literal["", listings.Kind] = "",
    q: Annotated[str, Query(max_length=200, description="Part of a task, or an id's start.")] = "",
    limit: Annotated[int, Query(ge=1, le=1_000)] = 50,
    offset: Annotated[int, Query(ge=0, le=MAX_NUMBER)] = 0,
) -> Document:
    """The newest first. The header `X-Total-Count` says how many match."""
    found = listings.page(directory, listings.Wanted(status, kind, q), limit, offset)
    return Document(found.runs, headers={"x-total-count": str(found.total)})


@runs_router.get("/{run}", response_model=RunDocument)
def read_run(directory: Shown, run: str) -> Document:
    """`run` is an id, its start, or `last`."""
    return Document(RunDocument(**vars(details.redacted(directory, run))))


def _run_id(directory: Shown, run: str) -> str:
    return details.identify(directory, run)


@runs_router.get("/{run}/events", response_class=EventSourceResponse)
async def follow_run(
    request: Request,
    directory: Shown,
    run_id: Annotated[str, Depends(_run_id)],
    after: Annotated[int, Query(ge=0, le=MAX_NUMBER)] = 0,
    last_event_id: Annotated[int, Header(ge=0, le=MAX_NUMBER)] = 0,
) -> AsyncIterable[ServerSentEvent]:
    """The events after a number. An event named `end` says that the run is no longer running."""
    number = max(after, last_event_id)
    while not site_of(request).closing():
        batch, live = await asyncio.to_thread(details.events_after, directory, run_id, number)
        for told in batch:
            fields = {**told.data, "type": told.type, "at": timestamp(told.at), "text": told.text}
            yield ServerSentEvent(id=str(told.number), raw_data=Document.text(fields))
        if batch:
            number = batch[-1].number
        elif live:
            await asyncio.sleep(POLL_SECONDS)
        else:
            yield ServerSentEvent(event="end", data={"run_id": run_id})
            return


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


@tuning_router.post("/outcomes", response_model=Intake, openapi_extra={"requestBody": _BODY})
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


class Feedback(BaseModel, extra="forbid"):
    id: str
    success: StrictBool | None = None
    quality: StrictInt | StrictFloat | None = None
    notes: str | None = None
    input: Any = None
    output: Any = None
    expected: Any = None


@contextmanager
def _blaming_the_body() -> Iterator[None]:
    try:
        yield
    except NotFoundError:
        raise
    except UsageError as error:
        raise HTTPException(422, str(error)) from None


@tuning_router.post("/feedback", response_model=dict[str, Any])
def amend_outcome(request: Request, directory: Project, feedback: Feedback) -> Document:
    """Amends the outcome that has this `id`, and gives it as it is afterwards.

    The token for recording outcomes gets back only what it sent.
    """
    with _blaming_the_body():
        amended = outcomes.feedback(directory, feedback.id, **feedback.model_dump(exclude={"id"}))
    return Document(
        feedback.model_dump(exclude_none=True) if is_recorder(request) else amended.to_dict()
    )


@tuning_router.get("/policy", response_model=Assigned | Policies)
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
        policies = [one.to_json() for one in tuning.policies(directory)]
        if is_recorder(request):  # A trial's reason quotes the errors of other agents.
            for one in policies:
                one["trials"] = [{"id": trial["id"]} for trial in one["trials"]]
        return Document(Policies(1, policies))
    policy = tuning.assign(directory, task_type)
    return Document(Assigned(**vars(policy), model=policy.model))


@tuning_router.get("/patterns", response_model=list[Pattern])
def list_patterns(directory: Shown, days: Days = 7) -> Document:
    """What keeps going wrong, the greatest impact first."""
    return Document(outcomes.patterns(directory, days))


@tuning_router.get("/health", response_model=Health)
def read_health(directory: Shown, days: Days = 7) -> Document:
    """The success rate times the mean quality, from 0 to 1. It is null without outcomes."""
    return Document(outcomes.health_over(directory, days))


@dataclass(frozen=True)
@schema_name("Change")
class ChangeDocument:
    id: str
    kind: str
    status: ChangeStatus
    subject: str
    reason: str
    result: str
    diff: str
    run_id: str | None
    evidence: dict[str, Any]
    created_at: str
    moved_at: str


@changes_router.get("", response_model=list[ChangeDocument])
def list_changes(directory: Shown) -> Document:
    """The newest first."""
    return Document([*map(changes.to_json, changes.listed(directory))])


class Proposal(BaseModel, extra="forbid"):
    """Times are in seconds."""

    task_type: str
    prompt: str | None = None
    model: str | None = None
    lesson: str | None = None
    routing: Routing | None = None
    timeout: StrictFloat | None = None
    retries: StrictInt | None = None
    backoff: StrictFloat | None = None
    reason: str | None = None


@changes_router.post("", response_model=ChangeDocument)
def propose_change(directory: Project, proposal: Proposal) -> Document:
    """Puts your own change of a policy on trial at once."""
    with _blaming_the_body():
        return Document(changes.to_json(tuning.propose(directory, **proposal.model_dump())))


@changes_router.get("/{change}", response_model=ChangeDocument)
def read_change(directory: Shown, change: str) -> Document:
    """`change` is an id, or its start."""
    return Document(changes.to_json(changes.find(directory, change)))


@changes_router.post("/{change}/{decision}", response_model=ChangeDocument)
def decide_change(directory: Shown, change: str, decision: Decision, reason: str = "") -> Document:
    """Approving a rewrite resumes its run, which runs the new code. `reason` is for rejecting."""
    return Document(changes.to_json(detached.decide(directory, change, decision, reason)))


@dataclass(frozen=True)
class Breakdown:
    technique: str | None
    """Null for the escalations that came when no technique was left."""
    total_attempts: int
    fixed_count: int
    decomposed_count: int
    escalate_count: int
    verified_count: int


@schema_name("Metrics")
class MetricsDocument(TypedDict):
    totalInterventions: int
    successRate: float | None
    mostEffectiveTechnique: str | None
    techniqueBreakdown: list[Breakdown]


@metrics_router.get("/api/metrics", response_model=MetricsDocument)
def read_metrics(directory: Shown) -> Document:
    """An intervention is a success only if the task's own check passed after it."""
    report = techniques.report(directory)
    rows = [
        Breakdown(one.name, one.issued, one.fixed, one.decomposed, one.escalate, one.verified)
        for one in report.techniques
        if one.issued
    ]
    if (rest := report.none_left).issued:
        rows.append(Breakdown(None, rest.issued, 0, 0, rest.issued, rest.verified))
    metrics = MetricsDocument(
        totalInterventions=report.total.issued,
        successRate=report.total.verified_rate,
        mostEffectiveTechnique=report.most_effective,
        techniqueBreakdown=rows,
    )
    return Document(metrics)


@metrics_router.get("/metrics", response_class=PlainTextResponse)
def prometheus(directory: Project) -> PlainTextResponse:
    """All are gauges, since `gc` and retention can lower any of them."""
    (ever,) = listings.periods(directory, 0, sys.maxsize, 1)
    week, tried = outcomes.health_over(directory, 7), techniques.report(directory).techniques
    decided = Counter(one.status for one in changes.listed(directory))
    tokens = {"input": ever.usage.input_tokens, "output": ever.usage.output_tokens}
    runs = {status: ever.statuses[status] for status in get_args(Status)}
    issued, verified = (
        {one.name: getattr(one, n) for one in tried} for n in ("issued", "verified")
    )
    lines = [
        *_gauge("runs", "Runs in the ledger.", runs, "status"),
        *_gauge("calls", "Calls to agents.", {"": ever.usage.calls}),
        *_gauge("tokens", "Tokens that agents reported.", tokens, "direction"),
        *_gauge("cost_usd", "The cost of the calls of known price.", {"": ever.usage.cost_usd}),
        *_gauge("unpriced_calls", "Calls that the cost leaves out.", {"": ever.unpriced_calls}),
        *_gauge("outcomes", "Outcomes in the last 7 days.", {"": week.outcomes}),
        *_gauge("health", "Health over the last 7 days, from 0 to 1.", {"": week.health}),
        *_gauge("interventions", "Interventions issued.", issued, "technique"),
        *_gauge("interventions_verified", "Those that led to a pass.", verified, "technique"),
        *_gauge("changes", "Changes.", {s: decided[s] for s in get_args(ChangeStatus)}, "status"),
    ]
    return PlainTextResponse("".join(lines), media_type="text/plain; version=0.0.4")


def _gauge(
    name: str, meaning: str, values: Mapping[str, float | None], label: str = ""
) -> Iterator[str]:
    """The lines of one Prometheus gauge. Unknown values are left out."""
    yield f"# HELP selfmend_{name} {meaning}\n# TYPE selfmend_{name} gauge\n"
    for key, value in values.items():
        if value is not None:
            quoted = key.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
            labels = f'{{{label}="{quoted}"}}' if label else ""
            yield f"selfmend_{name}{labels} {value}\n"
