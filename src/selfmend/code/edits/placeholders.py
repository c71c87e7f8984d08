"""Keeps placeholders out of files: "... rest unchanged", and the markers of redacted secrets."""

import re

from selfmend.code.edits.pending import EditError
from selfmend.core.secrets import MARKER
from selfmend.core.text import first_line

_COMMENT = re.compile(r"#|//|\{?/\*|<!--|--|\.\.\.|…|[(\[](?=\.\.\.|…)")
_LEFT_OUT = re.compile(
    r"(?:rest|remainder) of (?:the |your )?(?:\w+ )?"
    r"(?:code|file|function|class|method|module|implementation|logic|config)"
    r"|^\W*(?:keep |your |the |all )?(?:existing|other|remaining|previous|original|rest|everything)"
    r"(?: \w+){0,3} (?:unchanged|the same|as before|as is|omitted|here)\W*$"
    r"|^\W*(?:existing code|unchanged|same as (?:before|above))\W*$"
    r"|omitted for brevity|lines? not shown"
    r"|(?:\.\.\.|…)\W{0,5}(?:rest|existing|other|remaining|previous|unchanged|same|more code)\b",
    re.IGNORECASE,
)
_DOTS = re.compile(r"(?:#|//|/\*)? ?(?:\.\.\.|…)(?: ?\*/)?")


def is_elision(line: str) -> bool:
    if " […] " in line:  # A prompt shows a very long line so.
        return True
    line = line.strip()[:200]
    return bool(_DOTS.fullmatch(line) or (_COMMENT.match(line) and _LEFT_OUT.search(line)))


def refuse_elisions(path: str, before: list[str], after: list[str]) -> None:
    """Raise if a new placeholder, such as "... rest unchanged", stands where lines were lost."""
    old, new = ({line.strip() for line in lines} for lines in (before, after))
    shrank = len(after) <= len(before)
    for line in after:
        if line.strip() in old or not is_elision(line) or old <= new | {""}:
            continue
        # Three dots alone are also real code, such as the body of a protocol's method.
        if shrank or line.strip() != "...":
            raise EditError(
                f"Your code for {path} has the placeholder `{first_line(line)}`, which would "
                "delete the code that it stands for. Write those lines out in full."
            )


def unredact(path: str, lines: list[str], original: list[str]) -> list[str]:
    """Put back the file's own line wherever the reply repeats one that it saw redacted."""
    return [_real_line(path, line, original) if MARKER.search(line) else line for line in lines]


def _real_line(path: str, line: str, original: list[str]) -> str:
    pieces = MARKER.sub("\0", line.strip()).split("\0")
    matches = {old.strip() for old in original if _fits(pieces, old.strip())}
    if line.strip() in matches:
        return line
    if len(matches) != 1:
        raise EditError(
            f"`{first_line(line)}` would put a redaction marker into {path} in place of a real "
            "value. Leave the lines that hold a marker out of your edit."
        )
    return line.replace(line.strip(), matches.pop())


def _fits(pieces: list[str], line: str) -> bool:
    """Whether `line` is the pieces in order, with anything between them."""
    position, limit = len(pieces[0]), len(line) - len(pieces[-1])
    if position >= limit or not line.startswith(pieces[0]) or not line.endswith(pieces[-1]):
        return False
    for piece in pieces[1:-1]:
        if (position := line.find(piece, position, limit)) < 0:
            return False
        position += len(piece)
    return True
