"""Asks a small model for one command, task, condition, line or function, and splices that in."""

import ast
import re
import sys
import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from selfmend.code.edits.pending import EditError, PendingEdits
from selfmend.core.backend import Request
from selfmend.core.templates import render
from selfmend.rewriting.authoring import facts
from selfmend.rewriting.authoring.faulty_plan import FaultyPlan
from selfmend.rewriting.authoring.plan_code import FUNCTIONS, PlanCode, defined_name, literal
from selfmend.rewriting.authoring.targets import Form, Target
from selfmend.strategies.strategy import Brief, Prompt, Strategy

_FENCES: dict[Form, str] = {"command": "```sh\n", "task": "```text\n"}
_KEPT = (ast.Import, ast.ImportFrom, *FUNCTIONS)
_PROGRAM = re.compile(r"[a-z][\w-]*(?= )")
_OPENING = re.compile(r"(?:async )?def .*:$|lambda \w+:|[\w.]+ =(?= )", re.MULTILINE)


def prompt_for(
    faulty: FaultyPlan, targets: Sequence[Target], earlier: int, brief: Brief, strategy: Strategy
) -> Prompt:
    """`earlier` counts the attempts at rewrites of this version that came to nothing."""
    if not (strategy.small and targets and brief.folder):
        return strategy.prompt(brief)
    tries = earlier + len(brief.history)
    target = _chosen(targets, tries)
    is_new = all(_chosen(targets, each) is not target for each in range(tries))
    text = render(
        __package__,
        "narrow.jinja",
        target=target,
        trigger=faulty.trouble.trigger,
        has_failed=target.entry is faulty.failed,
        symptom=facts.symptom(faulty, target.entry),
        facts=facts.about(faulty, target.entry),
    )
    opening = _opening(faulty, target, is_new=is_new)
    request = Request(
        text,
        "rewrite",
        brief.system,
        prefill=_FENCES.get(target.form, "```python\n") + opening,
        stop=("```", "\n\n\n", "\n\n#") if target.form == "function" else ("```", "\n\n"),
        temperature=0.2 if is_new else 0.9,
        seed=brief.seed,
        max_output_tokens=40 + len(target.code) // 2,
    )
    return Prompt(request, splice=partial(_splice, faulty.code, target, opening))


def _chosen(targets: Sequence[Target], tries: int) -> Target:
    """Every other try goes to the likeliest target, and the rest to the others in turn."""
    others = targets[1:] or targets
    return others[tries // 2 % len(others)] if tries % 2 else targets[0]


def _opening(faulty: FaultyPlan, target: Target, *, is_new: bool) -> str:
    """How the reply is begun, so that the model corrects this code and copies no other."""
    if target.form == "command":  # One that ran to its end probably names the right program.
        ran = is_new and faulty.recorded[target.entry.path].over
        begun = _PROGRAM.match(target.code) if ran else None
    else:
        begun = _OPENING.match(target.code) if target.form != "task" else None
    return begun[0] if begun else ""


def _splice(plan: PlanCode, target: Target, opening: str, reply: str, folder: Path) -> None:
    code = reply.partition("\n")[2].partition("```")[0].strip()
    if code in ("", opening):
        raise EditError("The reply was empty.")
    if target.form in _FENCES:
        code = literal(_one_command(code) if target.form == "command" else code)
    else:
        code = _function(plan, target, code) if target.form == "function" else _first(code)
        code = textwrap.indent(code, " " * target.piece.node.col_offset).lstrip()
    draft, name = PendingEdits(folder), target.piece.name
    text = plan.edited((target.piece, code))[name]
    draft.write(name, text if target.form in _FENCES else _with_imports(text))
    draft.commit()


def _parsed(code: str) -> list[ast.stmt]:
    try:
        return ast.parse(code).body
    except (SyntaxError, ValueError) as error:
        raise EditError(f"The reply does not compile: {error}") from None


def _first(code: str) -> str:
    """Its first statement. What follows is a usage example, or a copy of the prompt."""
    return "".join(ast.get_source_segment(code, one) or "" for one in _parsed(code)[:1])


def _function(plan: PlanCode, target: Target, code: str) -> str:
    """Its definitions, and the imports that the file lacks. A usage example must not be kept."""
    known = {ast.dump(statement) for statement in plan.trees[target.piece.name].body}
    kept = [one for one in _parsed(code) if isinstance(one, _KEPT) and ast.dump(one) not in known]
    if defined_name(target.piece.node) not in map(defined_name, kept):
        raise EditError("The reply holds no new version of the function.")
    return "\n\n\n".join(ast.get_source_segment(code, one) or "" for one in kept)


def _with_imports(text: str) -> str:
    """A reply that was begun for the model has no place to import a standard module."""
    statements = _parsed(text)
    nodes = [node for statement in statements for node in ast.walk(statement)]
    used = {getattr(node.value, "id", "") for node in nodes if isinstance(node, ast.Attribute)}
    bound = {name for node in nodes for name in _bound_by(node)}
    lacking = sorted(used.intersection(sys.stdlib_module_names) - bound)
    imports = (one for one in statements if isinstance(one, ast.Import | ast.ImportFrom))
    first = next((one for one in imports if getattr(one, "module", "") != "__future__"), None)
    lines, at = text.split("\n"), first.lineno - 1 if first else 0
    return "\n".join([*lines[:at], *(f"import {name}" for name in lacking), *lines[at:]])


def _bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.alias(name, None):
            return [name.partition(".")[0]]
        case ast.alias(_, str(name)) | ast.arg(name) | ast.Name(name, ast.Store()):
            return [name]
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
    return []


def _one_command(script: str) -> str:
    """Lines that stand alone are chained, so that none of them can fail unnoticed."""
    lines = [line.removeprefix("$ ") for line in script.splitlines() if not line.startswith("#")]
    flows_on = re.search(r"(?m)^\s|<<|\s#|(?:[&|;\\{]|\bdo|\bthen)$", "\n".join(lines))
    return ("\n" if flows_on else " && ").join(lines)
