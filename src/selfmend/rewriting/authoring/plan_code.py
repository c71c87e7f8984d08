"""A plan's source as syntax trees, with ways to find a node's code and to edit it."""

import ast
import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from selfmend.rewriting.sources import PlanSources, Texts
from selfmend.rewriting.validation.survey import SurveyedNode
from selfmend.rewriting.validation.written import kind_of

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SUBJECTS = {"Shell": "command", "Call": "function", "Agent": "task", "While": "condition"}


@dataclass(frozen=True)
class Piece:
    """Some code, in the file of this name."""

    name: str
    node: ast.expr | ast.stmt

    def calls(self, *names: str) -> Iterator[ast.Call]:
        """The calls within it of the functions or methods that have these names."""
        inside = ast.walk(self.node)
        return (one for one in inside if isinstance(one, ast.Call) and kind_of(one) in names)


@dataclass(frozen=True)
class PlanCode:
    sources: PlanSources
    texts: Texts

    @cached_property
    def trees(self) -> dict[str, ast.Module]:
        return {name: ast.parse(text) for name, text in self.texts.items()}

    def function_at(self, file: Path, line: int) -> Piece | None:
        """The innermost function or lambda around the line."""
        if (name := self._name_of(file)) is None:
            return None
        around = [
            node
            for node in ast.walk(self.trees[name])
            if isinstance(node, (*FUNCTIONS, ast.Lambda)) and holds_line(node, line)
        ]
        return Piece(name, around[-1]) if around else None

    def call_of(self, entry: SurveyedNode | None) -> Piece | None:
        """Where the source makes this node."""
        name = entry and self._name_of(Path(entry.site[0]))
        if not (entry and name):
            return None
        for node in ast.walk(self.trees[name]):
            if isinstance(node, ast.Call) and node.lineno == entry.site[1]:
                own_name = text_in(next(iter(node.args), None))
                if kind_of(node) == entry.kind and own_name in (None, entry.name):
                    return Piece(name, node)
        return None

    def argument(self, entry: SurveyedNode | None, keyword: str | None = None) -> Piece | None:
        """One of the node's keywords, or else its command, function, task or condition."""
        if entry is None or (call := self.call_of(entry)) is None:
            return None
        assert isinstance(call.node, ast.Call)
        wanted = keyword or _SUBJECTS.get(entry.kind, "")
        found = [one.value for one in call.node.keywords if one.arg == wanted]
        if not (keyword or entry.kind == "While"):
            found += call.node.args[1:2]
        return Piece(call.name, found[0]) if found else None

    def reached(self, piece: Piece | None) -> list[Piece]:
        """The piece, and the functions and constants of its file that it leads to by name."""
        found = [piece] if piece else []
        for one in found:
            names = {node.id for node in ast.walk(one.node) if isinstance(node, ast.Name)}
            defined = (top for top in self.trees[one.name].body if defined_name(top) in names)
            found += [new for top in defined if (new := Piece(one.name, top)) not in found]
        return found

    def siblings(self, piece: Piece) -> Sequence[ast.expr]:
        """The arguments or list items that the piece is one of."""
        for node in ast.walk(self.trees[piece.name]):
            row = node.args if isinstance(node, ast.Call) else getattr(node, "elts", [])
            if piece.node in row:
                return row
        return []

    def of(self, piece: Piece) -> str:
        return ast.get_source_segment(self.texts[piece.name], piece.node) or ""

    def dedented(self, piece: Piece) -> str:
        return textwrap.dedent(" " * piece.node.col_offset + self.of(piece))

    def edited(self, *edits: tuple[Piece, str]) -> Texts:
        """The texts with each piece replaced. An empty text removes an item and its comma."""
        texts = dict(self.texts)
        for piece, new in sorted(edits, key=lambda edit: -self._span(edit[0])[0]):
            (start, end), data = self._span(piece), texts[piece.name].encode()
            before, after = data[:start], data[end:]
            if not new and b"#" in before.rstrip().rpartition(b"\n")[2]:
                after = re.sub(rb"\A\s*,\s*", b"", after)  # The comma before it is out of reach.
            elif not new:
                before = re.sub(rb",\s*\Z", b"", before)
            texts[piece.name] = (before + new.encode() + after).decode()
        return texts

    def with_keyword(self, call: Piece, keyword: str, value: str) -> Texts:
        assert isinstance(call.node, ast.Call)
        for given in call.node.keywords:
            if given.arg == keyword:
                return self.edited((Piece(call.name, given.value), value))
        opened = self.of(call).removesuffix(")").rstrip().removesuffix(",")
        comma = ", " if call.node.args or call.node.keywords else ""
        return self.edited((call, f"{opened}{comma}{keyword}={value})"))

    def _span(self, piece: Piece) -> tuple[int, int]:
        """The piece's start and end in its file, in bytes."""
        lines, node = self.texts[piece.name].encode().splitlines(keepends=True), piece.node
        ends = ((node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0))
        start, end = (sum(map(len, lines[: line - 1])) + column for line, column in ends)
        return start, end

    def _name_of(self, file: Path) -> str | None:
        return dict(zip(self.sources.files, self.sources.names, strict=True)).get(file)


def defined_name(node: ast.AST) -> str | None:
    """The name that a `def` or a plain assignment gives a value."""
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None


def holds_line(node: ast.expr | ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or 0)


def text_in(node: ast.AST | None) -> str | None:
    """The value of a plain string."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def strings_in(node: ast.AST) -> Iterator[ast.expr]:
    """Plain strings and whole f-strings, whose parts have no true positions before Python 3.12."""
    match node:
        case ast.Constant(str()) | ast.JoinedStr():
            yield node
        case _:
            for child in ast.iter_child_nodes(node):
                yield from strings_in(child)


def literal(text: str) -> str:
    """The text as a Python string, in double quotes unless it holds some."""
    return repr(text) if '"' in text else json.dumps(text, ensure_ascii=False)
