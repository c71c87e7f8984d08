"""Just enough reading of source code to tell what a statement does, and when."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MAX_DEPTH = 200

_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_RUST_TEXT = re.compile(
    rf"""{_COMMENT}|\bb?r(\#*+)".*?(?:"\1|\Z)|"(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]|\\.[^']{{0,8}})'""",
    re.DOTALL,
)
_OTHER_TEXT = re.compile(
    rf"""{_COMMENT}|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|`(?:[^`\\]++|\\.)*+`?|\\.""",
    re.DOTALL,
)


def blanked(source: str, *, rust: bool = False) -> str:
    """Source in a language with braces, with spaces in place of its comments and strings."""
    return (_RUST_TEXT if rust else _OTHER_TEXT).sub(lambda text: " " * len(text[0]), source)


def parse(source: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    # `ast.unparse` and `ast.dump` recurse, so a tree must be shallow enough for them.
    return None if any(len(parents) > _MAX_DEPTH for _, parents in _walk(tree)) else tree


@dataclass(frozen=True)
class Site:
    """A node of Python's syntax tree, and the nodes that enclose it, outermost first."""

    node: ast.AST
    parents: tuple[ast.AST, ...]

    @property
    def function(self) -> ast.AST | None:
        """The innermost function whose body holds the node. With none, it runs at import."""
        inner = self.node
        for parent in reversed(self.parents):
            if isinstance(parent, ast.Lambda) and inner is parent.body:
                return parent
            if isinstance(parent, FUNCTIONS) and isinstance(inner, ast.stmt):
                return parent
            inner = parent
        return None

    @property
    def conditions(self) -> str:
        tests = (parent.test for parent in self.parents if isinstance(parent, ast.If))
        return " and ".join(map(ast.unparse, tests))


def sites(tree: ast.AST) -> Iterator[Site]:
    return (Site(node, parents) for node, parents in _walk(tree))


def _walk(tree: ast.AST) -> Iterator[tuple[ast.AST, tuple[ast.AST, ...]]]:
    waiting: list[tuple[ast.AST, tuple[ast.AST, ...]]] = [(tree, ())]
    while waiting:
        node, parents = waiting.pop()
        yield node, parents
        parents = (*parents, node)
        waiting += [(child, parents) for child in reversed(list(ast.iter_child_nodes(node)))]


class Imports:
    """Resolves expressions to the dotted names that they import: `o._exit` to `os._exit`."""

    def __init__(self, tree: ast.AST) -> None:
        self._names: dict[str, str] = {}
        for node, _ in _walk(tree):
            match node:
                case ast.Import(names):
                    for alias in names:
                        top = alias.name.partition(".")[0]
                        self._names[alias.asname or top] = alias.name if alias.asname else top
                case ast.ImportFrom(module, names):
                    self._names |= {a.asname or a.name: f"{module or ''}.{a.name}" for a in names}
                case ast.Assign([ast.Name(name)], value) if origin := self.origin(value):
                    self._names[name] = origin

    @property
    def packages(self) -> set[str]:
        return {origin.partition(".")[0] for origin in self._names.values()}

    def origin(self, node: ast.AST) -> str:
        """The dotted name, or "" for anything that does not come from an import."""
        match node:
            case ast.Name(name):
                return self._names.get(name, "builtins" if name == "__builtins__" else "")
            case ast.Attribute(owner, name) | ast.Call(
                ast.Name("getattr"), [owner, ast.Constant(str(name)), *_]
            ):
                return f"{origin}.{name}" if (origin := self.origin(owner)) else ""
            case ast.Subscript(owner, ast.Constant(str(name))) if (
                self.origin(owner) == "sys.modules"
            ):
                return name
            case ast.Subscript(owner) | ast.Call(ast.Name("vars"), [owner]):
                return self.origin(owner)
            case ast.Call(
                ast.Name("__import__" | "import_module") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name)), *_],
            ):
                return name
        return ""

    def called(self, node: ast.AST) -> str:
        """The name of what a call calls, or "" for another node."""
        if not isinstance(node, ast.Call):
            return ""
        return self.origin(node.func) or (node.func.id if isinstance(node.func, ast.Name) else "")

    def replaced(self, node: ast.AST) -> str:
        """The imported thing that this node assigns to or deletes, or ""."""
        match node:
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                return self.origin(node)
            case ast.Subscript(owner, ctx=ast.Store() | ast.Del()):
                return self.origin(owner)
            case ast.Call(ast.Name("setattr" | "delattr"), [owner, *_]):
                return self.origin(owner)
        return ""
