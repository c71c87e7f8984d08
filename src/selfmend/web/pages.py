"""The dashboard's pages, and the forms that they post."""

import asyncio
from collections import Counter
from functools import partial
from itertools import groupby
from typing import Annotated, Literal, get_args
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from selfmend.api import (
    changes,
    detached,
    details,
    listings,
    outcomes,
    runs,
    techniques,
    tuning,
    waiting,
)
from selfmend.api.detached import Decision
from selfmend.core.change import IN_EFFECT
from selfmend.core.ending import Status
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.tree import in_order
from selfmend.core.usage import Usage
from selfmend.web import states
from selfmend.web.site import Shown
from selfmend.web.states import Seen
from selfmend.web.views import charts
from selfmend.web.views.charts import metric_charts, score_chart
from selfmend.web.views.html import page
from selfmend.web.views.wording import tone

SHOWN_WAITING = 5
SHOWN_RUNS = 6
RUNS_PER_PAGE = 50
CHANGES_PER_PAGE = 20
QUEUES = {"waiting": "Waiting for you", "dismissed": "Dismissed"}
FILTERS = {status: (status,) for status in get_args(Status)}
# "Failed" means what it does on the overview, and so takes in a plateau, say.
FILTERS["failed"] = tuple(status for status in get_args(Status) if tone(status) == "bad")

Days = Annotated[int, Query(ge=1, le=90)]
router = APIRouter(include_in_schema=False)


@router.get("/")
def overview(request: Request, directory: Shown, days: Days = 7) -> Response:
    timeline = charts.Timeline.of(days)
    periods = listings.periods(directory, timeline.since, timeline.span, timeline.count)
    statuses = sum((period.statuses for period in periods), Counter[Status]())
    health = outcomes.health_over(directory, days)
    queue = waiting.listed(directory)
    return page(
        request,
        "overview.html",
        days=days,
        runs=statuses.total(),
        running=statuses["running"],
        succeeded=statuses["success"],
        usage=sum((period.usage for period in periods), Usage()),
        health=health,
        queue=queue,
        items=waiting.described(directory, queue.open[:SHOWN_WAITING]),
        asking=waiting.asking(directory),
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
    found = outcomes.patterns(directory, days)
    return page(
        request,
        "patterns.html",
        days=days,
        outcomes=outcomes.health_over(directory, days).outcomes,
        found=found,
        proposals=tuning.answers_to(directory, found),
    )


@router.get("/runs")
def list_runs(
    request: Request,
    directory: Shown,
    status: str = "",
    kind: str = "",
    q: Annotated[str, Query(max_length=200)] = "",
    number: Annotated[int, Query(alias="page", ge=1, le=1_000_000)] = 1,
) -> Response:
    if status and status not in (names := [*QUEUES, *FILTERS]):
        raise UsageError(f"No run can be {status!r}. Choose from: {', '.join(names)}.")
    shown: dict[str, object]
    if status in QUEUES:
        queue = waiting.listed(directory, kind, q)
        items = queue.open if status == "waiting" else queue.dismissed
        number = min(number, last := _last_page(total := len(items), RUNS_PER_PAGE))
        items = items[(number - 1) * RUNS_PER_PAGE :][:RUNS_PER_PAGE]
        shown = {"queue": queue, "items": waiting.described(directory, items)}
    else:
        asking = waiting.asking(directory)
        also = asking if status == "human_needed" else ()
        wanted = listings.Wanted(FILTERS.get(status, ()), kind, q, also)
        found = listings.page(directory, wanted, RUNS_PER_PAGE, (number - 1) * RUNS_PER_PAGE)
        if number > (last := _last_page(total := found.total, RUNS_PER_PAGE)):
            return list_runs(request, directory, status, kind, q, last)
        shown = {"runs": found.runs, "asking": asking}
    shown |= {"total": total, "number": number, "last": last}
    shown |= {"queues": QUEUES, "filters": FILTERS, "kinds": get_args(listings.Kind)}
    return page(request, "runs.html", chosen={"q": q, "status": status, "kind": kind}, **shown)


@router.post("/waiting/{item}/{action}")
def dismiss(
    directory: Shown,
    item: str,
    action: Literal["dismiss", "restore"],
    query: Annotated[str, Form()] = "",
    seen: Seen = "",
) -> Response:
    """`query` is that of the list to go back to: a filter of runs, or else the overview's."""
    if (found := waiting.listed(directory).find(item)) is None:
        raise UsageError("Nothing was done, since that no longer waits for you.")
    states.require(seen, states.of_item(found))
    waiting.set_dismissed(directory, found, dismissed=action == "dismiss")
    back = dict(parse_qsl(query))
    return RedirectResponse(f"/{'runs' if 'status' in back else ''}?{urlencode(back)}", 303)


@router.get("/runs/{run}")
def show_run(
    request: Request, directory: Shown, run: str, frame: Annotated[int | None, Query(ge=1)] = None
) -> Response:
    found = details.run_details(directory, run, frame)
    result = found.result
    return page(
        request,
        "run.html",
        details=found,
        run=result,
        changes=changes.as_they_stand(directory, found.changes),
        frame=min(frame or result.frames, result.frames),
        tree=list(in_order(found.nodes)),
        attempts=[(node, [*its]) for node, its in groupby(result.history, lambda one: one.node)],
        turns={(turn.node, turn.after): turn for turn in found.approach_changes},
        chart=score_chart(found),
        metric_charts=metric_charts(found),
    )


@router.get("/runs/{run}/attempt")
def show_attempt(
    request: Request, directory: Shown, run: str, node: str, iteration: int
) -> Response:
    run_id, attempt, exchange = details.attempt(directory, run, node, iteration)
    return page(request, "attempt.html", run_id=run_id, attempt=attempt, exchange=exchange)


@router.post("/runs/{run}/answer")
def answer(
    directory: Shown,
    run: str,
    node: Annotated[str, Form()],
    text: Annotated[str, Form()] = "",
    seen: Seen = "",
) -> Response:
    asked = {one.node: one for one in details.redacted(directory, run).questions}.get(node)
    if asked:
        states.require(seen, states.of_question(asked.question, asked.choices))
    elif seen:  # The name must not be taken for the end of another node's path.
        raise UsageError(f"Nothing was done, since `{node}` no longer waits for an answer.")
    run_id = detached.answer(directory, run, node, text.replace("\r\n", "\n"))
    return RedirectResponse(f"/runs/{run_id}", 303)


@router.post("/runs/{run}/{action}")
def act(
    directory: Shown,
    run: str,
    action: Literal["stop", "resume", "apply", "undo"],
    force: Annotated[bool, Form()] = False,
    attempt: Annotated[int | None, Form()] = None,
    node: Annotated[str | None, Form()] = None,
    seen: Seen = "",
) -> Response:
    """Runs the action in the request's own thread, since it waits for locks, git and checks."""
    now = details.redacted(directory, run)
    states.require(seen, states.of_run(now, action))
    run_id = now.run_id
    try:
        match action:
            case "stop":
                asyncio.run(runs.stop(directory, run_id))
            case "resume":
                detached.resume(directory, run_id)
            case "apply":
                apply = partial(runs.apply, force=force, attempt=attempt, node=node)
                asyncio.run(apply(directory, run_id, lambda _event: None))
            case "undo":
                asyncio.run(runs.undo(directory, run_id))
    except SelfmendError as refusal:  # A conflict, say: the server itself is well.
        raise UsageError(str(refusal)) from refusal
    return RedirectResponse(f"/runs/{run_id}", 303)


@router.get("/changes")
def list_changes(
    request: Request, directory: Shown, number: Annotated[int, Query(alias="page", ge=1)] = 1
) -> Response:
    found, queue = changes.listed(directory), waiting.listed(directory)
    awaited = {one.id for one in (*queue.open, *queue.dismissed)}
    advice = {one.id for one in found if one.status == "proposed" and not one.diff}
    found.sort(key=lambda one: (one.id not in awaited, one.id not in advice, not one.diff))
    stalled = [one for one in queue.open if not one.change]
    last = _last_page(len(found), CHANGES_PER_PAGE)
    number = min(number, last)
    shown = found[(number - 1) * CHANGES_PER_PAGE : number * CHANGES_PER_PAGE]
    return page(
        request,
        "changes.html",
        changes=changes.as_they_stand(directory, shown),
        stalled=waiting.described(directory, stalled[:CHANGES_PER_PAGE]),
        more_stalled=len(stalled) > CHANGES_PER_PAGE,
        number=number,
        last=last,
    )


@router.get("/changes/{change}")
def show_change(request: Request, directory: Shown, change: str) -> Response:
    (current,) = changes.as_they_stand(directory, [changes.find(directory, change)])
    return page(request, "change.html", change=current)


@router.get("/changes/{change}/rollback")
def confirm_rollback(request: Request, directory: Shown, change: str) -> Response:
    if (found := changes.find(directory, change)).status not in IN_EFFECT:
        return RedirectResponse(f"/changes/{found.id}", 303)  # The back button leads here.
    followers, days = changes.followers(directory, change), changes.REMEMBERED_DAYS
    return page(request, "rollback.html", change=found, followers=followers, days=days)


@router.post("/changes/{change}/{decision}")
def decide(
    directory: Shown,
    change: str,
    decision: Decision,
    reason: Annotated[str, Form()] = "",
    seen: Seen = "",
) -> Response:
    found = changes.find(directory, change)
    takes_back = decision == "rollback" and found.status in IN_EFFECT
    followers = changes.followers(directory, change) if takes_back else None
    states.require(seen, states.of_change(found, followers))
    (decided,) = changes.as_they_stand(
        directory, [detached.decide(directory, change, decision, reason)]
    )
    return RedirectResponse(
        f"/runs/{decided.run_id}" if decided.has_run else f"/changes/{decided.id}", 303
    )


def _last_page(count: int, per_page: int) -> int:
    return max(1, -(-count // per_page))
