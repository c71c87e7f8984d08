"""Builds the web application from the pages, the API and the middleware."""

from importlib.metadata import version
from pathlib import Path

from anyio import CancelScope
from fastapi import APIRouter, FastAPI, Security
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from selfmend.web.errors import explain_errors
from selfmend.web.guard import RequestGuard, ServerAccess
from selfmend.web.pages import changes as change_pages
from selfmend.web.pages import overview
from selfmend.web.pages import runs as run_pages
from selfmend.web.rest import changes, metrics, outcomes, runs
from selfmend.web.rest.documents import FAILURES
from selfmend.web.site import ServedProject

MAX_BODY_BYTES = 10_000_000


def create_app(site: ServedProject, access: ServerAccess) -> FastAPI:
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
    for pages in (overview, run_pages, change_pages):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    explain_errors(app)
    app.add_middleware(RequestGuard, access=access)
    app.add_middleware(HeadAsGet)
    return app


class HeadAsGet:
    """Answers HEAD as GET without the body. FastAPI's routes would refuse it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "HEAD":
            await self._app(scope, receive, send)
            return

        async def send_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                await send(message)
                await send({"type": "http.response.body", "body": b""})
                answering.cancel()  # A stream of events would go on for as long as its run.

        with CancelScope() as answering:
            await self._app({**scope, "method": "GET"}, receive, send_headers)
