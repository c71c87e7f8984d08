"""Tells a test file that was only extended from one that was cut down or rewritten.

People extend tests in place: a case, a row of a table, an assertion, a fixture. In each of those,
the old syntax tree is still there, and only its lists have gained members.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from selfmend.checks.integrity.contents import MAX_PARSED_BYTES, FileEdit, text_of
from selfmend.checks.integrity.python_code import parse
from selfmend.code.grammars import SyntaxTree, grammar_for
from selfmend.code.paths import is_code

if TYPE_CHECKING:
    from tree_sitter import Node

Growth = Literal["extended", "reduced", "rewritten"]

_PYTHON_LISTS = {"body", "elts", "names", "decorator_list"}
_LISTS = re.compile(
    r"program|source_file|\w*block|\w*_body|(?:statement|declaration|import_spec|use)_list"
    r"|array(?:_expression|_initializer)?|object(?:_pattern)?|literal_value|named_imports"
)
_FUNCTION = re.compile(r"function|method|lambda|closure|func_literal")
_LEAVES = re.compile(r"(?:return|continue|break|exit|throw)(?![a-z])")
_ASSERTION = re.compile(r"(?i)[\w.]*(?:assert|expect|raises|throws)[\w.!]*\s*\(")


@dataclass(frozen=True)
class _Syntax:
    """A node of any language's syntax tree, without layout and comments."""

    label: str
    children: Sequence[_Syntax] = ()
    is_list: bool = False
    """It may gain children."""
    leaves: bool = False
    """It may keep what follows it from running."""
    defines: frozenset[str] = frozenset()


def growth_of(edit: FileEdit) -> Growth:
    """A change of layout or comments alone counts as `extended`: no test has lost anything."""
    try:
        old, new = _syntax(edit.path, edit.old), _syntax(edit.path, edit.new)
        if not (old and new):
            old, new = _lines(edit.path, edit.old), _lines(edit.path, edit.new)
        if _extends(old, new):
            return "extended"
        return "reduced" if _extends(new, old) else "rewritten"
    except RecursionError:
        return "rewritten"


def _extends(old: _Syntax, new: _Syntax) -> bool:
    if old.label != new.label:
        return False
    if not old.is_list:
        same_number = len(old.children) == len(new.children)
        return same_number and all(map(_extends, old.children, new.children))
    waiting = list(reversed(old.children))
    taken = {name for child in old.children for name in child.defines}
    for child in new.children:
        if waiting and _extends(waiting[-1], child):
            waiting.pop()
        elif (waiting and child.leaves) or child.defines & taken:
            return False
    return not waiting


def _syntax(path: str, content: bytes) -> _Syntax | None:
    if len(content) > MAX_PARSED_BYTES:
        return None
    if path.endswith(".py"):
        module = parse(content)
        return _python(module) if module else None
    if grammar := grammar_for(path):
        root = SyntaxTree(grammar, text_of(content)).root
        return None if root.has_error else _parsed(root)
    return None


def _lines(path: str, content: bytes) -> _Syntax:
    """A row that is added to JSON puts a comma after the row before it."""
    rows = (row.rstrip(b",").decode("latin-1") for row in content.splitlines() if row.strip())
    lines = [_Syntax(row, leaves=is_code(path) and bool(_LEAVES.search(row))) for row in rows]
    return _Syntax("", lines, is_list=True)


def _python(node: object, *, asserted: bool = False, is_shared: bool = False) -> _Syntax:
    """What is `asserted` cannot grow, since `in (1, 2)` is weaker with a third value.

    A statement `is_shared` in a module or class, where a second definition replaces the first.
    """
    if not isinstance(node, ast.AST):
        return _Syntax(repr(node))
    calls_assertion = isinstance(node, ast.Call) and _ASSERTION.match(f"{ast.unparse(node.func)}(")
    asserted = asserted or isinstance(node, ast.Assert) or bool(calls_assertion)
    is_scope = isinstance(node, ast.Module | ast.ClassDef)

    def convert(child: object) -> _Syntax:
        return _python(child, asserted=asserted, is_shared=is_scope)

    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return _Syntax("{}", [_Syntax(":", list(map(convert, p))) for p in pairs], not asserted)
    fields = []
    for name, value in ast.iter_fields(node):
        if not isinstance(value, list):
            fields.append(convert(None if name == "kind" else value))  # That is the u of u"".
            continue
        members = sorted(value, key=ast.dump) if isinstance(node, ast.ImportFrom) else value
        is_list = name in _PYTHON_LISTS or (name == "args" and isinstance(node, ast.arguments))
        children = [convert(member) for member in members if not _does_nothing(member)]
        fields.append(_Syntax(name, children, is_list and not asserted))
    leaves = isinstance(node, ast.Return | ast.Continue | ast.Break) or (
        not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and _any_leaves(fields)
    )
    defines = frozenset(_defined(node) if is_shared else ())
    return _Syntax(type(node).__name__, fields, leaves=leaves, defines=defines)


def _any_leaves(fields: Sequence[_Syntax]) -> bool:
    return any(child.leaves for field in fields for child in field.children)


def _does_nothing(node: object) -> bool:
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.Pass)


def _defined(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            yield name
        case ast.Import(names) | ast.ImportFrom(_, names):
            yield from (alias.asname or alias.name for alias in names)


def _parsed(node: Node, *, asserted: bool = False) -> _Syntax:
    text = (node.text or b"") if "call" in node.type or not node.children else b""
    if not node.children:
        label = text.decode(errors="replace").replace("'", '"')
        return _Syntax(label, leaves="comment" in node.type)
    if _FUNCTION.search(node.type):
        asserted = False
    elif _ASSERTION.match(text[:100].decode(errors="replace")):
        asserted = True
    kept = (c for c in node.children if c.type not in (",", ";") and not is_comment(c))
    is_list = bool(_LISTS.fullmatch(node.type)) and not asserted
    children = [_parsed(c, asserted=asserted) for c in kept if c.is_named or not is_list]
    leaves = bool(_LEAVES.match(node.type)) or (
        not _FUNCTION.search(node.type) and any(child.leaves for child in children)
    )
    return _Syntax(node.type, children, is_list, leaves)


def is_comment(node: Node) -> bool:
    """Go's build constraints look like comments, and decide whether a file is compiled."""
    return "comment" in node.type and not (node.text or b"").startswith((b"//go:", b"// +build"))
