"""Finds the definitions in a file: by its syntax tree, or by its indentation if it has none."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from selfmend.code.grammars import SyntaxTree, grammar_for
from selfmend.code.lines import indent_of, split_lines
from selfmend.code.syntax import FUNCTIONS, is_python, parse_fragment

if TYPE_CHECKING:
    from tree_sitter import Node

Kind = Literal["function", "class", "value", "import", "docstring", "statement"]


@dataclass(frozen=True)
class Unit:
    """A definition or top-level statement. Lines count from 0; `end` is the one after the last."""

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
        """This unit's lines, out of its file's."""
        return lines[self.start : self.end]


def outline(path: str, text: str) -> list[Unit]:
    """The top-level units and the members of classes, in order."""
    tree = parse_fragment(text) if is_python(path) else None
    if tree is not None:
        return list(_python_units(tree.body, ""))
    if grammar := grammar_for(path):
        parsed = SyntaxTree(grammar, text)
        # After an error, a node may run on over later definitions, which an edit would then lose.
        if parsed.root.child_count and not parsed.root.has_error:
            return sorted(_tree_units(parsed), key=lambda unit: unit.start)
    lines = split_lines(text)
    return sorted(_units_by_layout(lines, range(len(lines))), key=lambda unit: unit.start)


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


_NODE_TYPES: dict[Kind, str] = {
    "import": "import_statement import_declaration use_declaration",
    "function": """function_declaration generator_function_declaration function_signature
        method_definition method_declaration constructor_declaration
        function_item function_signature_item""",
    "class": """class_declaration abstract_class_declaration interface_declaration
        record_declaration impl_item trait_item mod_item""",
    "value": """lexical_declaration variable_declaration type_alias_declaration enum_declaration
        const_declaration var_declaration type_declaration
        const_item static_item struct_item enum_item type_item""",
}
_KINDS = {name: kind for kind, names in _NODE_TYPES.items() for name in names.split()}
_FIELDS = {"field_definition", "public_field_definition", "field_declaration"}
_DECORATORS = {"decorator", "attribute_item", "annotation", "marker_annotation"}
_DECLARATORS = {"variable_declarator", "const_spec", "var_spec", "type_spec", "type_alias"}


def _tree_units(tree: SyntaxTree) -> Iterator[Unit]:
    """Units are edited as whole lines, so only a definition that starts its line is one."""
    lines = tree.source.decode().split("\n")
    margins = [len(indent_of(line)) for line in lines]
    waiting = [(tree.root, "", 0)]
    while waiting:
        node, owner, start = waiting.pop()
        row, column = node.start_point
        starts_line = column <= margins[row]
        if starts_line and (unit := _tree_unit(tree, node, owner, start)):
            yield unit
            if unit.kind != "class":
                continue
            owner = unit.name
        if node.type == "macro_invocation":  # Rust's grammar leaves its body unparsed.
            yield from _units_by_layout(lines, range(row + 1, node.end_point[0]))
        elif node.end_point[0] > row:
            waiting += reversed([(child, owner, first) for child, first in _children(node)])


def _children(node: Node) -> Iterator[tuple[Node, int]]:
    """Each child, with its first line or that of the decorators before it."""
    decorated = None
    for child in node.named_children:
        start = child.start_point[0] if decorated is None else decorated
        if child.type in _DECORATORS:
            decorated = start
        elif not child.is_extra:
            yield child, start
            decorated = None


def _tree_unit(tree: SyntaxTree, node: Node, owner: str, start: int) -> Unit | None:
    inner = node.child_by_field_name("declaration") or node  # What an `export` holds.
    declarator = next((one for one in inner.named_children if one.type in _DECLARATORS), inner)
    value = declarator.child_by_field_name("value")
    kind = _KINDS.get(inner.type)
    if inner.type in _FIELDS:
        is_static = "static" in tree.text(inner).partition("=")[0].split()
        kind = "value" if is_static or (value and "function" in value.type) else None
    if kind is None:
        return None
    header, end = _header_line(node), node.end_point[0] + 1
    if kind == "import" or (value and tree.text(value).startswith("require(")):
        return Unit("", "import", start, end, header)
    fields = map(declarator.child_by_field_name, ("name", "property", "type"))
    named = next(filter(None, fields), None)
    is_grouped = kind == "value" and any(child.type == "(" for child in inner.children)
    if named is None or is_grouped or named.type.endswith("_pattern"):
        return None
    if receiver := inner.child_by_field_name("receiver"):
        owner = _bare_name(tree.text(receiver))
    name = _bare_name(tree.text(named))
    return Unit(f"{owner}.{name}" if owner else name, kind, start, end, header) if name else None


def _header_line(node: Node) -> int:
    """The line of the first token that is in no decorator or comment."""
    waiting = [node]
    while waiting:
        token = waiting.pop()
        if token.type not in _DECORATORS and not token.is_extra:
            if not token.child_count:
                return token.start_point[0]
            waiting += reversed(token.children)
    return node.start_point[0]


def _bare_name(text: str) -> str:
    """`Cart` for `Cart`, `&shop::Cart<T>` or `(c *Cart[T])`."""
    return "".join(re.findall(r"#?[\w$]+", re.split(r"\b[<\[]", text)[0])[-1:])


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


def _units_by_layout(lines: list[str], span: range) -> Iterator[Unit]:
    """A unit runs from its header to the next line that is indented no deeper."""
    open_units: list[tuple[Unit, int]] = []
    filled = 0
    for number in span:
        if not (code := lines[number].strip()[:300]):
            continue
        depth = len(indent_of(lines[number]))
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
