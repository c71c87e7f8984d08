"""What an expression of the changed code stands for: a constant, or a function's own argument."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from selfmend.checks.review.change import Change, ChangedFile
from selfmend.code.trees.nodes import Node

MAX_HOPS = 6
RECEIVERS = ("self", "cls", "this")

_CONVERSION = re.compile(
    r"(?i)str|repr|string|stringify|dumps|tuple|list|(?:frozen)?set|sorted|join|int|float|number"
    r"|round|[lr]?strip|trim\w*|as_\w+|to_?(?:string|vec|owned|lower\w*|upper\w*)|lower|upper"
    r"|casefold|encode|decode|format|sprint\w*|itoa|clone|items"
)
_MESSAGE = re.compile(
    r"(?i).*(?:error|exception|warning)f?|warn\w*|panic|bail|err|fail|log\w*|debug|info|_|n?gettext"
)


class Expressions:
    """Follows names to their assignments, in one changed file and at the top of the others."""

    def __init__(self, change: Change, file: ChangedFile) -> None:
        self.change, self.file = change, file
        self.is_old_table = cache(self._is_old_table)

    def resolved(self, node: Node) -> Node:
        """What a name was given, if it is assigned only once. Otherwise the node itself."""
        for _ in range(MAX_HOPS):
            if node.kind not in ("name", "member") or _is_parameter(node):
                break
            scopes = [*(one for one in node.ancestors() if one.kind == "function"), None]
            assigned = (self._assignments.get((scope, node.name)) for scope in scopes)
            values = next(filter(None, assigned), [])
            if len(values) != 1:
                break
            node = values[0]
        return node

    def constant(self, node: Node, depth: int = MAX_HOPS) -> list[Node] | None:
        """The literals of a value that depends on no input, or `None` for another value."""
        node = self.resolved(node)
        if node.kind == "literal":
            return [node]
        parts = node.children
        if node.kind == "pair" and parts[0].kind == "name":
            parts = parts[1:]
        elif node.kind == "call":  # Such as Decimal("1.5"), Some(3) and "a".to_string().
            callee, root = parts[0], node.root
            is_global = root.kind == "name" and not self._is_local(root)
            owner = callee.children if callee.kind == "member" else []
            if is_global and not (owner and self.resolved(owner[0]).kind == "list"):
                owner = [one for one in owner if one.kind == "call"]
            if not (parts := [*owner, *parts[1:]]):
                return None
        elif node.kind not in ("list", "pair", "keyword", "arithmetic") or not depth:
            return None
        found: list[Node] = []
        for part in parts:
            if not depth or (inner := self.constant(part, depth - (part.kind == "name"))) is None:
                return None
            found += inner
        return found

    def arguments(self, node: Node, depth: int = MAX_HOPS) -> set[str]:
        """The parameters that a value consists of, whole or merely converted. Else none."""
        node = self.resolved(node)
        if node.kind == "name":
            return {node.name} if _is_parameter(node) and node.name not in RECEIVERS else set()
        is_converted = node.kind == "call" and _CONVERSION.fullmatch(node.name)
        is_text = node.kind == "other" and node.value in ("JoinedStr", "FormattedValue", None)
        if not depth or not (is_converted or is_text or node.kind == "list"):
            return set()
        parts = [*node.children[0].children, *node.children[1:]] if is_converted else node.children
        return set[str]().union(*(self.arguments(part, depth - 1) for part in parts))

    def spelt_out(self, node: Node) -> str:
        """The text of an expression, with that of each variable in it."""
        return " ".join([node.text, *(self.resolved(name).text for name in node.find("name"))])

    def is_new(self, literal: Node) -> bool:
        """Whether the change brought this value, other than as a message or as a table's row."""
        file = self._file_of(literal)
        if literal.line not in file.added or literal.value in self.change.replaced_values:
            return False
        around = list(_within_statement(literal))
        if any(one.kind == "raise" or _is_message(one) for one in around):
            return False
        return not any(self.is_old_table(one) for one in around if one.kind == "list")

    def _is_old_table(self, table: Node) -> bool:
        """Whether the file had a collection of which this one keeps half or more."""
        rows = {row.text for row in table.children}
        tables = self._old_tables[self._file_of(table).path]
        return any(2 * len(old & rows) >= len(old) for old in tables)

    def uses(self, value: Node) -> Iterator[Node]:
        """The node itself, and each name in the changed files that stands for it."""
        yield value
        holder = next((one for one in _within_statement(value) if one.kind == "assign"), None)
        target = holder.children[0] if holder else None
        for file in self.change.code if target and target.name else ():
            for node in file.tree.find("name", "member"):
                if target and node.name == target.name and node is not target:
                    yield node

    def _is_local(self, name: Node) -> bool:
        assigned = self._assignments.get((name.function, name.name)) if name.function else None
        return bool(assigned) or _is_parameter(name) or name.name in RECEIVERS

    def _file_of(self, node: Node) -> ChangedFile:
        top = [node, *node.ancestors()][-1]
        return next((file for file in self.change.code if file.tree is top), self.file)

    @cached_property
    def _old_tables(self) -> dict[str, list[set[str]]]:
        return {
            file.path: [
                {row.text for row in table.children}
                for table in file.old_tree.find("list")
                if table.children and _is_edited(file, table)
            ]
            for file in self.change.code
        }

    @cached_property
    def _assignments(self) -> dict[tuple[Node | None, str], list[Node]]:
        found = defaultdict[tuple[Node | None, str], list[Node]](list)
        for node in self.file.tree.find("assign", "update"):
            if node.children and node.children[0].kind in ("name", "member"):
                target = node.children[0]
                scope = node.function if target.kind == "name" else None
                found[scope, target.name].append(
                    node.children[-1] if node.kind == "assign" else node
                )
        for other in self.change.code:
            for node in other.tree.children:
                if node.kind == "assign" and other is not self.file:
                    found.setdefault((None, node.children[0].name), [node.children[1]])
        return dict(found)


def parameters(function: Node) -> list[str]:
    return [one.name for one in function.children[0].children if one.name not in RECEIVERS]


def _is_parameter(node: Node) -> bool:
    functions = (one for one in node.ancestors() if one.kind == "function")
    return node.kind == "name" and any(node.name in parameters(one) for one in functions)


def _is_edited(file: ChangedFile, old: Node) -> bool:
    return any(old.line <= hunk.old.stop and hunk.old.start < old.end for hunk in file.hunks)


def _is_message(node: Node) -> bool:
    return node.kind == "call" and bool(_MESSAGE.fullmatch(node.name))


def _within_statement(node: Node) -> Iterator[Node]:
    for around in node.ancestors():
        if around.kind in ("block", "function"):
            return
        yield around
