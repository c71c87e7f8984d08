"""Finds what a Python function insists on: the places where it fails on purpose."""

import ast
from collections.abc import Iterator, Mapping

from selfmend.workflow.fingerprints import Fingerprints

_EXITS = ("exit", "fail", "abort")
_CHECKED_CALLS = ("check_call", "check_output", "check_returncode", "raise_for_status")
Names = Mapping[str, object]


class Assertions:
    """Reads the functions of one version of a plan, and the functions that they call."""

    def __init__(self, sources: Fingerprints) -> None:
        self._sources = sources
        self._seen: set[int] = set()

    def of(self, function: object, around: tuple[str, ...] = ()) -> Iterator[str]:
        """A text for each, which changes with its test and with all that could pass it by."""
        if id(function) not in self._seen:
            self._seen.add(id(function))
            for definition in self._sources.definitions(function):
                returns = [one for one in ast.walk(definition) if isinstance(one, ast.Return)]
                names = getattr(function, "__globals__", {})
                yield from self._visit(definition, around, names, returns)

    def of_check(self, function: object) -> Iterator[str]:
        """Also that it does something and hides no error, since any of its calls may judge."""
        yield from self.of(function)
        nodes = [one for top in self._sources.definitions(function) for one in ast.walk(top)]
        if any(isinstance(one, ast.Call) for one in nodes):
            yield "It calls something."
        if not any(map(_catches, nodes)):
            yield "It catches nothing."

    def _visit(
        self, node: ast.AST, around: tuple[str, ...], names: Names, returns: list[ast.Return]
    ) -> Iterator[str]:
        if found := _insisted(node, names, conditional=bool(around)):
            exits = sum(one.lineno < getattr(node, "lineno", 0) for one in returns)
            yield repr((found, around, exits))
        if (called := _called(node)) in names:
            yield from self.of(names[called], around)
        for field, value in ast.iter_fields(node):
            inner = around
            if isinstance(node, ast.If | ast.IfExp) and field != "test":
                inner += (f"{field} {_spelt(node.test, names)}",)
            elif field == "body" and _catches(node):
                inner += ("caught",)
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from self._visit(child, inner, names, returns)


def _insisted(node: ast.AST, names: Names, *, conditional: bool) -> str:
    if isinstance(node, ast.Assert):
        return _spelt(node.test, names)
    keywords = map(ast.unparse, node.keywords) if isinstance(node, ast.Call) else ()
    if "check=True" in keywords or _called(node) in _CHECKED_CALLS:
        return "a checked call"
    fails = isinstance(node, ast.Raise) or _called(node) in _EXITS
    return "a failure" if fails and conditional else ""  # Under no condition, it is a fault.


def _spelt(test: ast.AST, names: Names) -> str:
    """The test, with the values of the numbers that it names, such as a threshold."""
    used = (names.get(one.id) for one in ast.walk(test) if isinstance(one, ast.Name))
    return f"{ast.unparse(test)} {[one for one in used if isinstance(one, int | float)]}"


def _catches(node: ast.AST) -> bool:
    if isinstance(node, ast.With):
        return any(_called(item.context_expr) == "suppress" for item in node.items)
    return isinstance(node, ast.Try) and bool(node.handlers)


def _called(node: ast.AST) -> str:
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
