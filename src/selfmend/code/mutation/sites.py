"""Finds the places in a file that a template may change, in the same terms for every language."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Literal

from selfmend.code import syntax
from selfmend.code.grammars import SyntaxTree, grammar_for

if TYPE_CHECKING:
    from tree_sitter import Node

Role = Literal[
    "operation",  # [left, operator, right]. Also an assignment such as `n += 1`.
    "negation",  # [operand]
    "condition",
    "bound",  # An index, or an end of a slice or a range.
    "call",  # [callee, *arguments]
    "tuple",  # [*items]
    "parameter",
    "variable",
    "callee",
    "member",  # [owner, name]
    "literal",
    "keyword",
    "statement",  # One that the code around it can do without.
]


@dataclass(frozen=True)
class Site:
    """Its slices are of the file's text as UTF-8."""

    role: Role
    span: slice
    parts: tuple[slice, ...] = ()


def sites_in(path: str, text: str) -> list[Site]:
    """In the order of the source. There are none in an unknown language."""
    found: list[Site] = []
    if syntax.is_python(path):
        if module := syntax.parse(text):
            found += _PythonSites(text.encode(errors="replace")).within(module)
    elif grammar := grammar_for(path):
        waiting = [SyntaxTree(grammar, text).root]
        while waiting:
            found += _of_node(node := waiting.pop())
            waiting += () if node.type in _LITERALS or "comment" in node.type else node.children
    return sorted(found, key=lambda site: site.span.start)


_OPERATOR = re.compile(rb"(?:[\s)\\]|#.*)*+((?:is|not)\s+(?:not|in)\b|\w+|[^\s\w(]+)")


class _PythonSites:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self._starts = [0, 0, *accumulate(len(line) + 1 for line in source.split(b"\n"))]

    def within(self, module: ast.Module) -> Iterator[Site]:
        waiting: list[ast.AST] = [module]
        while waiting:
            node = waiting.pop()
            yield from (*self._of_operators(node), *self._of_parts(node), *self._of_whole(node))
            # Before Python 3.12, the parts of an f-string have no true positions.
            if isinstance(node, ast.JoinedStr | ast.arg) or _is_docstring(node):
                continue
            skipped = [getattr(node, name, None) for name in ("annotation", "returns")]
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                skipped.append(node.func)
            waiting += (child for child in ast.iter_child_nodes(node) if child not in skipped)

    def _of_operators(self, node: ast.AST) -> Iterator[Site]:
        span = self._span
        match node:
            case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
                yield from self._operations(node, [left, right])
            case ast.BoolOp(_, operands):
                yield from self._operations(node, operands)
            case ast.Compare(left, _, others):
                yield from self._operations(node, [left, *others])
            case ast.UnaryOp(ast.Not() | ast.USub() as sign):
                start = span(node).start + (len("not") if isinstance(sign, ast.Not) else 1)
                yield Site("negation", span(node), (self._trimmed(start, span(node).stop),))

    def _of_parts(self, node: ast.AST) -> Iterator[Site]:
        span = self._span
        match node:
            case ast.If(test) | ast.While(test) | ast.IfExp(test):
                yield Site("condition", span(test))
            case ast.comprehension(ifs=tests):
                yield from (Site("condition", span(test)) for test in tests)
            case ast.Subscript(_, ast.Slice(lower, upper)):
                yield from (Site("bound", span(end)) for end in (lower, upper) if end)
            case ast.Subscript(_, index):
                yield Site("bound", span(index))
            case ast.Call(callee, arguments):
                yield Site("call", span(node), tuple(map(span, [callee, *arguments])))
                if isinstance(callee, ast.Name):
                    yield Site("callee", span(callee))
                    yield from (Site("bound", span(a)) for a in arguments if callee.id == "range")
            case ast.Tuple(items):
                yield Site("tuple", span(node), tuple(map(span, items)))

    def _of_whole(self, node: ast.AST) -> Iterator[Site]:
        span = self._span
        match node:
            case ast.Attribute(owner, name):
                end = span(node).stop
                yield Site(
                    "member", span(node), (span(owner), slice(end - len(name.encode()), end))
                )
            case ast.arg(name):
                start = span(node).start
                yield Site("parameter", slice(start, start + len(name.encode())))
            case ast.Name():
                yield Site("variable", span(node))
            case ast.Constant():
                yield Site("literal", span(node))
            case ast.Break() | ast.Continue():
                yield Site("keyword", span(node))
        is_guard = isinstance(node, ast.If) and not node.orelse
        is_simple = isinstance(node, ast.Expr | ast.Assign | ast.AugAssign | ast.Break)
        if (is_guard or is_simple) and not _is_docstring(node):
            yield Site("statement", span(node))

    def _operations(self, node: ast.AST, operands: Sequence[ast.expr]) -> Iterator[Site]:
        """The tree has no place for operators, nor for the brackets around an operand."""
        gaps = ((self._span(a).stop, self._span(b).start) for a, b in pairwise(operands))
        signs = [
            slice(*found.span(1)) for gap in gaps if (found := _OPERATOR.match(self._source, *gap))
        ]
        starts = [self._span(node).start, *(sign.stop for sign in signs)]
        ends = [*(sign.start for sign in signs), self._span(node).stop]
        for sign, (left, right) in zip(
            signs, pairwise(map(self._trimmed, starts, ends)), strict=True
        ):
            yield Site("operation", slice(left.start, right.stop), (left, sign, right))

    def _trimmed(self, start: int, end: int) -> slice:
        text = self._source[start:end]
        return slice(end - len(text.lstrip()), start + len(text.rstrip()))

    def _span(self, node: ast.AST) -> slice:
        assert isinstance(node, ast.expr | ast.stmt | ast.arg)
        end = self._starts[node.end_lineno or node.lineno] + (node.end_col_offset or 0)
        return slice(self._starts[node.lineno] + node.col_offset, end)


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


_LITERALS = {
    *("number", "int_literal", "integer_literal", "decimal_integer_literal", "true", "false"),
    *("string", "interpreted_string_literal", "string_literal"),
}
_STATEMENTS = {"expression_statement", "assignment_statement", "inc_statement", "if_statement"}


def _of_node(node: Node) -> Iterator[Site]:
    """The grammars name their fields much alike, so most sites are known by those."""
    field, kind, span = node.child_by_field_name, node.type, _span(node)
    if (left := field("left")) and (sign := field("operator")) and (right := field("right")):
        whole = slice(left.start_byte, right.end_byte)
        yield Site("operation", whole, (_span(left), _span(sign), _span(right)))
    elif kind == "unary_expression" and node.children[0].type in ("!", "-"):
        yield Site("negation", span, (_span(node.children[-1]),))
    elif (arguments := field("arguments")) and node.named_children:
        callee = slice(node.start_byte, arguments.start_byte)
        yield Site("call", span, (callee, *map(_span, arguments.named_children)))
    elif kind == "identifier":
        yield Site(_role_of_name(node), span)
    elif kind in _LITERALS:
        yield Site("literal", span)
    elif kind in ("break", "continue", "++", "--"):
        yield Site("keyword", span)
    if (name := field("property") or field("field")) and node.named_children:
        yield Site("member", span, (_span(node.named_children[0]), _span(name)))
    if test := field("condition"):
        is_bracketed = test.type == "parenthesized_expression" and test.named_children
        yield Site("condition", _span(test.named_children[0] if is_bracketed else test))
    yield from (Site("bound", _span(end)) for end in map(field, ("index", "start", "end")) if end)
    if kind in _STATEMENTS and not field("alternative"):
        yield Site("statement", span)


def _role_of_name(name: Node) -> Role:
    parent = name.parent
    assert parent is not None
    if "parameter" in parent.type:
        return "parameter"
    named = map(parent.child_by_field_name, ("function", "constructor", "name", "macro"))
    return "callee" if name in named and parent.type != "variable_declarator" else "variable"


def _span(node: Node) -> slice:
    return slice(node.start_byte, node.end_byte)
