"""Parses a model's reply: its fenced blocks, the files that they name, and its diffs."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from selfmend.code.edits.replacement import Replacement
from selfmend.code.lines import indent_of, split_lines
from selfmend.core.encodings import plain_newlines
from selfmend.core.fences import SEARCH, fenced_blocks

_PATH = re.compile(r"[\w./\\@+~\[\]-]*\.[A-Za-z]\w{0,9}|(?:[\w./-]*/)?(?:Makefile|Dockerfile)")
_INTRODUCTION = re.compile(
    r"(?:(?:new|updated|fixed|corrected) )?(?:file ?(?:name|path)?|path|title)\s*[:=]\s*",
    re.IGNORECASE,
)
_PATH_COMMENT = re.compile(r"(?:#|//|--|/\*|<!--) ?(.+?)(?:\*/|-->)?")
_QUOTED = re.compile(r"`([^`]+)`|\*\*([^*`]+)\*\*|\"([^\"]+)\"|([^\s`\"]+)")
_CREATES = re.compile(r"\b(?:create|new file|save)", re.IGNORECASE)
_LONGEST_LINE = 400

Exists = Callable[[str], bool]

_NOTHING = "/dev/null"
_START = re.compile(r"@@ -(\d{1,9})")


@dataclass(frozen=True)
class Block:
    """A run of a reply's lines: prose, or the inside of a fence."""

    lines: list[str]
    fenced: bool = False
    info: str = ""
    """What follows the opening fence: a language, a path or both."""
    closed: bool = True
    doubtful: bool = False
    """It may have been meant to go on past the fence that closed it."""

    @property
    def language(self) -> str:
        return re.split(r"[\s:{,]", self.info, maxsplit=1)[0].lower()

    @property
    def is_search(self) -> bool:
        return any(SEARCH.fullmatch(line) for line in self.lines)

    @property
    def is_diff(self) -> bool:
        if self.language in ("diff", "patch", "udiff"):
            return True
        first = next((n for n, line in enumerate(self.lines) if line.strip()), None)
        return first is not None and starts_diff(self.lines, first)


def split_blocks(reply: str) -> list[Block]:
    """The whole reply as prose and fenced blocks, in order."""
    lines = split_lines(plain_newlines(reply))
    blocks: list[Block] = []
    at = 0
    for fenced in fenced_blocks(lines):
        if at < fenced.start:
            blocks.append(Block(lines[at : fenced.start]))
        inside = _dedented(lines[fenced.start + 1 : fenced.end], fenced.indent)
        blocks.append(Block(inside, True, fenced.info, fenced.end < len(lines), fenced.doubtful))
        at = fenced.end + 1
    return [*blocks, Block(lines[at:])] if lines[at:] else blocks


def _dedented(lines: list[str], indent: str) -> list[str]:
    if all(indent_of(line).startswith(indent) for line in lines if line.strip()):
        return [line.removeprefix(indent) for line in lines]
    return lines


def prose(reply: str) -> list[str]:
    return [line for block in split_blocks(reply) if not block.fenced for line in block.lines]


def bare_path(line: str, exists: Exists) -> str:
    """The path, if the line holds nothing else but decoration."""
    if len(line) > _LONGEST_LINE:
        return ""
    name = re.sub(r"^(?:#+|[-*]|\d+\.) ", "", line.strip()).strip("*` ")
    if introduction := _INTRODUCTION.match(name):
        name = name[introduction.end() :]
    name = re.sub(r" \([^()]*\)$", "", name.rstrip(":")).strip("*`\"': ")
    return name if name and (_PATH.fullmatch(name) or exists(name)) else ""


def path_in_info(info: str, exists: Exists) -> str:
    """From `a.py`, `python a.py`, `python:a.py` or `python title="a.py"`."""
    after_language = re.split(r"[\s:]+", info, maxsplit=1)[1:]
    if after_language and (path := bare_path(after_language[0], exists)):
        return path
    return bare_path(info, exists) if "." in info or "/" in info else ""


def path_in_comment(line: str, exists: Exists) -> str:
    comment = len(line) <= _LONGEST_LINE and _PATH_COMMENT.fullmatch(line.strip())
    return bare_path(comment[1], exists) if comment and not line.startswith("#!") else ""


def path_in_sentence(line: str, exists: Exists) -> str:
    """The one file that a sentence such as "Here is the new `cart.py`:" is about."""
    mentions = _QUOTED.findall(line[-_LONGEST_LINE:])
    names = {"".join(groups).lstrip("('").rstrip(".,:;)'") for groups in mentions}
    paths = [name for name in names if _PATH.fullmatch(name)]
    found = [path for path in paths if exists(path)] or (paths if _CREATES.search(line) else [])
    return found[0] if len(found) == 1 else ""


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
    """Reads a unified diff by its content, because models get the line counts wrong."""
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
