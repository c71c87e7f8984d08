"""Builds the web application, opens its port, and serves until it is stopped."""

import asyncio
import os
import secrets
import socket
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import uvicorn
from anyio import CancelScope
from fastapi import APIRouter, FastAPI, Security
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from selfmend.api import demo
from selfmend.api.detached import TOKENS
from selfmend.api.outcomes import usable_project
from selfmend.core.errors import UsageError
from selfmend.core.hosts import is_loopback
from selfmend.web import bench, pages, rest
from selfmend.web.documents import FAILURES
from selfmend.web.errors import explain_errors
from selfmend.web.guard import RequestGuard, ServerAccess
from selfmend.web.site import ServedProject
from selfmend.web.views import html

MAX_BODY_BYTES = 10_000_000


class Server:
    """The web server. Its port is open as soon as it is constructed."""

    def __init__(self, directory: Path, host: str, port: int) -> None:
        token, record_token = map(_token, TOKENS)
        if token and token == record_token:
            raise UsageError(f"{' and '.join(TOKENS)} are the same. Give each its own value.")
        project = usable_project(directory)
        self.site = ServedProject(project, demo.latest_project() if directory == Path() else None)
        self.access = ServerAccess(token or secrets.token_urlsafe(24), record_token, host)
        self.private = is_loopback(host)
        self._socket = _listen(host, port)
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        name = f"[{name}]" if ":" in name else name
        self.url = f"http://{name}:{self._socket.getsockname()[1]}/"
        self.link = self.url if token else f"{self.url}?token={self.access.token}"
        """A token that the user chose is never printed."""
        app = create_app(self.site, self.access)
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=30,
        )
        self._server = uvicorn.Server(config)
        self.site.closing = lambda: self._server.should_exit
        config.load()
        html.compile_all()
        asyncio.run(_warm_up(app, self.access))

    def run(self) -> None:
        with self._socket, suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


async def _warm_up(app: ASGIApp, access: ServerAccess) -> None:
    """Makes one request, so that the first visitor does not wait for routes to be built."""
    headers = [(b"host", b"localhost"), (b"authorization", f"Bearer {access.token}".encode())]
    request = {
        "type": "http",
        "method": "GET",
        "path": "/",
        "query_string": b"",
        "headers": headers,
    }
    unread: asyncio.Queue[Message] = asyncio.Queue()
    await app(request, asyncio.Queue[Message]().get, unread.put)


def _token(variable: str) -> str | None:
    token = os.environ.get(variable, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise UsageError(f"{variable} must be printable ASCII, since it travels in a header.")
    return token or None


def _listen(host: str, port: int) -> socket.socket:
    if not host.strip():
        raise UsageError("--host needs a name or an address, such as 127.0.0.1.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise UsageError(
            f"Port {port} of {host} cannot be opened: {reason}. Choose another with --port or "
            "--host; --port 0 takes any free one."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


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
    for router in (rest.runs_router, rest.tuning_router, rest.changes_router, rest.metrics_router):
        declared.include_router(router)
    app.include_router(declared)
    app.include_router(pages.router)
    app.include_router(bench.router)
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
