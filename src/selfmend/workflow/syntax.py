"""Finds a function in its file's syntax tree, and describes it the same under every Python."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from types import CodeType
from typing import Any

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_IGNORED_FIELDS = ("ctx", "kind", "annotation", "returns", "type_comment")


def definitions_of(code: CodeType, source: str | bytes) -> Sequence[Definition]:
    """The `def` or `lambda` in `source` that `code` was compiled from.

    Lambdas on one line are told apart by their columns. If Python kept none, all are returned.
    """
    found = _definitions(source).get((code.co_firstlineno, code.co_name), [])
    if len(found) < 2:
        return found
    starts = [(line, column) for line, _, column, _ in code.co_positions() if line and column]

    def covered(definition: Definition) -> int:
        first, last = _body(definition)[0], _body(definition)[-1]
        end = (last.end_lineno or 0, last.end_col_offset or 0)
        return sum((first.lineno, first.col_offset) <= start < end for start in starts)

    best = max(reversed(found), key=covered)  # Of nested lambdas, the innermost wins a tie.
    return [best] if covered(best) else found


def normal_form(definition: Definition) -> list[object]:
    """Its parameters and body as plain data, without layout, annotations or its own name.

    Empty fields are left out, so those that a later Python adds to a node make no difference.
    """
    queue: list[object] = [definition.args, *_body(definition)]
    form: list[object] = []
    for node in queue:
        if (parts := _parts(node)) is None:
            form.append(ascii(node))
        else:
            form.append((type(node).__name__, sorted(parts)))
            queue += map(parts.get, sorted(parts))
    return form


def outer_names(scope: ast.AST) -> set[str]:
    """The global and enclosing variables that a function reads."""
    read: set[str] = set()
    bound: set[str] = set()
    declared: set[str] = set()
    queue: list[ast.AST] = list(ast.iter_child_nodes(scope))
    if isinstance(scope, Definition):
        bound = {one.arg for one in ast.iter_child_nodes(scope.args) if isinstance(one, ast.arg)}
        queue = list(_body(scope))
    for node in queue:
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            declared.update(node.names)
        elif isinstance(node, Definition | ast.ClassDef | _COMPREHENSIONS):
            read |= outer_names(node)
            queue += _evaluated_outside(node)
        else:
            queue += ast.iter_child_nodes(node)
    return (read - bound) | declared


def attribute_names(definition: Definition) -> set[str]:
    return {node.attr for node in ast.walk(definition) if isinstance(node, ast.Attribute)}


@lru_cache(maxsize=32)
def imports(source: str | bytes) -> Mapping[str, tuple[str, str]]:
    """The module and name behind each variable that only a `from ... import` binds."""
    found, assigned = dict[str, tuple[str, str]](), set[object]()
    for node in _nodes(source):
        if isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found |= {one.asname or one.name: (node.module, one.name) for one in node.names}
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            assigned.add(node.id)
        elif isinstance(node, ast.stmt):
            assigned.add(getattr(node, "name", None))
    return {variable: origin for variable, origin in found.items() if variable not in assigned}


@lru_cache(maxsize=32)
def _nodes(source: str | bytes) -> Sequence[ast.AST]:
    """All of a file's, the outer ones first. None if it does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):  # The compiler has given them already.
            return list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return []


@lru_cache(maxsize=32)
def _definitions(source: str | bytes) -> Mapping[tuple[int, str], list[Definition]]:
    """By first line and name, as code objects give them."""
    found = defaultdict(list)
    for node in _nodes(source):
        if isinstance(node, Definition):
            first = (*getattr(node, "decorator_list", ()), node)[0]
            found[first.lineno, getattr(node, "name", "<lambda>")].append(node)
    return found


def _body(definition: Definition) -> Sequence[ast.stmt | ast.expr]:
    return [definition.body] if isinstance(definition, ast.Lambda) else definition.body


def _evaluated_outside(scope: ast.AST) -> list[ast.AST]:
    """The parts of an inner scope that use the names of the scope around it."""
    if isinstance(scope, _COMPREHENSIONS):
        return [scope.generators[0].iter]
    if isinstance(scope, Definition):
        defaults = filter(None, (*scope.args.defaults, *scope.args.kw_defaults))
        return [*defaults, *getattr(scope, "decorator_list", ())]
    return []


def _parts(node: object) -> Mapping[Any, object] | None:
    """What a node or a list holds, by field or index. `None` for a plain value."""
    match node:
        case list():
            return dict(enumerate(node))
        case ast.Constant() | ast.MatchSingleton():
            return {"value": node.value}
        case ast.JoinedStr():
            return dict(enumerate(_pieces(node)))
        case ast.AST():
            fields = ast.iter_fields(node)
            return {name: value for name, value in fields if value and name not in _IGNORED_FIELDS}
    return None


def _pieces(string: ast.JoinedStr) -> Iterator[object]:
    """An f-string's fields and the text between them, which each Python splits in its own way."""
    for is_text, pieces in groupby(string.values, lambda piece: isinstance(piece, ast.Constant)):
        if not is_text:
            yield from pieces
        elif text := "".join(map(ast.literal_eval, pieces)):
            yield text
