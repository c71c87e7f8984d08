"""Finds the definitions in a file: by syntax tree in Python, by layout anywhere else."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from selfmend.code.lines import indent_of, split_lines
from selfmend.code.syntax import FUNCTIONS, is_python, parse_fragment

Kind = Literal["function", "class", "value", "import", "docstring", "statement"]


@dataclass(frozen=True)
class Unit:
    """Lines count from 0, and `end` is the line after the last."""

    name: str
    """Such as `Cart.total`. For an import, the names that it binds, with commas between."""
    kind: Kind
    start: int
    end: int
    header: int
    """The line with the name, below any decorators."""
    docstring: range = range(0)

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0] if self.defines else ""

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def defines(self) -> bool:
        return self.kind in ("function", "class", "value")

    def cut(self, lines: list[str]) -> list[str]:
        return lines[self.start : self.end]


def outline(path: str, text: str) -> list[Unit]:
    """The top-level units and the members of classes, in order."""
    tree = parse_fragment(text) if is_python(path) else None
    if tree is not None:
        return list(_python_units(tree.body, ""))
    return sorted(_units_by_layout(split_lines(text)), key=lambda unit: unit.start)


def _python_units(body: list[ast.stmt], prefix: str) -> Iterator[Unit]:
    for node in body:
        line, end = node.lineno - 1, node.end_lineno or node.lineno
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                start = min([node.lineno, *(d.lineno for d in node.decorator_list)]) - 1
                kind: Kind = "function" if isinstance(node, FUNCTIONS) else "class"
                yield Unit(prefix + node.name, kind, start, end, line, _docstring(node))
                if kind == "class" and node.body[0].lineno > node.lineno:
                    yield from _python_units(node.body, f"{prefix}{node.name}.")
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield Unit(prefix + name, "value", line, end, line)
            case _ if prefix:
                pass
            case ast.Import() | ast.ImportFrom():
                bound = ",".join((a.asname or a.name).partition(".")[0] for a in node.names)
                yield Unit(bound, "import", line, end, line)
            case ast.Expr(value=ast.Constant()):
                yield Unit("", "docstring", line, end, line)
            case _:
                yield Unit("", "statement", line, end, line)


def _docstring(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> range:
    """Its lines; without one, the empty range at the line where it would go."""
    first = node.body[0]
    start = min([first.lineno, *(d.lineno for d in getattr(first, "decorator_list", []))]) - 1
    has_one = ast.get_docstring(node, clean=False) is not None
    return range(start, first.end_lineno or start if has_one else start)


_MODIFIERS = (
    r"(?:(?:export|default|pub(?:\(\w+\))?|async|static|public|private|protected|internal"
    r"|final|abstract|unsafe|const|override|open|data) ){0,5}"
)
_HEADERS: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("import", re.compile(r"(?:import|use|using|#include|from \S+ import)\b()|.*= require\(")),
    ("function", re.compile(r"func \((?:\w+ )?\*?(?P<owner>\w+)[^)]*\) (\w+)")),
    ("function", re.compile(_MODIFIERS + r"(?:function\*?|func|fn|def|fun|sub) (?:self\.)?(\w+)")),
    ("class", re.compile(r"impl(?:<[^>]*>)? (?:\S+ for )?(\w+)")),
    ("class", re.compile(_MODIFIERS + r"(?:class|interface|trait|module|mod|object) (\w+)")),
    ("value", re.compile(_MODIFIERS + r"(?:const|let|var|static|struct|enum|type) (\w+)")),
    ("function", re.compile(r"(?:[\w<>\[\],*&:?]+ ){0,6}[*&]?(\w+) ?\([^;\"']*\)[^;=()]*\{")),
)
_KEYWORDS = {"if", "for", "while", "switch", "catch", "return", "function", "func", "match", "with"}
_CLOSER = re.compile(r"[})\]]|end\b")


def _units_by_layout(lines: list[str]) -> Iterator[Unit]:
    """A unit runs from its header to the next line that is indented no deeper."""
    open_units: list[tuple[Unit, int]] = []
    filled = 0
    for number, line in enumerate(lines):
        if not (code := line.strip()[:300]):
            continue
        depth = len(indent_of(line))
        while open_units and depth <= open_units[-1][1]:
            level = depth == open_units[-1][1]
            if level and (code[0] == "{" or code == "where" or _reopens(code)):
                break
            closes = level and _CLOSER.match(code)
            yield replace(open_units.pop()[0], end=number + 1 if closes else filled)
        filled = number + 1
        owner = open_units[-1][0] if open_units else None
        if (owner is None or owner.kind == "class") and (unit := _header(code, number, owner)):
            while unit.start and lines[unit.start - 1].lstrip().startswith(("@", "#[")):
                unit = replace(unit, start=unit.start - 1)
            open_units.append((unit, depth))
    yield from (replace(unit, end=filled) for unit, _ in open_units)


def _reopens(code: str) -> bool:
    return code[0] in ")}]" and code[-1] in "{:(["


def _header(code: str, number: int, owner: Unit | None) -> Unit | None:
    for kind, pattern in _HEADERS:
        if not (found := pattern.match(code)):
            continue
        name = found.groups()[-1] or ""
        if name in _KEYWORDS:
            return None
        scope = found.groupdict().get("owner") or (owner.name if owner and name else "")
        return Unit(f"{scope}.{name}" if scope else name, kind, number, number + 1, number)
    return None
