"""Replaces lines that a reply quotes, however loosely it copied their whitespace."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from selfmend.code.edits.pending import EditError
from selfmend.code.edits.placeholders import unredact
from selfmend.code.lines import indent_of, join_lines, reindent
from selfmend.core.text import first_line


@dataclass(frozen=True)
class Replacement:
    old: list[str]
    new: list[str]
    line: int | None = None
    """Where the reply says that `old` starts, from 0. It only decides between equal matches."""


def _squeezed(line: str) -> str:
    return "".join(line.split())


# Strictest first, each with whether it skips blank lines.
_NORMALISERS: tuple[tuple[Callable[[str], str], bool], ...] = (
    (str, False),
    (str.rstrip, False),
    (str.strip, False),
    (_squeezed, True),
)


def replace_lines(path: str, lines: list[str], edit: Replacement) -> list[str]:
    old, new = unredact(path, edit.old, lines), unredact(path, edit.new, lines)
    if not old:
        at = len(lines) if edit.line is None else edit.line
        return [*lines[:at], *new, *lines[at:]]
    places = locate(lines, old)
    if not places:
        return _replace_within_line(path, lines, old, new)
    place = _choose(path, places, old, edit.line)
    found = lines[place.start : place.stop]
    if old[0].strip() != found[0].strip() or old[-1].strip() != found[-1].strip():
        old, new = _trimmed(old), _trimmed(new)
    return [*lines[: place.start], *_fitted(new, old, found), *lines[place.stop :]]


def locate(lines: list[str], wanted: list[str]) -> list[range]:
    """Every place that matches, under the strictest comparison that finds any."""
    for normalise, skips_blanks in _NORMALISERS:
        numbers = [n for n, line in enumerate(lines) if not skips_blanks or line.strip()]
        keys = [normalise(line) for line in wanted if not skips_blanks or line.strip()]
        text = "\n".join(["", *(normalise(lines[n]) for n in numbers), ""])
        needle, index, last = "\n".join(["", *keys, ""]), 0, 0
        places: list[range] = []
        at = text.find(needle) if keys else -1
        while at >= 0 and len(places) < 1000:
            index, last = index + text.count("\n", last, at), at
            places.append(range(numbers[index], numbers[index + len(keys) - 1] + 1))
            at = text.find(needle, at + 1)
        if places:
            return places
    return []


def _choose(path: str, places: list[range], old: list[str], line: int | None) -> range:
    if len(places) == 1:
        return places[0]
    if line is not None:
        # Line numbers are often wrong, so trust one only where it clearly points at one place.
        best, second = sorted(places, key=lambda place: abs(place.start - line))[:2]
        if 3 * abs(best.start - line) < abs(second.start - line):
            return best
    raise _ambiguous(path, old)


def _ambiguous(path: str, old: list[str]) -> EditError:
    return EditError(
        f"The lines that start with `{first_line(join_lines(old))}` occur more than once in "
        f"{path}. Quote more of the lines around them, so that only one place matches."
    )


def _replace_within_line(path: str, lines: list[str], old: list[str], new: list[str]) -> list[str]:
    text, part = "\n".join(lines), "\n".join(old).strip()
    if not part or text.count(part) > 1:
        raise _ambiguous(path, old)
    before, found, after = text.partition(part)
    seams = (before[-1:] + part[0], part[-1] + after[:1])
    cuts_a_word = any(re.fullmatch(r"\w\w", seam) for seam in seams)
    if found and not cuts_a_word:
        return (before + "\n".join(new).strip() + after).split("\n")
    present = set(map(_squeezed, lines))
    absent = next((line for line in old if line.strip() and _squeezed(line) not in present), None)
    reason = f"has no line `{first_line(absent)}`" if absent else "has them in another order"
    raise EditError(
        f"The lines to replace were not found: {path} {reason}. "
        "Copy them exactly from the file as it is now."
    )


def _fitted(new: list[str], old: list[str], found: list[str]) -> list[str]:
    """`new`, indented the way the file turned out to be, with untouched lines as they were."""
    pairs = list(zip(filter(str.strip, old), filter(str.strip, found), strict=True))
    if all(quoted == real for quoted, real in pairs):
        return new
    quoted, real = next(((a, b) for a, b in pairs if indent_of(a) != indent_of(b)), pairs[0])
    moved = reindent(new, indent_of(quoted), indent_of(real))
    kept = dict(pairs)
    depths = {indent_of(a): indent_of(b) for a, b in reversed(pairs)}
    if len({(indent_of(a), indent_of(b)) for a, b in pairs}) > len(depths):
        depths = {}

    def fit(line: str, shifted: str) -> str:
        if line.strip() and indent_of(line) in depths:
            return kept.get(line, depths[indent_of(line)] + line.lstrip(" \t"))
        return kept.get(line, shifted)

    return list(map(fit, new, moved))


def _trimmed(lines: list[str]) -> list[str]:
    filled = [number for number, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []
