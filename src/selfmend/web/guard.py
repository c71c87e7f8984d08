"""Lets a request in only with a token, for our own host and from our own pages."""

import hashlib
import hmac
import ipaddress
import socket
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from selfmend.web import errors
from selfmend.web.views.html import INLINE_STYLE_HASH

RECORDER_ROUTES = {("POST", "/api/outcomes"), ("GET", "/api/policy")}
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

    @property
    def cookie(self) -> str:
        return hashlib.sha256(b"cookie " + _bytes(self.token)).hexdigest()

    def answers_to(self, host: str) -> bool:
        """Whether a Host header names this server. The check stops DNS rebinding."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        if is_loopback(name) or is_loopback(self.host):
            return is_loopback(name)
        return name in (self.host.lower(), socket.gethostname().lower()) or bool(_address(name))


class RequestGuard:
    def __init__(self, app: ASGIApp, access: ServerAccess) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, added = Request(scope), dict(HEADERS)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(added)
                headers["cache-control"] = "no-cache" if "etag" in headers else "no-store"
            await send(message)

        app = self._app
        try:
            self._check_source(request)
            if self._came_by_link(request):
                cookie = f"{_cookie_name(request)}={self._access.cookie}"
                added["set-cookie"] = f"{cookie}; Path=/; HttpOnly; SameSite=Strict"
            else:
                self._check_token(request)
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

    def _check_token(self, request: Request) -> None:
        access = self._access
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            if _same(bearer.strip(), access.token):
                return
            if _same(bearer.strip(), access.record_token):
                if (request.method, request.scope["path"]) in RECORDER_ROUTES:
                    return
                raise HTTPException(403, "This token may only record outcomes and read the policy.")
        elif _same(request.cookies.get(_cookie_name(request)), access.cookie):
            # Any other server on this host counts as the same site, and gets the cookie sent.
            if request.method == "GET" or "origin" in request.headers:
                return
            raise HTTPException(403, "With the cookie, a change needs an Origin header.")
        wanted = "Send the token as `Authorization: Bearer TOKEN`, or open the link that has it."
        raise HTTPException(401, wanted, {"www-authenticate": "Bearer"})


def is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _cookie_name(request: Request) -> str:
    """A name with the port in it, since browsers share cookies between ports."""
    return f"selfmend-{(request.scope.get('server') or ('', 0))[1]}"


def _same(given: str | None, secret: str | None) -> bool:
    return bool(given and secret and hmac.compare_digest(_bytes(given), _bytes(secret)))


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
