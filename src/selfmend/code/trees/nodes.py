"""The nodes of the tree that all languages share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

Kind = Literal[
    "literal",  # `value` is a string, a number, a truth value or None.
    "name",
    "member",  # [owner]; `value` is the member's name.
    "index",  # [owner, key]
    "call",  # [callee, *arguments]
    "keyword",  # [argument]; `value` is its name.
    "compare",  # [left, right]; `value` is ==, !=, in, not in, <, <=, > or >=.
    "logic",  # `value` is and, or or not.
    "arithmetic",  # `value` is the operator.
    "if",  # [condition, then, otherwise?]. Also a conditional expression, and a switch's case.
    "return",
    "raise",
    "assign",  # [target, value]
    "update",  # [target, ...], as in `n += 1`.
    "list",  # Any sequence or set. A map is a list of pairs.
    "pair",  # [key, value]
    "function",  # [parameters, body]; `value` is its name.
    "class",  # [bases, body]
    "try",  # [body, *handlers]
    "catch",  # [body]; `value` is the types that it names.
    "block",
    "other",
]
Value = str | int | float | bool | None
MAX_TEXT = 10_000


@dataclass(eq=False)
class Node:
    kind: Kind
    line: int
    end: int
    children: list[Node] = field(default_factory=list)
    value: Value = None
    parent: Node | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for child in self.children:
            child.parent = self

    def walk(self) -> Iterator[Node]:
        """This node and all within it, in the order of the source."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children)

    def find(self, *kinds: Kind) -> Iterator[Node]:
        return (node for node in self.walk() if node.kind in kinds)

    def ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    @property
    def function(self) -> Node | None:
        """The innermost function around it."""
        return next((node for node in self.ancestors() if node.kind == "function"), None)

    @property
    def name(self) -> str:
        """The last word of a name, of a member, or of what a call calls."""
        if self.kind == "call":
            return self.children[0].name
        return str(self.value) if self.kind in ("name", "member", "function", "class") else ""

    @property
    def root(self) -> Node:
        """The `a` of `a.b[c].d()`."""
        node = self
        while node.kind in ("member", "index", "call"):
            node = node.children[0]
        return node

    @cached_property
    def text(self) -> str:
        """Its names, values and operators. Equal for code that differs only in layout."""
        words = (
            repr(node.value) if node.kind == "literal" else str(node.value or node.kind)
            for node in self.walk()
        )
        return " ".join(words)[:MAX_TEXT]


def operation(operator: str, left: Node, right: Node) -> Node:
    """A binary operation. One on two literals is worked out, so that it hides neither."""
    a, b, line, end = left.value, right.value, left.line, right.end
    if left.kind == right.kind == "literal":
        if isinstance(a, str) and isinstance(b, str) and operator == "+":
            return Node("literal", line, end, value=a + b)
        if isinstance(a, int) and isinstance(b, int) and operator in ("+", "-", "*"):
            result = {"+": a + b, "-": a - b, "*": a * b}[operator]
            return Node("literal", line, end, value=result)
    return Node("arithmetic", line, end, [left, right], operator)


def negated(operand: Node) -> Node:
    if operand.kind == "literal" and isinstance(operand.value, int | float):
        return Node("literal", operand.line, operand.end, value=-operand.value)
    return Node("arithmetic", operand.line, operand.end, [operand], "-")


def case_of(subject: Node, labels: list[Node], body: Node) -> Node:
    """A case of a switch, as the `if` that it stands for."""
    line, end = labels[0].line, labels[-1].end
    options = Node("list", line, end, labels)
    return Node("if", line, body.end, [Node("compare", line, end, [subject, options], "in"), body])
