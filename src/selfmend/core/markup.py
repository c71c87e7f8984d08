"""Keeps text from users, agents and checks as text, in Markdown and in commit messages."""

import re

from selfmend.core.text import harmless

_SPECIAL = re.compile(r"[\\`*_\[\]<>&|~$!#]|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# Code, and the words that a forge would turn into a link, a mention or an emoji.
_LITERAL = re.compile(
    r"`([^`]+)`|(?<![^\s`])([^\s`]*(?:@|#\d|://|www\.|GH-\d|:\w+:)[^\s`]*)", re.IGNORECASE
)
_SKIPS_CI = re.compile(r"\[((?:skip|no)[ -]\w+|\w+[ -]skip)\]", re.IGNORECASE)
_NAMES_ISSUE = re.compile(r"(#|GH-|/issues/)(?=\d)|(?<!\w)(@)(?=\w)", re.IGNORECASE)


def one_line(text: str) -> str:
    return " ".join(harmless(text).split())


def code(text: str) -> str:
    """A code span, which no backtick in the text can end."""
    text = one_line(text)
    ticks, space = "`" * (_longest_ticks(text) + 1), " " * ("`" in text)
    return f"{ticks}{space}{text}{space}{ticks}" if text else ""


def fenced(text: str) -> str:
    fence = "`" * max(3, _longest_ticks(text := harmless(text).strip()) + 1)
    return f"{fence}text\n{text}\n{fence}"


def inline(text: str) -> str:
    """A line of Markdown that shows the text, with no markup but its `commands`."""
    text, parts, end = one_line(text), list[str](), 0
    for found in _LITERAL.finditer(text):
        between = _escaped(text[end : found.start()])
        # Two spans that touch would read as one.
        parts += [between or " " * bool(parts), code(found[1] or found[2])]
        end = found.end()
    return "".join([*parts, _escaped(text[end:])]).strip()


def inert(text: str) -> str:
    """A line of a commit's message that closes no issue, mentions nobody and skips no CI."""
    return _NAMES_ISSUE.sub(r"\g<0> ", _SKIPS_CI.sub(r"(\1)", one_line(text)))


def _escaped(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", text))


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
