"""Lets a request in only with a token, for our own host and from our own pages.

A browser sends a host's cookies to all of its ports, but only for the path that they name. So its
pages lie in a session's folder, such as /~3f9a…/runs, whose name no other server can know.
"""

import hmac
import re
import secrets
import socket
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from selfmend.core.hosts import address_of, is_loopback
from selfmend.web import errors
from selfmend.web.views.html import INLINE_STYLE_HASH, SESSION

RECORDER_ROUTES = {("POST", "/api/outcomes"), ("POST", "/api/feedback"), ("GET", "/api/policy")}
PUBLIC_ROUTE = ("GET", "/static/locked.js")
_RECORDER = "selfmend.recorder"
_SESSION_FOLDER = re.compile(r"/~\w+(?=/)")
HEADERS = {
    "content-security-policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' '{INLINE_STYLE_HASH}'; "
        "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


@dataclass(frozen=True)
class ServerAccess:
    token: str = field(repr=False)
    record_token: str | None = field(default=None, repr=False)
    """May only record outcomes and read the policy."""
    host: str = "127.0.0.1"
    """What the server is bound to."""
    session: str = field(default_factory=lambda: f"/~{secrets.token_hex(12)}", repr=False)
    cookie: str = field(default_factory=secrets.token_hex, repr=False)
    """Both are new at each start, so they are of no use to a server that gets the port later."""

    @property
    def cookie_name(self) -> str:
        """One that no other server can guess, and so none can replace."""
        return f"selfmend-{self.session[2:]}"

    def answers_to(self, host: str) -> bool:
        """Whether a Host header names this server. The check stops DNS rebinding."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        if is_loopback(name) or is_loopback(self.host):
            return is_loopback(name)
        return name in (self.host.lower(), socket.gethostname().lower()) or bool(address_of(name))


class RequestGuard:
    def __init__(self, app: ASGIApp, access: ServerAccess) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        access, folder = self._access, _SESSION_FOLDER.match(scope["path"])
        in_session = _same(folder and folder[0], access.session)
        scope = {**scope, "path": scope["path"][folder.end() if folder else 0 :], SESSION: ""}
        request, added = Request(scope), dict(HEADERS)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(added)
                headers["cache-control"] = "no-cache" if "etag" in headers else "no-store"
                if target := headers.get("location"):
                    parts = urlsplit(target)
                    headers["location"] = parts._replace(path=scope[SESSION] + parts.path).geturl()
            await send(message)

        app = self._app
        try:
            self._check_source(request)
            if self._came_by_link(request):
                cookie = f"{access.cookie_name}={access.cookie}; Path={access.session}/"
                added["set-cookie"], in_session = f"{cookie}; HttpOnly; SameSite=Strict", True
            elif (request.method, scope["path"]) != PUBLIC_ROUTE:
                self._check_token(request, in_session=in_session)
            scope[SESSION] = access.session if in_session else ""
        except HTTPException as refusal:
            app = errors.refused(request, refusal)
        return await app(scope, receive, send_guarded)

    def _check_source(self, request: Request) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._access.answers_to(host):
            raise HTTPException(400, "The Host header does not name this server. See --host.")
        if origin not in (None, f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "Requests from other sites are refused.")

    def _came_by_link(self, request: Request) -> bool:
        opens_a_page = request.method == "GET" and errors.is_page(request)
        return opens_a_page and _same(request.query_params.get("token"), self._access.token)

    def _check_token(self, request: Request, *, in_session: bool) -> None:
        access = self._access
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            if _same(bearer.strip(), access.token):
                return
            if _same(bearer.strip(), access.record_token):
                if (request.method, request.scope["path"]) in RECORDER_ROUTES:
                    request.scope[_RECORDER] = True
                    return
                raise HTTPException(403, "This token may only record outcomes and read the policy.")
        elif in_session and _same(request.cookies.get(access.cookie_name), access.cookie):
            # A page of any other server on this host counts as the same site.
            if request.method == "GET" or "origin" in request.headers:
                return
            raise HTTPException(403, "With the cookie, a change needs an Origin header.")
        wanted = "Send the token as `Authorization: Bearer TOKEN`, or open the link that has it."
        raise HTTPException(401, wanted, {"www-authenticate": "Bearer"})


def is_recorder(request: Request) -> bool:
    """Whether the request came with the token that may read nothing but the policy."""
    return _RECORDER in request.scope


def _same(given: str | None, secret: str | None) -> bool:
    return bool(given and secret and hmac.compare_digest(_bytes(given), _bytes(secret)))


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
