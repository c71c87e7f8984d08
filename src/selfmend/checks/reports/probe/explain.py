"""Says what went wrong in a test: with what input, got what, expected what, where."""

from __future__ import annotations

import ast
import dis
import inspect
import linecache
import reprlib
import traceback
from types import FrameType
from typing import Any, TypeVar

from .channel import project_path

Statement = TypeVar("Statement", bound=ast.stmt)

MAX_FRAMES = 12
MAX_VALUE = 160
EXPECTATIONS = {"==": "", "is": "", "!=": "anything but ", "is not": "anything but "}

_repr = reprlib.Repr()
_repr.maxstring = _repr.maxother = MAX_VALUE
_repr.maxlist = _repr.maxtuple = _repr.maxset = _repr.maxdict = 20


class Hang(BaseException):
    """Not an Exception, which the code that hangs might catch."""


def explain(error: BaseException, comparison: tuple[str, str, str] | None = None) -> dict[str, Any]:
    """An event's `message` and `trace`. `comparison` is a failed assert's (left, op, right)."""
    frames = _own_frames(error)
    summary = _summary(error)
    lines = [summary]
    if frames:
        (first, first_line), (last, last_line) = frames[0], frames[-1]
        compared = comparison and _compared(last, last_line, comparison, summary)
        if compared and isinstance(error, AssertionError):
            lines = compared
        else:
            lines.append(f"at `{_source(last, last_line)}`")
        if last is not first:
            lines.append(f"in {last.f_code.co_name}({arguments(last, error)})")
            lines.append(f"from `{_source(first, first_line)}`")
    cause = error.__cause__
    if cause is not None:
        lines.append(f"caused by {_summary(cause)}")
    return {"message": "\n".join(lines), "trace": trace(error)}


def trace(error: BaseException) -> list[tuple[str | None, int]]:
    places = [(project_path(frame.f_code.co_filename), line) for frame, line in _own_frames(error)]
    if isinstance(error, SyntaxError) and project_path(error.filename or "<"):
        places.append((project_path(error.filename or ""), error.lineno or 1))
    places = list(dict.fromkeys(places))  # Recursion repeats itself.
    return places if len(places) <= MAX_FRAMES else places[:2] + places[2 - MAX_FRAMES :]


def show(value: object) -> str:
    try:
        text = _repr.repr(value)
    except Exception:
        return f"<{type(value).__name__}>"
    return text if len(text) <= MAX_VALUE else text[:MAX_VALUE] + "..."


def _own_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    frames = [
        (frame, line or frame.f_code.co_firstlineno)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if project_path(frame.f_code.co_filename)
    ]
    if frames and isinstance(error, Hang):
        # Where in its loop a hang was stopped is chance; the loop is what matters.
        frame, line = frames[-1]
        loop = _statement_at(frame, line, ast.While)
        frames[-1] = (frame, loop.lineno if loop else line)
    return frames


def _summary(error: BaseException) -> str:
    if isinstance(error, Hang):
        return str(error)
    return "".join(traceback.format_exception_only(type(error), error)).strip()[:2000]


def _source(frame: FrameType, line: int) -> str:
    return linecache.getline(frame.f_code.co_filename, line).strip()[:200]


def arguments(frame: FrameType, error: BaseException | None = None) -> str:
    names, rest, keywords, values = inspect.getargvalues(frame)
    shown = [name for name in (*names, rest, keywords) if name and name not in ("self", "cls")]
    steps = dis.get_instructions(frame.f_code) if isinstance(error, Hang) else ()
    stored = [step.argval for step in steps if step.opname.startswith("STORE_FAST")]
    changing = {name if isinstance(name, str) else name[0] for name in stored}
    return ", ".join(
        f"{name}={'...' if name in changing else show(values[name])}"
        for name in shown[:8]
        if name in values
    )


def _compared(
    frame: FrameType, line: int, comparison: tuple[str, str, str], summary: str
) -> list[str] | None:
    """Words for `assert f(x) == y`, or None for any other kind of statement."""
    source = "".join(linecache.getlines(frame.f_code.co_filename))
    statement = _statement_at(frame, line, ast.Assert)
    got, operator, expected = comparison
    test = statement and statement.test
    if not isinstance(test, ast.Compare) or len(test.ops) > 1 or operator not in EXPECTATIONS:
        return None
    subject, other = test.left, test.comparators[0]
    if _is_expectation(subject) and not _is_expectation(other):
        subject, got, expected = other, expected, got
    code = " ".join(map(str.strip, (ast.get_source_segment(source, subject) or "").splitlines()))
    verb = "returned" if isinstance(subject, (ast.Call, ast.Await)) else "was"
    lines = [f"`{code[:300]}` {verb} {got}, expected {EXPECTATIONS[operator]}{expected}"]
    inputs = _inputs(subject, frame)
    if inputs:
        lines.append(f"with {inputs}")
    if "..." in got + expected or got == expected or (statement and statement.msg):
        lines.append(summary)  # The runner's own text has the difference, or the author's words.
    return lines


def _statement_at(frame: FrameType, line: int, kind: type[Statement]) -> Statement | None:
    """The innermost statement of a kind around a line."""
    try:
        nodes = ast.walk(ast.parse("".join(linecache.getlines(frame.f_code.co_filename))))
    except (SyntaxError, ValueError):
        return None
    found = [node for node in nodes if isinstance(node, kind)]
    around = [node for node in found if node.lineno <= line <= (node.end_lineno or 0)]
    return around[-1] if around else None


def _is_expectation(node: ast.expr) -> bool:
    if isinstance(node, ast.Name):
        return node.id.startswith(("expect", "want"))
    return not any(isinstance(part, (ast.Name, ast.Call)) for part in ast.walk(node))


def _inputs(subject: ast.expr, frame: FrameType) -> str:
    if isinstance(subject, ast.Name):
        return ""
    names = dict.fromkeys(node.id for node in ast.walk(subject) if isinstance(node, ast.Name))
    values = {name: frame.f_locals[name] for name in names if name in frame.f_locals}
    return ", ".join(
        f"{name}={show(value)}"
        for name, value in values.items()
        if name != "self" and not callable(value) and not inspect.ismodule(value)
    )
