"""The summary pages: the overview, the techniques and the patterns."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from selfmend.api import changes, listings, outcomes, techniques
from selfmend.core.ending import Status
from selfmend.core.usage import Usage
from selfmend.web.site import Shown
from selfmend.web.views import charts
from selfmend.web.views.html import page

SHOWN_WAITING = 5
SHOWN_RUNS = 6

Days = Annotated[int, Query(ge=1, le=90)]
router = APIRouter()


@router.get("/")
def overview(request: Request, directory: Shown, days: Days = 7) -> Response:
    timeline = charts.Timeline.of(days)
    periods = listings.periods(directory, timeline.since, timeline.span, timeline.count)
    statuses = sum((period.statuses for period in periods), Counter[Status]())
    health = outcomes.health_over(directory, days)
    waiting, waiting_runs = listings.waiting(directory, SHOWN_WAITING)
    asked = [one for one in changes.listed(directory) if one.status == "proposed" and one.diff]
    told = {one.run_id for one in asked}
    alone = [one for one in waiting if one.run.run_id not in told or one.questions]
    return page(
        request,
        "overview.html",
        days=days,
        runs=statuses.total(),
        running=statuses["running"],
        succeeded=statuses["success"],
        usage=sum((period.usage for period in periods), Usage()),
        health=health,
        waiting=alone,
        more_waiting=waiting_runs - len(waiting),
        proposals=asked,
        recent=listings.page(directory, listings.Wanted(), SHOWN_RUNS).runs,
        health_chart=timeline.health(health.history),
        runs_chart=timeline.runs(periods),
        spend_chart=timeline.spend(periods),
    )


@router.get("/techniques")
def show_techniques(request: Request, directory: Shown) -> Response:
    return page(request, "techniques.html", report=techniques.report(directory))


@router.get("/patterns")
def show_patterns(request: Request, directory: Shown, days: Days = 7) -> Response:
    return page(
        request,
        "patterns.html",
        days=days,
        outcomes=outcomes.health_over(directory, days).outcomes,
        found=outcomes.patterns(directory, days),
        proposals=changes.by_pattern(directory),
    )
