"""Shows code within a budget: whole where it fits, else its parts that matter."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from selfmend.code.paths import language_of
from selfmend.core import tokens
from selfmend.core.text import clip, plural

_LONGEST_LINE = 500
_GAP_TOKENS = 16


@dataclass(frozen=True)
class Excerpt:
    path: str
    code: str
    whole: bool = True
    protected: bool = False

    @property
    def block(self) -> str:
        return fenced(self.code, language_of(self.path))


def fenced(text: str, language: str = "") -> str:
    """A block that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def around(line: int, reach: int = 8) -> range:
    return range(max(0, line - reach), line + reach + 1)


def select(lines: list[str], spans: Iterable[range], budget: int) -> list[int]:
    """The numbers of the lines in as many of the spans as fit, taken in the order given."""
    chosen: set[int] = set()
    for span in spans:
        fresh = [n for n in span[: max(0, budget)] if n < len(lines) and n not in chosen]
        text = "\n".join(clip(lines[n], _LONGEST_LINE) for n in fresh)
        if fresh and len(span) <= budget and tokens.fits(text, budget - _GAP_TOKENS):
            chosen.update(fresh)
            budget -= tokens.count(text) + _GAP_TOKENS
    return sorted(chosen)


def with_gaps(lines: list[str], numbers: list[int], *, marked: bool = True) -> str:
    """Those lines. What lies between them is named if `marked`, and else is a blank line."""
    shown, last = [], -1
    for number in [*numbers, len(lines)]:
        skipped = lines[last + 1 : number]
        if not any(map(str.strip, skipped)):
            shown += skipped[:2]
        else:
            shown.append(f"[... {plural(len(skipped), 'line')} not shown ...]" if marked else "")
        shown += [clip(line, _LONGEST_LINE) for line in lines[number : number + 1]]
        last = number
    return "\n".join(shown).strip("\n")
