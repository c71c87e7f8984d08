"""Tells an edit's own markers from a file's text, and keeps them out of files."""

import re
from collections import Counter
from collections.abc import Iterable

from selfmend.code.edits.pending import EditError
from selfmend.code.edits.replacement import Replacement, locate
from selfmend.code.edits.reply import parse_diff, unfenced_diff
from selfmend.core.fences import DOCUMENT
from selfmend.core.text import first_line

_EXACT = "======="
_DIVIDER = re.compile(r"\s*={5,9}\s*")
_TITLE = re.compile(r"\w[\w ./'-]*")
# Other tools' formats and near misses too, since a model falls back on what it has learnt.
_MARKER = re.compile(
    r"\+?\s*+(?:[<>]{3,}+ ?(?:SEARCH|REPLACE|ORIGINAL|UPDATED)>*\s*$"
    r"|[-+=]{5,}+ ?(?:SEARCH|REPLACE)\s*$|[<>]{7}(?: \S.*)?$"
    r"|\*{3} (?:Begin Patch|End Patch|(?:Add|Update|Delete) File:))",
    re.IGNORECASE,
)
_ONE_DIVIDER = (
    "A SEARCH block needs exactly one `=======` line before its new lines. "
    "If the text has such lines of its own, send a unified diff."
)


def search_and_replace(path: str, file: list[str], body: list[str]) -> Replacement:
    """The edit in the lines between a SEARCH marker and its REPLACE marker.

    A heading's underline looks like the divider. It is none if the file has it at that place.
    """
    dividers = [number for number, line in enumerate(body) if _DIVIDER.fullmatch(line)]
    own = 0
    while own < min(len(dividers), 50) and _continues(file, body[: dividers[own] + 1]):
        own += 1
    if own == len(dividers) > 0 and not _continues(file, body):
        own -= 1  # Only the title is to change, and its underline is to stay.
    rest = dividers[own:]
    exact = [number for number in rest if body[number].strip() == _EXACT]
    if not rest:
        raise EditError(_ONE_DIVIDER)
    at = (exact or rest)[0]
    old, new = body[:at], body[at + 1 :]
    for number, line in enumerate(new):
        if line.strip() in (_EXACT, body[at].strip()) and not _is_heading(path, new, number):
            raise EditError(_ONE_DIVIDER)
    return Replacement(old if any(map(str.strip, old)) else [], new)


def before_divider(body: list[str]) -> list[str]:
    """The lines that are searched for, whichever line turns out to be the divider."""
    return body[: next((n for n, line in enumerate(body) if _DIVIDER.fullmatch(line)), 0)]


def _continues(file: list[str], lines: list[str]) -> bool:
    """Whether the file has these lines. A divider alone starts a block with nothing to search."""
    return sum(bool(line.strip()) for line in lines) > 1 and bool(locate(file, lines))


def _is_heading(path: str, lines: list[str], at: int) -> bool:
    """Whether the line is a title's underline or overline."""
    above, rule, below, further = (
        lines[n].strip() if 0 <= n < len(lines) else "" for n in range(at - 1, at + 3)
    )
    if len(above) == len(rule) and _TITLE.fullmatch(above):
        return True
    underlines = above and not below and at + 1 < len(lines)
    overlines = below and further == rule
    return bool(DOCUMENT.search(path) and (underlines or overlines))


def has_markers(lines: list[str]) -> bool:
    return any(map(_MARKER.match, lines))


def markers_among(lines: Iterable[str]) -> list[str]:
    return [line.strip() for line in lines if _MARKER.match(line)]


def refuse_markers(path: str, before: list[str], after: list[str]) -> None:
    """Raise if the edit would leave a marker, or a diff that was meant to be applied."""
    added = list(Counter(after) - Counter(before))
    marker = next(filter(_MARKER.match, added), None)
    header = next((line for line in added if line.startswith("@@")), None)
    if header and not marker:
        hunks = [hunk for diff in parse_diff(list(unfenced_diff(after))) for hunk in diff.hunks]
        marker = header if any(locate(before, hunk.old) for hunk in hunks[:50]) else None
    if marker:
        raise EditError(
            f"Your edit would put the marker `{first_line(marker)}` into {path}. Send each edit in "
            "one format: SEARCH, `=======` and REPLACE lines, a unified diff, or plain code."
        )
