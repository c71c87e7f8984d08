"""Finds the fenced blocks in a model's reply.

Models nest fences of one length, which CommonMark does not allow. A bare fence inside a block may
therefore close it or open an inner one, and only the text around it tells which.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

SEARCH = re.compile(r"\s*<{5,9} ?SEARCH>?\s*")
REPLACE = re.compile(r"\s*>{5,9} ?REPLACE\s*")
DOCUMENT = re.compile(r"(?i)(?:^|\.)(?:markdown|mdx?|rst|adoc|txt|text|jinja2?|j2)\b(?![./])")
"""Finds a language, or a file's ending, of prose."""

_FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)([^`]*)")
_DIFF = re.compile(r"(?:u?diff|patch)\b|diff --git |--- |@@")
_FILE_NAME = re.compile(r"\W{0,8}(?:\w+: )?[^\s.]*+\.\S*+\s*")


@dataclass(frozen=True)
class Fenced:
    start: int
    end: int
    """With `start`, the lines of its two fences. Past the last line if it is never closed."""
    indent: str
    info: str
    doubtful: bool = False
    """The fence at `end` might instead open a block inside it."""


class _Fence(NamedTuple):
    line: int
    indent: str
    mark: str
    info: str


def fenced_blocks(lines: list[str]) -> Iterator[Fenced]:
    return _Scanner(lines).blocks()


def _fences(lines: list[str]) -> Iterator[_Fence]:
    searching = False
    for number, line in enumerate(lines):
        if SEARCH.fullmatch(line) or REPLACE.fullmatch(line):
            searching = bool(SEARCH.fullmatch(line))
        elif not searching and (fence := _FENCE.fullmatch(line)):
            yield _Fence(number, fence[1], fence[2], fence[3].strip())


class _Scanner:
    def __init__(self, lines: list[str]) -> None:
        self._lines, self._fences = lines, list(_fences(lines))
        self._quotes = [0, *accumulate(line.count('"""') + line.count("'''") for line in lines)]

    def blocks(self) -> Iterator[Fenced]:
        at = 0
        while at < len(self._fences):
            block, at = self._block(at)
            yield block

    def _block(self, at: int) -> tuple[Fenced, int]:
        """The block that the fence at this index opens, and the index of the next block's."""
        opening, depth = self._fences[at], 0
        # In a diff, a fence after one space is a line of context.
        slack = 0 if _DIFF.match(opening.info) or self._starts_edit(opening) else 3
        lead = self._text(opening.line - 1) or self._text(opening.line - 2)
        document = any(map(DOCUMENT.search, (opening.info, lead, self._text(opening.line + 1))))
        for index in range(at + 1, len(self._fences)):
            fence = self._fences[index]
            too_deep = len(fence.indent) > len(opening.indent) + slack
            if too_deep or not fence.mark.startswith(opening.mark):
                continue
            if fence.info or depth:
                depth += 1 if fence.info else -1
                continue
            partner = None if self._starts_edit(opening) else self._partner(index, opening)
            if partner and self._opens(opening, fence, partner, document=document):
                depth += 1
                continue
            doubtful = partner is not None and not self._closes(fence, partner, document=document)
            return Fenced(
                opening.line, fence.line, opening.indent, opening.info, doubtful
            ), index + 1
        unclosed = Fenced(opening.line, len(self._lines), opening.indent, opening.info)
        return unclosed, len(self._fences)

    def _partner(self, index: int, opening: _Fence) -> _Fence | None:
        """The next fence, if it and this one could be a pair within the block."""
        if len(opening.mark) > 3 or index + 1 == len(self._fences):
            return None  # Who writes a longer fence knows how to nest.
        fence, following = self._fences[index : index + 2]
        pairs = fence[1:] == following[1:] and not self._starts_edit(following)
        return following if pairs else None

    def _opens(self, outer: _Fence, fence: _Fence, partner: _Fence, *, document: bool) -> bool:
        """Whether `fence` clearly opens an inner block, which `partner` closes."""
        if (fence.indent, fence.mark) != (outer.indent, outer.mark):
            return True
        if not document:  # Code holds a fence in a string, which must go on after it.
            so_far = self._quotes[fence.line]
            return bool((so_far - self._quotes[outer.line]) % 2 and (self._quotes[-1] - so_far) % 2)
        before, after = self._text(fence.line - 1), self._text(partner.line + 1)
        set_apart = not before and self._text(fence.line + 1) and after in ("", outer.mark)
        return before.endswith(":") or bool(set_apart)

    def _closes(self, fence: _Fence, partner: _Fence, *, document: bool) -> bool:
        """Whether the lines between the two read as the reply's prose, not as an inner block."""
        between = [line.strip() for line in self._lines[fence.line + 1 : partner.line]]
        last = next(filter(None, reversed(between)), "").rstrip("*")
        if last.endswith(":") or _FILE_NAME.fullmatch(last or self._text(partner.line + 1)):
            return True
        return not document and (not last or not between[0] or last.endswith("."))

    def _starts_edit(self, fence: _Fence) -> bool:
        first, second = self._text(fence.line + 1), self._text(fence.line + 2)
        return bool(_DIFF.match(first) or SEARCH.fullmatch(first) or SEARCH.fullmatch(second))

    def _text(self, number: int) -> str:
        return self._lines[number].strip() if 0 <= number < len(self._lines) else ""
