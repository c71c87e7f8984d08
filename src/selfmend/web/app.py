"""Puts the pages, the API and the guard together."""

from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI, Security
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from selfmend.web.errors import explain_errors
from selfmend.web.guard import Access, Guard
from selfmend.web.head import HeadAsGet
from selfmend.web.pages import changes as change_pages
from selfmend.web.pages import learning, overview
from selfmend.web.pages import runs as run_pages
from selfmend.web.rest import changes, metrics, outcomes, runs
from selfmend.web.rest.documents import FAILURES
from selfmend.web.site import Site

MAX_BODY_BYTES = 10_000_000


def create_app(site: Site, access: Access) -> FastAPI:
    app = FastAPI(
        title="selfmend",
        version=version("selfmend"),
        docs_url=None,  # Both would load their scripts from a CDN.
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # A link holds the token.
    )
    app.state.site = site
    # The guard enforces the token. This only declares it.
    declared = APIRouter(dependencies=[Security(HTTPBearer(auto_error=False))], responses=FAILURES)
    for routes in (runs, outcomes, changes, metrics):
        declared.include_router(routes.router)
    app.include_router(declared)
    for pages in (overview, run_pages, learning, change_pages):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    explain_errors(app)
    app.add_middleware(Guard, access=access)
    app.add_middleware(HeadAsGet)
    return app
