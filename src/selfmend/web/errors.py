"""Errors as a page for people, and in the command's own JSON for programs."""

from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import quote

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response

from selfmend.core.errors import NotFoundError, SelfmendError, UsageError
from selfmend.core.text import clip
from selfmend.web.documents import Document
from selfmend.web.views.html import page

_FOR_PROGRAMS = ("api", "metrics", "openapi.json")


def explain_errors(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, ClientDisconnect, SelfmendError, OSError):
        app.add_exception_handler(kind, _explained)


def is_page(request: Request) -> bool:
    return request.scope["path"].lstrip("/").partition("/")[0] not in _FOR_PROGRAMS


def refused(request: Request, refusal: HTTPException) -> Response:
    """The answer to a request that the guard refused. It reveals nothing of the project."""
    return _response(request, "locked.html", refusal.status_code, refusal.detail, refusal.headers)


def _way_back(request: Request) -> dict[str, object]:
    """The page that was asked for, or the one whose form was sent, and its query."""
    path, query = request.scope["path"].strip("/"), request.query_params.multi_items()
    if request.method != "GET":
        path = path.rpartition("/")[0]
    return {
        "sent": request.method != "GET",
        "path": f"/{quote(path)}",
        "query": [(name, value) for name, value in query if name != "token"],
        "wrong_token": "token" in request.query_params,
    }


def _explained(request: Request, error: Exception) -> Response:
    message, headers = str(error), None
    match error:
        case HTTPException(status_code=404 | 405) if not is_page(request):
            status, headers = error.status_code, error.headers
            message = f"There is no {request.method} {request.url.path}. See /openapi.json."
        case HTTPException(status_code=405) if request.method == "GET":
            # A refusal stays at its form's address, which a reload or the back button asks for.
            section, _, rest = quote(request.scope["path"]).strip("/").partition("/")
            own = f"/{section}/{rest.partition('/')[0]}"
            return RedirectResponse(own if section in ("runs", "changes") else "/", 303)
        case HTTPException():
            status, message, headers = error.status_code, error.detail, error.headers
        case RequestValidationError():
            fault = error.errors()[0]
            status, message = 422, f"{fault['loc'][:2][-1]} is wrong: {fault['msg']}."
        case NotFoundError():
            status = 404
        case UsageError():
            status = 400 if request.method == "GET" else 409
        case _:
            status = 503
    return _response(request, "error.html", status, clip(message, 2_000), headers)


def _response(
    request: Request, template: str, status: int, message: str, headers: Mapping[str, str] | None
) -> Response:
    if is_page(request):
        response = page(
            request, template, status=HTTPStatus(status), message=message, **_way_back(request)
        )
    else:
        kind = "usage_error" if status < 500 else "error"
        response = Document({"format": 1, "error": {"type": kind, "message": message}})
    response.status_code = status
    response.headers.update(headers or {})
    return response
