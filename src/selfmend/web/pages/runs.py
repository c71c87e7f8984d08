"""The list of runs, one run, and what can be done to it."""

import asyncio
from itertools import groupby
from pathlib import Path
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from selfmend.api import detached, details, listings, runs
from selfmend.core.ending import Status
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.tree import in_order
from selfmend.web.site import Shown
from selfmend.web.views.charts import score_chart
from selfmend.web.views.html import page

PAGE = 50
FILTERS = {"waiting": listings.STALLED} | {status: (status,) for status in get_args(Status)}

router = APIRouter(prefix="/runs")


@router.get("")
def list_runs(
    request: Request,
    directory: Shown,
    status: str = "",
    kind: str = "",
    q: Annotated[str, Query(max_length=200)] = "",
    number: Annotated[int, Query(alias="page", ge=1, le=1_000_000)] = 1,
) -> Response:
    if status and status not in FILTERS:
        raise UsageError(f"No run can be {status!r}. Choose from: {', '.join(FILTERS)}.")
    wanted = listings.Wanted(FILTERS.get(status, ()), kind, q)
    found = listings.page(directory, wanted, PAGE, (number - 1) * PAGE)
    chosen = {"q": q, "status": status, "kind": kind}
    last = max(1, -(-found.total // PAGE))
    shown = {"found": found, "chosen": chosen, "number": number, "last": last, "filters": FILTERS}
    return page(request, "runs.html", **shown)


@router.get("/{run}")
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
        frame=min(frame or result.frames, result.frames),
        tree=list(in_order(found.nodes)),
        attempts=[(node, [*its]) for node, its in groupby(result.history, lambda one: one.node)],
        turns={(turn.node, turn.after): turn for turn in found.approach_changes},
        chart=score_chart(found),
    )


@router.get("/{run}/attempt")
def show_attempt(
    request: Request, directory: Shown, run: str, node: str, iteration: int
) -> Response:
    run_id, attempt, exchange = details.attempt(directory, run, node, iteration)
    return page(request, "attempt.html", run_id=run_id, attempt=attempt, exchange=exchange)


@router.post("/{run}/answer")
def answer(
    directory: Shown, run: str, node: Annotated[str, Form()], text: Annotated[str, Form()] = ""
) -> Response:
    run_id = detached.answer(directory, run, node, text.replace("\r\n", "\n"))
    return RedirectResponse(f"/runs/{run_id}", 303)


@router.post("/{run}/{action}")
def act(directory: Shown, run: str, action: Literal["stop", "resume", "apply", "undo"]) -> Response:
    run_id = details.identify(directory, run)
    try:
        _act(directory, run_id, action)
    except SelfmendError as refusal:  # A conflict, say: the server itself is well.
        raise UsageError(str(refusal)) from refusal
    return RedirectResponse(f"/runs/{run_id}", 303)


def _act(directory: Path, run_id: str, action: str) -> None:
    """Runs the action in the request's own thread, since it waits for locks, git and checks."""
    match action:
        case "stop":
            asyncio.run(runs.stop(directory, run_id))
        case "resume":
            detached.resume(directory, run_id)
        case "apply":
            asyncio.run(runs.apply(directory, run_id, lambda _event: None))
        case "undo":
            asyncio.run(runs.undo(directory, run_id))
