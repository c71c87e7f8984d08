"""Patches as runs of replaced lines, and the recombination of failed candidates' hunks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain, combinations, pairwise, product
from typing import Literal

from selfmend.code.lines import join_lines, split_lines

Method = Literal[
    "mutation",
    "recombination",
    "line_rewrite",
    "new_entry",
    "removal",
    "guess",  # An unlikely mutant that a single test is to judge.
]
MAX_HUNKS = 12


@dataclass(frozen=True, order=True)
class Hunk:
    """New lines for those from `start` up to `end`, counted from 0."""

    path: str
    start: int
    end: int
    lines: tuple[str, ...]

    @property
    def place(self) -> str:
        return f"{self.path}:{self.start + 1}"


@dataclass(frozen=True)
class Patch:
    hunks: tuple[Hunk, ...]
    """In order, and none overlaps another."""
    method: Method
    description: str

    def removes(self, other: "Patch") -> bool:
        """Whether it removes or disables code on the very lines that `other` changes."""
        own = self.hunks[0]
        return self.method == "removal" and all(
            one.path == own.path and own.start <= one.start <= one.end <= own.end
            for one in other.hunks
        )


def patched(lines: Sequence[str], hunks: Iterable[Hunk], first: int = 0) -> list[str]:
    """`lines` with the hunks in them. They begin at line `first` of their file."""
    result = list(lines)
    for hunk in sorted(hunks, reverse=True):
        result[hunk.start - first : hunk.end - first] = hunk.lines
    return result


def with_hunks(text: str, hunks: Iterable[Hunk]) -> str:
    """A file's text with the hunks in it. A last line without a newline stays so."""
    new = join_lines(patched(split_lines(text), hunks))
    return new if text.endswith("\n") else new.removesuffix("\n")


def hunks_between(path: str, old: Sequence[str], new: Sequence[str]) -> Iterator[Hunk]:
    """Lines that were changed one for one are a hunk each. Blank lines alone are no change."""
    for tag, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal" or not "".join([*old[start:end], *new[first:last]]).strip():
            continue
        if end - start == last - first:
            for at, line in enumerate(new[first:last], start):
                yield Hunk(path, at, at + 1, (line,))
        else:
            yield Hunk(path, start, end, tuple(new[first:last]))


def recombinations(latest: Sequence[Hunk], earlier: Sequence[Sequence[Hunk]]) -> Iterator[Patch]:
    """Parts of the latest candidate, alone and with parts of earlier ones. The smallest lead."""
    own = latest[:MAX_HUNKS]
    others = list(dict.fromkeys(hunk for one in reversed(earlier) for hunk in one))[:MAX_HUNKS]
    groups: Iterable[Sequence[Hunk]] = chain(
        combinations(own, 1),
        ([hunk for hunk in latest if hunk != left_out] for left_out in own),
        ([*latest, *one] for one in reversed(earlier)),
        combinations(own, 2),
        product(own, others),
        ([*latest, other] for other in others),
        combinations(own, 3),
    )
    seen = {(), *(tuple(sorted(one)) for one in (latest, *earlier))}
    for group in groups:
        if (hunks := tuple(sorted(set(group)))) not in seen and _are_apart(hunks):
            seen.add(hunks)
            places = ", ".join(hunk.place for hunk in hunks)
            method: Method = "recombination" if any(one.lines for one in hunks) else "removal"
            yield Patch(hunks, method, f"Keep only the agent's edits at {places}.")


def _are_apart(hunks: Sequence[Hunk]) -> bool:
    """Two insertions at one line are not, since their order would be a guess."""
    return all(
        a.path != b.path or (a.end <= b.start and a.start != b.start) for a, b in pairwise(hunks)
    )
