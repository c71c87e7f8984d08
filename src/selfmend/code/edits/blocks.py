"""Splits a reply into its prose and its fenced code."""

import re
from dataclasses import dataclass, replace

from selfmend.code.edits.diffs import starts_diff
from selfmend.code.edits.errors import EditError
from selfmend.code.edits.replacement import Replacement
from selfmend.code.encoding import plain_newlines, split_lines
from selfmend.code.indentation import indent_of

SEARCH = re.compile(r"\s*<{5,9} ?SEARCH>?\s*")
_DIVIDER = re.compile(r"\s*={5,9}\s*")
REPLACE = re.compile(r"\s*>{5,9} ?REPLACE\s*")
_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})([^`]*)")


@dataclass(frozen=True)
class Block:
    lines: list[str]
    fenced: bool = False
    info: str = ""
    """What follows the opening fence: a language, a path or both."""
    closed: bool = True

    @property
    def language(self) -> str:
        return re.split(r"[\s:{,]", self.info, maxsplit=1)[0].lower()

    @property
    def is_search(self) -> bool:
        return any(SEARCH.fullmatch(line) for line in self.lines)

    @property
    def is_diff(self) -> bool:
        if self.language in ("diff", "patch", "udiff"):
            return True
        first = next((n for n, line in enumerate(self.lines) if line.strip()), None)
        return first is not None and starts_diff(self.lines, first)


def split_blocks(reply: str) -> list[Block]:
    """The whole reply as prose and fenced blocks, in order."""
    lines = split_lines(plain_newlines(reply))
    blocks: list[Block] = []
    at = 0
    while at < len(lines):
        if opening := _FENCE.fullmatch(lines[at]):
            end = _closing_fence(lines, at + 1, opening)
            blocks.append(_fenced(lines[at + 1 : end], opening, closed=end < len(lines)))
            at = end + 1
        else:
            end = _closing_fence(lines, at, None)
            blocks.append(Block(lines[at:end]))
            at = end
    return blocks


def _closing_fence(lines: list[str], start: int, opening: re.Match[str] | None) -> int:
    """The line that ends a fenced block, or that ends prose by opening one."""
    searching, nested = False, 0
    for number in range(start, len(lines)):
        line = lines[number]
        if SEARCH.fullmatch(line) or REPLACE.fullmatch(line):
            searching = bool(SEARCH.fullmatch(line))
        if searching or not (fence := _FENCE.fullmatch(line)):
            continue
        if opening is None:
            return number
        # In a diff, a fence after one space is a line of context.
        slack = 0 if opening[3].strip() == "diff" else 3
        if fence[2].startswith(opening[2]) and len(fence[1]) <= len(opening[1]) + slack:
            nested += 1 if fence[3].strip() else -1
            if nested < 0:
                return number
    return len(lines)


def _fenced(lines: list[str], opening: re.Match[str], *, closed: bool) -> Block:
    block = Block(lines, True, opening[3].strip(), closed)
    if all(indent_of(line).startswith(opening[1]) for line in lines if line.strip()):
        block = replace(block, lines=[line.removeprefix(opening[1]) for line in lines])
    return block


def prose(reply: str) -> list[str]:
    return [line for block in split_blocks(reply) if not block.fenced for line in block.lines]


def search_and_replace(body: list[str]) -> Replacement:
    """The edit in the lines between a SEARCH marker and its REPLACE marker."""
    dividers = [number for number, line in enumerate(body) if _DIVIDER.fullmatch(line)]
    exact = [number for number in dividers if body[number].strip() == "======="]
    if len(exact or dividers) != 1:
        raise EditError("A SEARCH block needs exactly one `=======` line before its new lines.")
    at = (exact or dividers)[0]
    return Replacement(body[:at] if any(map(str.strip, body[:at])) else [], body[at + 1 :])
