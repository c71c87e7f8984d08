"""Small helpers for text that is shown to people and models."""

import re
import shlex
from collections.abc import Sequence
from functools import lru_cache

CUT_SHORT = "\n[The rest was cut off at a length limit.]"
"""Ends a reply that is kept, for the sake of its edits, although it is not whole."""
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def clip(text: str, limit: int) -> str:
    """At most `limit` characters, cut from the middle: logs tell most at their two ends."""
    if len(text) <= limit:
        return text
    gap = "\n[…]\n" if "\n" in text else " […] "
    room = limit - len(gap)
    if room < 2:
        return text[:limit]
    return text[: room - room // 2] + gap + text[-(room // 2) :]


def first_line(text: str, limit: int = 100) -> str:
    line = text.strip().partition("\n")[0].strip()
    return line if len(line) <= limit else line[: limit - 1] + "…"


def some_of(names: Sequence[str], limit: int) -> str:
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def two_places(score: float) -> str:
    """Never rounded up to 1.00, which reads as a pass."""
    return f"{0.99 if 0.99 < score < 1 else score:.2f}"


def figure(value: float, digits: int = 4) -> str:
    """A measured value to so many digits. Whole numbers, such as sizes, keep all of theirs."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"


def harmless(text: str) -> str:
    """Without the control codes and direction marks that could hide or forge other text."""
    return _CONTROLS.sub("\ufffd", _ESCAPES.sub("", text).replace("\r\n", "\n"))


def encodable(text: str) -> str:
    """With `?` for each half of a surrogate pair, which JSON can spell and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def shell_words(command: str) -> list[str]:
    """A command's words and operators. With a quote left open, it is split at spaces."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return command.split()


def as_key(name: str) -> str:
    """A column's or field's name in lower case, with `_` between its words."""
    return _as_key(name[:200])


@lru_cache(maxsize=1024)
def _as_key(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())
