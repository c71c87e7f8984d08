"""Turns HumanEvalFix's tasks into small projects with pytest tests."""

import ast
import json
import random
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bugs import Bug

ORDER_SEED = 0


@dataclass(frozen=True)
class Row:
    program: str
    test: str
    entry_point: str


def read_bugs(file: Path) -> list[Bug]:
    """In a fixed, shuffled order, so that any first part is a fair sample."""
    bugs = []
    for line in filter(str.strip, file.read_text(encoding="utf-8-sig").split("\n")):
        fields = json.loads(line)
        program = (fields["prompt"] + fields["buggy_solution"]).lstrip("\n")
        tests = as_pytest(Row(program, fields["test"], fields["entry_point"]))
        bugs.append(Bug(fields["task_id"], {"solution.py": program, "test_solution.py": tests}))
    random.Random(ORDER_SEED).shuffle(bugs)
    return bugs


def as_pytest(row: Row) -> str:
    """The data's `check` function as one test for each assert, or as one if they share state."""
    module = ast.parse(row.test).body
    check = next(n for n in module if isinstance(n, ast.FunctionDef) and n.name == "check")
    parameter = check.args.args[0].arg
    for node in ast.walk(check):
        if isinstance(node, ast.Name) and node.id == parameter:
            node.id = row.entry_point
    steps = [step for step in check.body if not _does_nothing(step)]
    independent = all(isinstance(step, ast.Assert) for step in steps)
    if "random" in row.test:
        steps = [*ast.parse("import random\nrandom.seed(0)").body, *steps]
        independent = False
    used = {node.id for node in ast.walk(check) if isinstance(node, ast.Name)}
    names = sorted(used & _top_level_names(row.program))
    parts = [f"from solution import {', '.join(names)}"]
    parts += [ast.unparse(n) for n in module if n is not check and not isinstance(n, ast.Expr)]
    for number, body in enumerate([[step] for step in steps] if independent else [steps], 1):
        test = ast.parse(f"def test_{number}(): pass").body[0]
        test.body = body
        parts.append(ast.unparse(test))
    return "\n\n\n".join(parts) + "\n"


def _does_nothing(step: ast.stmt) -> bool:
    if isinstance(step, ast.Assert):
        return isinstance(step.test, ast.Constant) and bool(step.test.value)
    return isinstance(step, ast.Expr) and isinstance(step.value, ast.Constant | ast.Name)


def _top_level_names(program: str) -> set[str]:
    names = set()
    for node in ast.parse(program).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names |= {alias.asname or alias.name for alias in node.names}
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Assign):
            names |= {target.id for target in node.targets if isinstance(target, ast.Name)}
    return names
