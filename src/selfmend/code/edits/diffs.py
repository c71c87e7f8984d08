"""Reads unified diffs by their content, because models get the numbers wrong."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from selfmend.code.edits.replacement import Replacement

_NOTHING = "/dev/null"
_START = re.compile(r"@@ -(\d{1,9})")


@dataclass(frozen=True)
class FileDiff:
    source: str | None
    """`None` for a new file, and empty where the diff names no file."""
    target: str | None
    """`None` for a file that is deleted."""
    hunks: list[Replacement] = field(default_factory=list)


def starts_diff(lines: list[str], at: int) -> bool:
    return lines[at].startswith(("diff --git ", "@@ ")) or lines[at] == "@@" or _names(lines, at)


def _names(lines: list[str], at: int) -> bool:
    return lines[at].startswith("--- ") and "".join(lines[at + 1 : at + 2]).startswith("+++ ")


def parse_diff(lines: list[str]) -> list[FileDiff]:
    diffs = [FileDiff("", "")]
    hunk: list[str] = []
    header, in_preamble = "", False

    def finish_hunk() -> None:
        if any(line.startswith(("+", "-")) for line in hunk):
            diffs[-1].hunks.append(_replacement(header, hunk))
        hunk.clear()

    for number, line in enumerate(lines):
        if _names(lines, number):
            finish_hunk()
            diffs.append(FileDiff(_path(line), _path(lines[number + 1])))
            header, in_preamble = "", False
        elif in_preamble and line.startswith("rename to "):
            old, new = lines[number - 1].removeprefix("rename from "), line[len("rename to ") :]
            diffs.append(FileDiff(_unquoted(old), _unquoted(new)))
        elif line.startswith(("@@", "diff --git ")):
            finish_hunk()
            header, in_preamble = line, line.startswith("diff")
        elif not (in_preamble or line.startswith("\\") or (number and _names(lines, number - 1))):
            hunk.append(line)
    finish_hunk()
    return [diff for diff in diffs if diff.hunks or diff.source != diff.target]


def _replacement(header: str, hunk: list[str]) -> Replacement:
    while not hunk[-1]:
        hunk.pop()
    # A line with no sign is context whose leading space was forgotten.
    signed = [line if line.startswith(("+", "-", " ")) else " " + line for line in hunk]
    old = [line[1:] for line in signed if line[0] != "+"]
    new = [line[1:] for line in signed if line[0] != "-"]
    start = _START.match(header)
    return Replacement(old, new, max(0, int(start[1]) - bool(old)) if start else None)


def _path(header: str) -> str | None:
    name = _unquoted(header[4:].partition("\t")[0].strip())
    return None if name == _NOTHING else name


def _unquoted(name: str) -> str:
    """Git quotes a name with unusual characters, and writes their bytes as escapes."""
    if len(name) < 2 or not name[0] == name[-1] == '"':
        return name
    try:
        return name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode()
    except ValueError:
        return name[1:-1]


def unfenced_diff(lines: list[str]) -> Iterator[str]:
    """The lines of any diff that stands in prose without a fence."""
    inside = False
    for number, line in enumerate(lines):
        continues = re.match(r"[-+ \\]|$|index |similarity |rename |(?:new|deleted) file ", line)
        if inside := starts_diff(lines, number) or (inside and bool(continues)):
            yield line
