"""A patch as numbered, coloured lines. No line of a hunk is ever left out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String
from pygments.util import ClassNotFound

from selfmend.core.findings import Finding, by_severity

MAX_COLOURED_CHARS = 20_000
MAX_COLOURED_WIDTH = 500

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_KINDS = {"+": "added", "-": "removed", " ": "same", "": "same"}
_COLOURS = {
    Comment: "comment",
    String: "string",
    Number: "number",
    Keyword: "keyword",
    Operator.Word: "keyword",
    Name.Function: "name",
    Name.Class: "name",
    Name.Builtin: "number",
}


@dataclass
class DiffLine:
    kind: str
    text: str
    old: int | str = ""
    new: int | str = ""
    tokens: list[tuple[str, str]] = field(default_factory=list)
    """Its text in pieces, each with its colour; empty if it is not coloured."""
    findings: list[Finding] = field(default_factory=list)


@dataclass
class DiffFile:
    path: str = ""
    lines: list[DiffLine] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def parse(patch: str) -> list[DiffFile]:
    """A git patch, a plain unified diff, or bare lines that start with + and -."""
    files, rest = [DiffFile()], iter(patch.replace("\r\n", "\n").removesuffix("\n").split("\n"))
    room = MAX_COLOURED_CHARS
    for text in rest:
        file = files[-1]
        if text.startswith("diff --git "):
            files.append(DiffFile(text.rpartition(" b/")[2].removeprefix("diff --git ")))
        elif text.startswith("--- ") and any(line.kind == "hunk" for line in file.lines):
            files.append(DiffFile())
        elif text.startswith("+++ "):
            file.path = file.path or text[4:].removeprefix("b/")
        elif header := _HUNK.match(text):
            lines = list(_hunk(header, rest))
            if (room := room - sum(len(line.text) for line in lines)) >= 0:
                _colour(file.path, [line for line in lines if line.kind != "note"])
            file.lines += [DiffLine("hunk", text), *lines]
        elif not text.startswith(("--- ", "index ")):
            marked = text.startswith(("+", "-"))
            file.lines.append(
                DiffLine(_KINDS[text[0]], text[1:]) if marked else DiffLine("note", text)
            )
    return [file for file in files if file.lines]


def annotate(
    files: Sequence[DiffFile], findings: Sequence[Finding], limit: int | None
) -> list[Finding]:
    """Give each finding to its line, and return those whose line is not among the first `limit`."""
    shown = [(file.path, line) for file in files for line in file.lines][:limit]
    rest = []
    for finding in by_severity(findings):
        # A patch's paths start at the repository's top, and a finding's at the project.
        places = {
            path: line
            for path, line in shown
            if line.new == finding.line and f"/{path}".endswith(f"/{finding.path}")
        }
        if places:
            places[min(places, key=len)].findings.append(finding)
        else:
            rest.append(finding)
    return rest


def _hunk(header: re.Match[str], rest: Iterator[str]) -> Iterator[DiffLine]:
    """A hunk's lines. They are counted, so a removed `-- comment` is not taken for a header."""
    old, removals, new, additions = (int(number or 1) for number in header.groups())
    old_end, new_end = old + removals, new + additions
    while (old < old_end or new < new_end) and (text := next(rest, None)) is not None:
        if kind := _KINDS.get(text[:1]):
            was, stays = kind != "added", kind != "removed"
            yield DiffLine(kind, text[1:], old if was else "", new if stays else "")
            old, new = old + was, new + stays
        else:
            yield DiffLine("note", text)


def _colour(path: str, lines: list[DiffLine]) -> None:
    lexer = _lexer(PurePosixPath(path).suffix)
    if lexer is None or any(len(line.text) > MAX_COLOURED_WIDTH for line in lines):
        return
    rows: list[list[tuple[str, str]]] = [[]]
    for _, token, text in lexer.get_tokens_unprocessed("".join(f"{one.text}\n" for one in lines)):
        colour = next((_COLOURS[kind] for kind in token.split() if kind in _COLOURS), "")
        first, *others = text.split("\n")
        rows[-1].append((colour, first))
        rows += [[(colour, piece)] for piece in others]
    for line, tokens in zip(lines, rows, strict=False):
        if "".join(text for _, text in tokens) == line.text:
            line.tokens = tokens


@lru_cache(maxsize=64)
def _lexer(suffix: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(f"file{suffix}")
    except ClassNotFound:
        return None
