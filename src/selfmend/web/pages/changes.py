"""The pages that list changes, and the forms that decide on them."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from selfmend.api import changes, detached, listings
from selfmend.api.detached import Decision
from selfmend.web.site import Shown
from selfmend.web.views.html import page

PAGE = 20

router = APIRouter(prefix="/changes")


@router.get("")
def list_changes(
    request: Request, directory: Shown, number: Annotated[int, Query(alias="page", ge=1)] = 1
) -> Response:
    found = changes.listed(directory)
    found.sort(key=lambda one: (one.status != "proposed", not one.diff))
    waiting, _ = listings.waiting(directory, PAGE)
    return page(
        request,
        "changes.html",
        changes=found[(number - 1) * PAGE : number * PAGE],
        asking=[one for one in waiting if one.questions],
        number=number,
        last=max(1, -(-len(found) // PAGE)),
    )


@router.get("/{change}")
def show_change(request: Request, directory: Shown, change: str) -> Response:
    return page(request, "change.html", change=changes.find(directory, change))


@router.post("/{change}/{decision}")
def decide(directory: Shown, change: str, decision: Decision) -> Response:
    decided = detached.decide(directory, change, decision)
    return RedirectResponse(
        f"/runs/{decided.run_id}" if decided.run_id else f"/changes/{decided.id}", 303
    )
