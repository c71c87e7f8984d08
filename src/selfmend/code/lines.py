"""Splits text into lines, and changes their indentation."""

import re
from collections.abc import Container

_FIRST_WORD = re.compile(r"[^\w\n]*\w*")


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, a form feed ends no line, so the numbers match a compiler's."""
    return text.removesuffix("\n").split("\n") if text else []


def join_lines(lines: list[str]) -> str:
    return "".join(line + "\n" for line in lines)


def first_word(code: str) -> str:
    """With the margin and the signs before it."""
    return str(_FIRST_WORD.findall(code)[0])


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def reindent(lines: list[str], old: str, new: str, fixed: Container[int] = ()) -> list[str]:
    """Shift lines so that those indented by `old` are indented by `new`, all but `fixed` ones."""
    if old == new:
        return lines
    shift = _width(new) - _width(old)

    def moved(line: str) -> str:
        indent = indent_of(line)
        width = max(0, _width(indent) + shift)
        tabs = "\t" in (new or indent)
        margin = "\t" * (width // 4) + " " * (width % 4) if tabs else " " * width
        return margin + line.removeprefix(indent)

    return [line if n in fixed or not line.strip() else moved(line) for n, line in enumerate(lines)]


def _width(indent: str) -> int:
    return len(indent.expandtabs(4))
