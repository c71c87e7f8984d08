"""Removes the reasoning that a model writes into its reply, so that no draft is taken as meant."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate

from selfmend.core.fences import fenced_blocks

MAX_PASSAGES = 20
"""A reply that starts to reason more often than this has lost its way, and has no answer."""

_NAME = r"(?:\w{1,12}:)?(?:think|thinking|thought|reasoning)"
_TAG = re.compile(
    rf"(?P<opening><{_NAME}(?: [^<>\n]{{0,80}})?>|(?-i:\[THINK\])|◁think▷|<\|begin_of_thought\|>"
    r"|<\|channel\|>analysis<\|message\|>|<\|channel>thought)"
    rf"|</{_NAME} ?>|(?-i:\[/THINK\])|◁/think▷|<\|end_of_thought\|>|<channel\|>"
    r"|(?:<\|end\|><\|start\|>assistant)?<\|channel\|>final<\|message\|>",
    re.IGNORECASE,
)
_QUOTED = re.compile(
    r"""(?ms)\"\"\".*?\"\"\"|'''.*?'''"""
    r"|^[ \t]*+<{5,9} ?SEARCH(?:(?!<{5}).)*?>{5,9} ?REPLACE"
    r"|^@@[^\n]*+(?:\n[-+ \\][^\n]*+|\n(?=\n))*+"
    r"""|`[^`\n]++`|(?<!\\)"(?:[^"\\\n]|\\[^\n])*+"|(?<![\w'])[rbf]?'[^'\n]*+'(?!\w)"""
)
_STARTS_SENTENCE = re.compile(r"(?:\A\s*|\n|[.!?] ?)\Z")
_WITHIN_SENTENCE = re.compile(r"(?:[^\s.!?]|\n[ \t]) +\Z")


def without_reasoning(reply: str) -> str:
    """The reply's answer. Reasoning may lack either tag; a tag in code or quotes is only text."""
    for _ in range(MAX_PASSAGES + 1):
        if not (passage := _first_passage(reply)):
            return reply
        before, after = reply[: passage.start], reply[passage.stop :]
        reply = (before if before.strip("\ufeff \t\r\n") else "") + after.lstrip("\r\n")
    return ""


def _first_passage(text: str) -> range | None:
    if not _TAG.search(text):
        return None
    mentioned = 0  # Opening tags that are only text, whose closing tags are too.
    for tag in _outside_code(text, 0):
        before = text[max(0, tag.start() - 200) : tag.start()].removeprefix("\ufeff")
        if tag["opening"] and _STARTS_SENTENCE.search(before) and not _is_subject(text, tag):
            return range(tag.start(), _end(text, tag))
        starts_line = before.endswith("\n")
        if tag["opening"]:
            mentioned += 1
        elif mentioned and not starts_line:
            mentioned -= 1
        elif not _WITHIN_SENTENCE.search(before):
            return range(tag.end())
    return None


def _is_subject(text: str, tag: re.Match[str]) -> bool:
    """As in "<think> tags are now removed"."""
    return bool(re.match(r" (?:and|or|is|tags?|blocks?)\b", text[tag.end() : tag.end() + 8]))


def _end(text: str, opening: re.Match[str]) -> int:
    """Reasoning often leaves a fence or a quote open, so a tag within one is the last resort."""
    for tags in (_outside_code(text, opening.end()), _TAG.finditer(text, opening.end())):
        for tag in tags:
            around = text[tag.start() - 1] + text[tag.end() : tag.end() + 1]
            if not tag["opening"] and around not in ("``", "''", '""'):
                return tag.end()
    return len(text)


def _outside_code(text: str, start: int) -> Iterator[re.Match[str]]:
    """The tags from `start` on that are in no fence, edit or quotation."""
    lines = text[start:].split("\n")
    offsets = list(accumulate((len(line) + 1 for line in lines), initial=start))
    stops = [offsets[line] for block in fenced_blocks(lines) for line in (block.start, block.end)]
    for begin, end in zip([start, *stops[1::2]], [*stops[::2], len(text)], strict=True):
        edges = [edge for quoted in _QUOTED.finditer(text, begin, end) for edge in quoted.span()]
        tags = _TAG.finditer(text, begin, end)
        yield from (tag for tag in tags if bisect(edges, tag.start()) % 2 == 0)
