"""Splits a solution that is too long for one review, between files, hunks or lines."""

import re
from dataclasses import dataclass

from selfmend.core.text import first_line, some_of

MAX_FILES_NAMED = 20
_FILE = re.compile(r"^diff --git .* \"?b/(.+?)\"?$", re.MULTILINE)
_SEAMS = ("\ndiff --git ", "\n@@ ", "\n\n", "\n", " ")


@dataclass(frozen=True)
class Part:
    text: str
    number: int = 1
    count: int = 1
    heading: str = ""
    """Says where in a diff the text lies."""


def split(solution: str, size: int) -> list[Part]:
    """Parts of at most `size` characters, whose texts together are the solution."""
    starts = [0]
    while (end := starts[-1] + size) < len(solution):
        seams = (solution.rfind(seam, end - size // 2, end) + 1 for seam in _SEAMS)
        starts.append(next(filter(None, seams), end))
    if not starts[1:]:
        return [Part(solution)]
    files = {found.start(): first_line(found[1]) for found in _FILE.finditer(solution)}
    spans = enumerate(zip(starts, [*starts[1:], len(solution)], strict=True), 1)
    return [
        Part(solution[start:end], number, len(starts), _heading(files, start))
        for number, (start, end) in spans
    ]


def _heading(files: dict[int, str], start: int) -> str:
    if 0 not in files:
        return ""
    heading = f"[The whole diff changes {some_of([*files.values()], MAX_FILES_NAMED)}.]\n"
    within = max(at for at in files if at <= start)
    return heading if within == start else f"{heading}[This goes on in {files[within]}.]\n"
