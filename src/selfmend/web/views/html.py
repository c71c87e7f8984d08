"""Renders pages. Every value is escaped, and its invisible characters are made visible."""

import base64
import hashlib
import re
from pathlib import Path

import jinja2
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from selfmend.core.durations import format_duration
from selfmend.core.text import figure, first_line, plural, some_of, two_places
from selfmend.core.tree import is_lone_task
from selfmend.web import states
from selfmend.web.site import site_of
from selfmend.web.views import diffs, wording

SESSION = "selfmend.session"
"""The key in a request's scope for the folder that a browser's pages lie in, if it has one."""
# Values have their quotes escaped, so this finds only the templates' own attributes.
_OWN_ADDRESS = re.compile(r'( (?:href|src|action|hx-get|hx-post)=")(?=/)')
_WEB = Path(__file__).parents[1]
# The page that asks for the token carries its style, since no file is served without one.
_INLINE_STYLE = (_WEB / "static/base.css").read_text(encoding="utf-8")
_DIGEST = hashlib.sha256(_INLINE_STYLE.encode()).digest()
INLINE_STYLE_HASH = f"sha256-{base64.b64encode(_DIGEST).decode()}"

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_WEB / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=wording.visible,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals["inline_style"] = Markup(_INLINE_STYLE)
_templates.globals["states"] = states
_templates.tests["lone_task"] = is_lone_task
_templates.filters |= {
    one.__name__: one for one in (figure, first_line, plural, some_of, two_places)
}
_templates.filters |= {one.__name__: one for one in wording.FILTERS}
_templates.filters |= {"diff": diffs.parse, "annotate": diffs.annotate, "duration": format_duration}


def compile_all() -> None:
    """Compiles every template now, so that no request has to wait for it."""
    for name in _templates.list_templates():
        _templates.get_template(name)


def page(request: Request, template: str, **values: object) -> Response:
    section = request.scope["path"].lstrip("/").partition("/")[0]
    shell = {"site": site_of(request), "section": section}
    text = _templates.get_template(template).render(shell | values)
    return HTMLResponse(_OWN_ADDRESS.sub(rf"\g<1>{request.scope[SESSION]}", text))
