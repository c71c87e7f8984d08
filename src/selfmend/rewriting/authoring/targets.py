"""Chooses the few lines of a suspect node that a small model is asked to correct."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from selfmend.core.text import clip
from selfmend.rewriting.authoring import suspects
from selfmend.rewriting.authoring.faulty_plan import FaultyPlan
from selfmend.rewriting.authoring.plan_code import FUNCTIONS, Piece, holds_line, text_in
from selfmend.rewriting.validation.rendered import WORK
from selfmend.rewriting.validation.survey import SurveyedNode

Form = Literal["command", "task", "condition", "function", "line", "expression"]
MAX_TARGETS = 4
SHORT = 320
"""In characters: the most code that a reply of about 80 tokens can hold."""
MAX_CODE = 1_200
MAX_CONTEXT = 400


@dataclass(frozen=True)
class Target:
    entry: SurveyedNode
    piece: Piece
    form: Form
    code: str
    """The piece as the model sees it. A command or a task has no quotes."""
    context: str = ""
    """Other code to show, under a line that says what it is."""


def ranked(faulty: FaultyPlan) -> list[Target]:
    """The likeliest first."""
    found = (target for entry in suspects.ranked(faulty) for target in _of(faulty, entry))
    return [one for one in found if len(one.code) <= MAX_CODE][:MAX_TARGETS]


def _of(faulty: FaultyPlan, entry: SurveyedNode) -> Iterator[Target]:
    code, pieces = faulty.code, faulty.pieces(entry)
    if not pieces:
        return
    if entry.kind == "While":
        inner = (one for one in faulty.within(entry) if one.kind in WORK)
        body = "\n".join(one.text or _code(faulty, one) for one in inner)
        used = _titled(
            "It uses", *(text for text in map(code.dedented, pieces[1:]) if text not in body)
        )
        context = f"{_titled('A loop repeats this', body.strip())}\n\n{used}".strip()
        yield Target(entry, pieces[0], "condition", _as_lambda(faulty, pieces[0]), context)
    elif (text := text_in(pieces[0].node)) is not None:
        yield Target(entry, pieces[0], "command" if entry.kind == "Shell" else "task", text)
    else:
        yield from _of_code(faulty, entry, pieces)


def _of_code(faulty: FaultyPlan, entry: SurveyedNode, pieces: list[Piece]) -> Iterator[Target]:
    """A constant that the error quotes, the line that raised it, or a whole function."""
    code, raised = faulty.code, faulty.raised_at if entry is faulty.failed else None
    constants = [one for one in pieces if isinstance(one.node, ast.Assign | ast.AnnAssign)]
    for constant in constants:
        value = text_in(getattr(constant.node, "value", None))
        if value and value in faulty.trouble.message.partition(": ")[2]:
            yield Target(entry, constant, "line", code.dedented(constant))
    main = raised[0] if raised else pieces[0]
    if isinstance(main.node, ast.Name) and pieces[1:]:
        main = pieces[1]
    if main in constants:
        yield Target(entry, main, "line", code.dedented(main))
        return
    shown, context = code.dedented(main), _titled("It uses", *map(code.dedented, constants))
    if not isinstance(main.node, FUNCTIONS):
        yield Target(entry, main, "expression", shown, context)
        return
    if raised and len(shown) > SHORT and (line := _statement_at(*raised)):
        before = code.texts[line.name].splitlines()[main.node.lineno - 1 : line.node.lineno - 1]
        above = _titled("These lines run first", *before[-6:])
        yield Target(entry, line, "line", code.dedented(line), above)
    yield Target(entry, main, "function", shown, context)


def _statement_at(function: Piece, line: int) -> Piece | None:
    """The statement on that line, unless it has a body of its own."""
    for node in ast.walk(function.node):
        if isinstance(node, ast.stmt) and not hasattr(node, "body") and holds_line(node, line):
            return Piece(function.name, node)
    return None


def _as_lambda(faulty: FaultyPlan, condition: Piece) -> str:
    """A function's mere name gives the model nothing to change."""
    code = faulty.code.dedented(condition)
    return f"lambda ctx: {code}(ctx)" if isinstance(condition.node, ast.Name) else code


def _code(faulty: FaultyPlan, entry: SurveyedNode) -> str:
    pieces = (one for one in faulty.pieces(entry) if not isinstance(one.node, ast.Name))
    return "\n".join(map(faulty.code.dedented, pieces))


def _titled(title: str, *lines: str) -> str:
    text = "\n".join(lines)
    return f"{title}:\n{clip(text, MAX_CONTEXT)}" if text else ""
