"""Reads the name of a file from the places where models put it."""

import re
from collections.abc import Callable

_PATH = re.compile(r"[\w./\\@+~\[\]-]*\.[A-Za-z]\w{0,9}|(?:[\w./-]*/)?(?:Makefile|Dockerfile)")
_INTRODUCTION = re.compile(
    r"(?:(?:new|updated|fixed|corrected) )?(?:file ?(?:name|path)?|path|title)\s*[:=]\s*",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"(?:#|//|--|/\*|<!--) ?(.+?)(?:\*/|-->)?")
_QUOTED = re.compile(r"`([^`]+)`|\*\*([^*`]+)\*\*|\"([^\"]+)\"|([^\s`\"]+)")
_CREATES = re.compile(r"\b(?:create|new file|save)", re.IGNORECASE)
_LONGEST_LINE = 400

Exists = Callable[[str], bool]


def bare_path(line: str, exists: Exists) -> str:
    """The path, if the line holds nothing else but decoration."""
    if len(line) > _LONGEST_LINE:
        return ""
    name = re.sub(r"^(?:#+|[-*]|\d+\.) ", "", line.strip()).strip("*` ")
    if introduction := _INTRODUCTION.match(name):
        name = name[introduction.end() :]
    name = re.sub(r" \([^()]*\)$", "", name.rstrip(":")).strip("*`\"': ")
    return name if name and (_PATH.fullmatch(name) or exists(name)) else ""


def path_in_info(info: str, exists: Exists) -> str:
    """From `a.py`, `python a.py`, `python:a.py` or `python title="a.py"`."""
    after_language = re.split(r"[\s:]+", info, maxsplit=1)[1:]
    if after_language and (path := bare_path(after_language[0], exists)):
        return path
    return bare_path(info, exists) if "." in info or "/" in info else ""


def path_in_comment(line: str, exists: Exists) -> str:
    comment = len(line) <= _LONGEST_LINE and _COMMENT.fullmatch(line.strip())
    return bare_path(comment[1], exists) if comment and not line.startswith("#!") else ""


def path_in_sentence(line: str, exists: Exists) -> str:
    """The one file that a sentence such as "Here is the new `cart.py`:" is about."""
    mentions = _QUOTED.findall(line[-_LONGEST_LINE:])
    names = {"".join(groups).lstrip("('").rstrip(".,:;)'") for groups in mentions}
    paths = [name for name in names if _PATH.fullmatch(name)]
    found = [path for path in paths if exists(path)] or (paths if _CREATES.search(line) else [])
    return found[0] if len(found) == 1 else ""
