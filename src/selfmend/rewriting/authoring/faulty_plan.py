"""A plan that has met trouble, with ways to find and edit the code at fault."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from selfmend.rewriting.records import Trouble
from selfmend.rewriting.sources import PlanSources, Texts
from selfmend.rewriting.validation.survey import SurveyedNode
from selfmend.rewriting.validation.written import kind_of

_WORD = re.compile(r"[\w.][\w./-]*")
_SITE = re.compile(r"(.+), line (\d+): ")


@dataclass(frozen=True)
class Piece:
    """Some code, in the file of this name."""

    name: str
    node: ast.expr | ast.stmt


@dataclass(frozen=True)
class FaultyPlan:
    trouble: Trouble
    sources: PlanSources
    texts: Texts
    entries: Sequence[SurveyedNode]
    root: Path
    files: Sequence[str]
    """The project's files, without the plan's own."""
    objections: Sequence[str] = ()
    """The reasons for which the user has rejected earlier rewrites."""

    @cached_property
    def trees(self) -> dict[str, ast.Module]:
        return {name: ast.parse(text) for name, text in self.texts.items()}

    @cached_property
    def culprit(self) -> SurveyedNode | None:
        """The node that the trouble names."""
        return next((entry for entry in self.entries if entry.path == self.trouble.node), None)

    @cached_property
    def missing(self) -> list[str]:
        """The paths that the error complains of, and that are not there."""
        complaint = re.compile(
            r"No such file|not found|nonexistent|not exist|[Cc]an.?.?t (?:open|stat)"
        )
        lines = filter(complaint.search, self.trouble.message.splitlines())
        paths = (word for line in lines for word in paths_in(line))
        return [path for path in dict.fromkeys(paths) if not (self.root / path).exists()]

    @cached_property
    def raising(self) -> Piece | None:
        """The function of the source that raised the error."""
        site = _SITE.match(self.trouble.message)
        name = site and self._name_of(self.root / site[1])
        if not (site and name):
            return None
        around = [
            node
            for node in ast.walk(self.trees[name])
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
            and node.lineno <= int(site[2]) <= (node.end_lineno or 0)
        ]
        return Piece(name, around[-1]) if around else None

    def call_of(self, entry: SurveyedNode | None) -> Piece | None:
        """Where the source makes this node."""
        name = entry and self._name_of(Path(entry.site[0]))
        if not (entry and name):
            return None
        for node in ast.walk(self.trees[name]):
            if isinstance(node, ast.Call) and (kind_of(node), node.lineno) == (
                entry.kind,
                entry.site[1],
            ):
                first = next(iter(node.args), None)
                if not isinstance(first, ast.Constant) or first.value == entry.name:
                    return Piece(name, node)
        return None

    def argument(self, entry: SurveyedNode | None, keyword: str | None = None) -> Piece | None:
        """The node's one argument, or one of its keywords."""
        if (call := self.call_of(entry)) is None:
            return None
        assert isinstance(call.node, ast.Call)
        named = [one.value for one in call.node.keywords if one.arg == keyword]
        found = named if keyword else call.node.args[1:2]
        return Piece(call.name, found[0]) if found else None

    def siblings(self, piece: Piece) -> Sequence[ast.expr]:
        """The arguments or list items that the piece is one of."""
        for node in ast.walk(self.trees[piece.name]):
            row = node.args if isinstance(node, ast.Call) else getattr(node, "elts", [])
            if piece.node in row:
                return row
        return []

    def code(self, piece: Piece) -> str:
        return ast.get_source_segment(self.texts[piece.name], piece.node) or ""

    def edited(self, *edits: tuple[Piece, str]) -> Texts:
        """The texts with each piece replaced. An empty text removes an item and its comma."""
        texts = dict(self.texts)
        for piece, new in sorted(edits, key=lambda edit: -self._span(edit[0])[0]):
            (start, end), data = self._span(piece), texts[piece.name].encode()
            before = data[:start] if new else re.sub(rb",\s*\Z", b"", data[:start])
            texts[piece.name] = (before + new.encode() + data[end:]).decode()
        return texts

    def _span(self, piece: Piece) -> tuple[int, int]:
        """The piece's start and end in its file, in bytes."""
        lines, node = self.texts[piece.name].encode().splitlines(keepends=True), piece.node
        ends = ((node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0))
        start, end = (sum(map(len, lines[: line - 1])) + column for line, column in ends)
        return start, end

    def _name_of(self, file: Path) -> str | None:
        return dict(zip(self.sources.files, self.sources.names, strict=True)).get(file)


def paths_in(text: str) -> Iterator[str]:
    words = (word.rstrip(".").removeprefix("./") for word in _WORD.findall(text))
    return (word for word in words if re.search(r"/|\.[A-Za-z]", word) and len(word) < 200)


def literal(text: str) -> str:
    """The text as a Python string, in double quotes unless it holds some."""
    return repr(text) if '"' in text else json.dumps(text, ensure_ascii=False)
