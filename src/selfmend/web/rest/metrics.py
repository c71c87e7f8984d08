"""The results of interventions as JSON, and the project's totals for Prometheus."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from typing_extensions import TypedDict

from selfmend.api import changes, listings, outcomes, techniques
from selfmend.core.change import ChangeStatus
from selfmend.core.ending import Status
from selfmend.web.rest.documents import Document, schema_name
from selfmend.web.site import Project, Shown

router = APIRouter(tags=["metrics"])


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


@router.get("/api/metrics", response_model=MetricsDocument)
def read_metrics(directory: Shown) -> Document:
    """An intervention is a success only if the task's own check passed after it."""
    report = techniques.report(directory)
    rows = [
        Breakdown(one.name, one.issued, one.fixed, one.decomposed, one.escalate, one.verified)
        for one in report.techniques
        if one.issued
    ]
    if rest := report.total.issued - sum(row.total_attempts for row in rows):
        verified = report.total.verified - sum(row.verified_count for row in rows)
        rows.append(Breakdown(None, rest, 0, 0, rest, verified))
    metrics = MetricsDocument(
        totalInterventions=report.total.issued,
        successRate=report.total.verified_rate,
        mostEffectiveTechnique=report.most_effective,
        techniqueBreakdown=rows,
    )
    return Document(metrics)


@router.get("/metrics", response_class=PlainTextResponse)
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
