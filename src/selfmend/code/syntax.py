"""Parses Python: which names code uses, and whether two versions differ only in layout."""

import ast
import hashlib
import re
import warnings
from collections.abc import Mapping

from selfmend.code.grammars import SyntaxTree, grammar_for

MAX_PARSED_CHARACTERS = 1_000_000
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_WORD = re.compile(r"[^\W\d]\w*")
_STARTS_INDENTED = re.compile(r"^([ \t]*)[^\s#]", re.MULTILINE)


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


def parse(source: str | bytes) -> ast.Module | None:
    """`None` for code that is invalid, or too large to parse quickly."""
    if len(source) > MAX_PARSED_CHARACTERS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def parse_fragment(code: str) -> ast.Module | None:
    """Like `parse`, but the code may be indented, as a method is."""
    first = _STARTS_INDENTED.search(code)
    if not (first and first[1]):
        return parse(code)
    tree = parse("if 1:\n" + code)
    if tree is None or not isinstance(wrapper := tree.body[0], ast.If):
        return None
    return ast.increment_lineno(ast.Module([*wrapper.body, *tree.body[1:]], []), -1)


def is_valid(path: str, text: str) -> bool:
    """Whether it parses. True for a language without a parser here."""
    if is_python(path):
        return parse(text) is not None
    grammar = grammar_for(path)
    return grammar is None or not SyntaxTree(grammar, text).root.has_error


def words(text: str) -> set[str]:
    return set(_WORD.findall(text))


def used_names(path: str, code: str, *, attributes: bool = False) -> set[str]:
    """The outer names that code reads; all its words if it is not Python."""
    tree = parse_fragment(code) if is_python(path) else None
    if tree is None:
        return words(code)
    names = {name for statement in tree.body for name in _reads(statement)}
    if attributes:
        names |= {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    return names


def _reads(statement: ast.stmt) -> set[str]:
    nodes = list(ast.walk(statement))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    if isinstance(statement, FUNCTIONS):
        local |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    return {name.id for name in names if isinstance(name.ctx, ast.Load)} - local | declared


def literal_lines(code: str) -> set[int]:
    """The lines, from 0, that continue a string whose value indenting them would change."""
    nodes = list(ast.walk(tree)) if (tree := parse_fragment(code)) else []
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return {
        line
        for node in nodes
        if isinstance(node, ast.Constant | ast.JoinedStr) and node not in docstrings
        for line in range(node.lineno, node.end_lineno or 0)
    }


def fingerprint(files: Mapping[str, bytes | None]) -> str:
    """Equal where Python files differ only in comments and layout, and others not at all.

    Whitespace matters in too many languages to ignore, and a false match would hide a fix.
    """
    digest = hashlib.sha256()
    for path, content in sorted(files.items()):
        digest.update(repr((path, _essence(path, content))).encode(errors="backslashreplace"))
    return digest.hexdigest()[:32]


def is_same_code(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether two versions of a Python file differ only in comments, docstrings and layout."""
    trees = [parse(text) if text is not None and is_python(path) else None for text in (old, new)]
    try:
        first, second = (tree and ast.dump(_WithoutDocstrings().visit(tree)) for tree in trees)
    except (RecursionError, ValueError):
        return False
    return first is not None and first == second


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


def _essence(path: str, content: bytes | None) -> bytes | str | None:
    tree = parse(content) if content and is_python(path) else None
    try:
        return content if tree is None else ast.dump(tree)
    except (RecursionError, ValueError):
        return content
