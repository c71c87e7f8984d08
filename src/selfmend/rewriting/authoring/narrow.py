"""Asks a small model for one command, task, condition or function, and splices that in."""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from selfmend.code.edits.pending import EditError, PendingEdits
from selfmend.core.backend import Request
from selfmend.core.templates import render
from selfmend.core.text import clip
from selfmend.rewriting.authoring import facts
from selfmend.rewriting.authoring.faulty_plan import FaultyPlan, Piece, literal, paths_in
from selfmend.rewriting.validation.survey import SurveyedNode
from selfmend.strategies.strategy import Brief, Prompt, Strategy

Form = Literal["command", "task", "condition", "function", "expression"]
_FENCES: dict[Form, str] = {"command": "```sh\n", "task": "```text\n"}
_KEPT = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef)
MAX_CODE = 3_000


@dataclass(frozen=True)
class Target:
    piece: Piece
    form: Form
    context: str = ""
    """Code to show beside it."""


def prompt_for(scene: FaultyPlan, turn: int, brief: Brief, strategy: Strategy) -> Prompt:
    """`turn` counts the rewrites that have failed, so that the next tries something else."""
    targets = [one for one in _targets(scene) if len(scene.code(one.piece)) <= MAX_CODE]
    if not (strategy.small and targets and brief.folder):
        return strategy.prompt(brief)
    tries = turn + len(brief.history)
    target = targets[tries % len(targets)]
    code = _shown(scene, target)
    text = render(
        __package__,
        "narrow.jinja",
        form=target.form,
        code=code,
        context=target.context,
        trigger=scene.trouble.trigger,
        error=facts.gist(scene.trouble.message),
        facts=list(facts.about(scene, code, brief.folder)),
    )
    one_line = target.form in _FENCES or target.form == "condition"
    request = Request(
        text,
        "rewrite",
        brief.system,
        prefill=_FENCES.get(target.form, "```python\n"),
        stop=("```", "\n\n") if one_line else ("```", "\n\n\n", "\n\n#"),
        temperature=0.2 if tries < len(targets) else 0.9,
        seed=brief.seed,
        max_output_tokens=60 + len(code) // 2,
    )
    return Prompt(request, splice=partial(_splice, scene, target))


def _targets(scene: FaultyPlan) -> Iterator[Target]:
    """The likeliest first."""
    if scene.raising:
        is_lambda = isinstance(scene.raising.node, ast.Lambda)
        yield Target(scene.raising, "expression" if is_lambda else "function")
    elif scene.culprit:
        yield from _of(scene, scene.culprit)
    else:
        named = set(paths_in(scene.trouble.message))
        latest_first = list(reversed(scene.entries))
        suspects = [entry for entry in latest_first if named & {*paths_in(entry.text)}]
        # A mere guess spares the finished effects: to change one stops the run for a person.
        harmless = [one for one in latest_first if one.repeatable or one.kind in ("Agent", "While")]
        for entry in (suspects or harmless or latest_first)[:4]:
            yield from _of(scene, entry)


def _of(scene: FaultyPlan, entry: SurveyedNode) -> Iterator[Target]:
    piece = scene.argument(entry, "condition" if entry.kind == "While" else None)
    if piece is None or entry.kind not in ("Shell", "Call", "Agent", "While"):
        return
    if entry.kind == "While":
        inner = (one for one in scene.entries if one.path.startswith(f"{entry.path}["))
        body = "\n".join(_shown(scene, target) for one in inner for target in _of(scene, one))
        yield Target(piece, "condition", clip(body, 600))
    elif isinstance(piece.node, ast.Constant):
        yield Target(piece, "command" if entry.kind == "Shell" else "task")
    elif isinstance(piece.node, ast.Name) and entry.kind == "Call":
        for node in ast.walk(scene.trees[piece.name]):
            if isinstance(node, ast.FunctionDef) and node.name == piece.node.id:
                yield Target(Piece(piece.name, node), "function")
    else:
        yield Target(piece, "expression")


def _shown(scene: FaultyPlan, target: Target) -> str:
    node = target.piece.node
    if isinstance(node, ast.Constant):
        return str(node.value)
    return textwrap.dedent(" " * node.col_offset + scene.code(target.piece))


def _splice(scene: FaultyPlan, target: Target, reply: str, folder: Path) -> None:
    code = reply.partition("\n")[2].partition("```")[0].strip()
    if not code:
        raise EditError("The reply was empty.")
    if target.form in _FENCES:
        code = literal(_one_command(code) if target.form == "command" else code)
    else:
        is_function = target.form == "function"
        code = (
            _function(scene, target, code)
            if is_function
            else re.sub(r"^\w+\s*= ?(?=lambda)", "", code)
        )
        code = textwrap.indent(code, " " * target.piece.node.col_offset).lstrip()
    draft, name = PendingEdits(folder), target.piece.name
    draft.write(name, scene.edited((target.piece, code))[name])
    draft.commit()


def _function(scene: FaultyPlan, target: Target, code: str) -> str:
    """Its definitions, and the imports that the file lacks. A usage example must not be kept."""
    try:
        statements = ast.parse(code).body
    except (SyntaxError, ValueError) as error:
        raise EditError(f"The reply does not compile: {error}") from None
    known = {ast.dump(statement) for statement in scene.trees[target.piece.name].body}
    kept = [one for one in statements if isinstance(one, _KEPT) and ast.dump(one) not in known]
    if getattr(target.piece.node, "name", "") not in [getattr(one, "name", None) for one in kept]:
        raise EditError("The reply holds no new version of the function.")
    parts = (ast.get_source_segment(code, one) or "" for one in kept)
    return "\n\n\n".join(parts)


def _one_command(script: str) -> str:
    """Lines that stand alone are chained, so that none of them can fail unnoticed."""
    lines = [line.removeprefix("$ ") for line in script.splitlines() if not line.startswith("#")]
    flows_on = re.search(r"(?m)^\s|<<|\s#|(?:[&|;\\{]|\bdo|\bthen)$", "\n".join(lines))
    return ("\n" if flows_on else " && ").join(lines)
