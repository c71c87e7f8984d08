"""Cuts a definition into passages of a few lines, and weighs each line by how suspect it is."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from selfmend.code.clues import Clues
from selfmend.code.lines import indent_of
from selfmend.code.similarity import terms
from selfmend.code.sources import ProjectFiles
from selfmend.code.suspects import is_function
from selfmend.code.units import Unit

PASSAGE_LINES = 16
_MOST_LINES = 2_000
_IN_TRACE = 8
_SHARED_WORD = 2
_DECIDES = 1.5
_IN_SIGNATURE = 0.1
_COMMENT = re.compile(r"#(?![\[!])|//|/\*|\*(?: |/|$)")
_ONLY_STRUCTURE = re.compile(r"(?:[\W_]|else|try|finally|default|break|pass)*+")
_CONTINUES = re.compile(r"[)\]}.]|(?:else|elif|except|finally|catch)\b")
_DECISION = re.compile(r"\b(?:if|elif|while|for|return|raise|throw)\b")


@dataclass(frozen=True)
class Passage:
    lines: range
    """Counted from 0. None of them is in a docstring."""
    weights: dict[int, float]
    """Of those that hold code which could be wrong."""

    @property
    def weight(self) -> float:
        return sum(self.weights.values())


def passages(sources: ProjectFiles, clues: Clues, path: str, unit: Unit) -> list[Passage]:
    lines, end = sources.lines(path), min(unit.end, unit.start + _MOST_LINES)
    spans = [range(unit.start, end)]
    if unit.docstring:
        spans = [range(unit.start, unit.docstring.start), range(unit.docstring.stop, end)]
    code = [[n for n in span if is_code_line(lines[n])] for span in spans]
    # A fault is seldom in the signature, unless a call was refused for its arguments.
    is_settled = is_function(sources, path, unit) and "argument" not in clues.messages
    body = max(unit.docstring.start, unit.header + 1) if is_settled else 0
    weights = _weigh(lines, [n for part in code for n in part], clues, path, body)
    runs = (run for part in code for run in _runs(lines, part))
    found = (
        Passage(range(r[0], r[-1] + 1), {n: weights[n] for n in r if n in weights}) for r in runs
    )
    return [passage for passage in found if passage.weights]


def is_code_line(line: str) -> bool:
    return bool(line.strip()) and not _COMMENT.match(line.lstrip())


def _runs(lines: list[str], numbers: list[int]) -> Iterator[list[int]]:
    """Each ends before a line that is as little indented as can be, and so starts a statement."""

    def depth(at: int) -> tuple[bool, int, int]:
        line = lines[numbers[at]]
        return bool(_CONTINUES.match(line.lstrip())), len(indent_of(line)), -at

    while len(numbers) > PASSAGE_LINES:
        cut = min(range(PASSAGE_LINES // 2, PASSAGE_LINES + 1), key=depth)
        yield numbers[:cut]
        numbers = numbers[cut:]
    if numbers:
        yield numbers


def _weigh(
    lines: list[str], numbers: list[int], clues: Clues, path: str, body: int
) -> dict[int, float]:
    """Most for a line in a failure's trace, or one that alone has a word of the failing tests."""
    told = terms(" ".join([*clues.names, *clues.titles]))
    shared = {
        n: terms(lines[n][:500]) & told for n in numbers if not _ONLY_STRUCTURE.fullmatch(lines[n])
    }
    holders = Counter(word for words in shared.values() for word in words)
    traced = {frame.line - 1: share for frame, share in clues.frames.items() if frame.path == path}
    weights = {}
    for n, words in shared.items():
        weight = 1 + _SHARED_WORD * sum(1 / holders[word] for word in sorted(words))
        weight *= _DECIDES if _DECISION.search(lines[n]) else 1
        weights[n] = weight * (_IN_SIGNATURE if n < body else 1) + _IN_TRACE * traced.get(n, 0)
    return weights
