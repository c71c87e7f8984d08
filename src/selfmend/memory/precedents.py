"""Makes a verified fix into a precedent: its symptoms, its diff and the places that it changed."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, pairwise

from selfmend.code.lines import split_lines
from selfmend.code.paths import is_code, is_test
from selfmend.code.units import Unit, outline
from selfmend.core.check import Verdict
from selfmend.core.evidence import Place, Precedent
from selfmend.core.text import clip, first_line
from selfmend.intervention.symptoms import signature

MAX_CHARACTERS = 4_000
MAX_NOTE = 300
MAX_PLACES = 10
_FAULTS = 5
_CHANGED_LINES = 300
_FILE = re.compile(r"\+\+\+ (?:b/)?([^\t]+)")
_HUNK = re.compile(r"@@ -\S+ \+(\d{1,9})")

Read = Callable[[str], bytes | None]
"""Gives a file of the project, if it has one at that path."""


def precedent_of(
    task: str,
    failures: Sequence[Verdict],
    solution: str,
    *,
    read: Read,
    redact: Callable[[str], str],
    notes: Sequence[str] = (),
) -> Precedent:
    """`failures` starts with the one that the task began from.

    Text is redacted before it is cut, since half of a secret would not be recognised.
    """
    failures = [_redacted(verdict, redact) for verdict in failures]
    return Precedent(
        task=clip(redact(task), MAX_CHARACTERS),
        signatures=tuple(dict.fromkeys(filter(None, map(signature, failures)))),
        solution=clip(redact(solution), MAX_CHARACTERS),
        symptoms=symptoms_of(failures[0]),
        places=places_of(solution, read),
        notes=tuple(clip(redact(note), MAX_NOTE) for note in notes),
    )


def symptoms_of(verdict: Verdict | None) -> str:
    """The first few failures, a line each."""
    if verdict is None or verdict.passed:
        return ""
    faults = verdict.faults[:_FAULTS]
    lines = [f"{first_line(one.subject, 200)}: {first_line(one.message, 200)}" for one in faults]
    return "\n".join(lines) or clip(verdict.feedback.strip(), 1_000)


def places_of(diff: str, read: Read) -> tuple[Place, ...]:
    """The definitions that a diff changed. The files may have moved on since it was made."""

    @cache
    def source(path: str) -> tuple[list[str], list[Unit]]:
        text = (read(path) or b"").decode(errors="replace")
        units = [unit for unit in outline(path, text) if unit.kind in ("function", "value")]
        return [line.strip() for line in split_lines(text)], units

    places: dict[Place, None] = {}
    changed = (one for one in _changed_lines(diff) if is_code(one[0]) and not is_test(one[0]))
    for path, expected, text in islice(changed, _CHANGED_LINES):
        lines, units = source(path)
        if text and text in lines:
            _, at = min((abs(n - expected), n) for n, line in enumerate(lines) if line == text)
            places |= {(path, one.name): None for one in units if one.start <= at < one.end}
    return tuple(places)[:MAX_PLACES]


def _changed_lines(diff: str) -> Iterator[tuple[str, int, str]]:
    """The file, number and text of each added line, or of the line above a mere deletion."""
    path, number, above = "", 0, ""
    for line, following in pairwise([*split_lines(diff), ""]):
        if file := _FILE.match(line):
            path, above = file[1], ""
        elif hunk := _HUNK.match(line):
            number, above = int(hunk[1]) - 1, ""
        elif line.startswith("+"):
            yield path, number, line[1:].strip()
            number += 1
        elif not line.startswith("-"):
            number, above = number + 1, line.strip()
        elif not following.startswith(("+", "-")):
            yield path, number - 1, above


def _redacted(verdict: Verdict, redact: Callable[[str], str]) -> Verdict:
    faults = (
        replace(one, subject=redact(one.subject), message=redact(one.message))
        for one in verdict.faults[:_FAULTS]
    )
    return replace(verdict, feedback=redact(verdict.feedback), faults=tuple(faults))
