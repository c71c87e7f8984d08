"""What the ledger has taught: which techniques work, and what keeps going wrong."""

from fastapi import APIRouter, Request, Response

from selfmend.api import changes, outcomes, techniques
from selfmend.web.pages.overview import Days
from selfmend.web.site import Shown
from selfmend.web.views.templating import page

router = APIRouter()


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
