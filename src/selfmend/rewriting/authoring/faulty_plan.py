"""A plan that has met trouble: its code, what its nodes read and gave, and the project's files."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from selfmend.ledger.codec import map_text
from selfmend.rewriting.authoring.files import Files, paths_in
from selfmend.rewriting.authoring.plan_code import Piece, PlanCode, text_in
from selfmend.rewriting.records import Trouble
from selfmend.rewriting.validation.survey import SurveyedNode
from selfmend.workflow.records import Recorded

_SITE = re.compile(r"(.+), line (\d+): ")
_ABSENCE = re.compile(r"No such file|not found|nonexistent|not exist|[Cc]an.?.?t (?:open|stat)")


@dataclass(frozen=True)
class FaultyPlan:
    trouble: Trouble
    code: PlanCode
    entries: Sequence[SurveyedNode]
    recorded: Recorded
    files: Files
    goal: str = ""
    objections: Sequence[str] = ()
    """The reasons for which the user has rejected earlier rewrites."""

    @cached_property
    def failed(self) -> SurveyedNode | None:
        """The node that the trouble names."""
        return next((entry for entry in self.entries if entry.path == self.trouble.node), None)

    @cached_property
    def missing(self) -> list[str]:
        """The paths that the error complains of, and that are not there."""
        lines = filter(_ABSENCE.search, self.trouble.message.splitlines())
        paths = (word for line in lines for word in paths_in(line))
        return [path for path in dict.fromkeys(paths) if not self.files.exists(path)]

    @cached_property
    def raised_at(self) -> tuple[Piece, int] | None:
        """The function of the source that raised the error, and the line."""
        if site := _SITE.match(self.trouble.message):
            function = self.code.function_at(self.files.root / site[1], int(site[2]))
            return (function, int(site[2])) if function else None
        return None

    def pieces(self, entry: SurveyedNode) -> list[Piece]:
        """All the code behind what the node does."""
        found = self.code.reached(self.code.argument(entry))
        raising = self.raised_at[0] if self.raised_at and entry is self.failed else None
        inside = {node for piece in found for node in ast.walk(piece.node)}
        return found + [one for one in self.code.reached(raising) if one.node not in inside]

    def wording(self, entry: SurveyedNode) -> str:
        """Its command or task, or else the strings in its code."""
        inside = (node for piece in self.pieces(entry) for node in ast.walk(piece.node))
        return entry.command or entry.text or "\n".join(filter(None, map(text_in, inside)))

    def inputs(self, entry: SurveyedNode) -> list[SurveyedNode]:
        """The finished nodes whose output it asks for. A computed path is known by its end."""
        calls = (call for piece in self.pieces(entry) for call in piece.calls("output"))
        asked = {re.split("['\"/]", ast.unparse(call).rstrip("'\")"))[-1] for call in calls}
        finished = (one for one in self.entries if self.recorded[one.path].over)
        return [one for one in finished if one.name in asked and one is not entry]

    def state_reads(self, entry: SurveyedNode) -> Iterator[tuple[str, Piece]]:
        """Each key of `ctx.state` that the node reads, with the expression that reads it."""
        for piece in self.pieces(entry):
            for node in ast.walk(piece.node):
                match node:
                    case ast.Subscript(ast.Attribute(attr="state"), key, ast.Load()) | ast.Call(
                        ast.Attribute(ast.Attribute(attr="state"), "get"), [key, *_]
                    ) if name := text_in(key):
                        yield name, Piece(piece.name, node)

    def within(self, loop: SurveyedNode) -> list[SurveyedNode]:
        """The nodes of the loop's latest turn."""
        return [one for one in self.entries if one.path.startswith(f"{loop.path}[")]

    def output(self, entry: SurveyedNode) -> Any:
        return self.recorded[entry.path].output

    def as_text(self, value: Any) -> str:
        """An output or a value of the state, redacted."""
        hidden = map_text(value, self.files.redact)  # Before it is escaped.
        return hidden if isinstance(hidden, str) else json.dumps(hidden, ensure_ascii=False)
