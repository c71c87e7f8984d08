"""Takes the text of the user's ignored files out of what a check has printed.

A check has those files, so a traceback, a compiler or a failed assertion may quote them.
"""

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from selfmend.core.encodings import TextFile
from selfmend.core.secrets import is_ordinary
from selfmend.workspace.checkout import Checkout
from selfmend.workspace.credentials import is_dotenv
from selfmend.workspace.disk import is_within
from selfmend.workspace.reads import was_read

SHORTEST = 8
SHORTEST_PART = 24
"""The start of a line counts from this length on, since runners cut long ones."""
LONGEST = 2_000
MAX_BYTES = 32 * 2**20
_PATH = re.compile(r"[\w./@+-]{1,300}")
_LITERAL = re.compile(r"""(?<=(["']))[^"'\n]{8,500}(?=\1)""")
_WORD = re.compile(r"\w")


def concealer(output: str, checkout: Checkout) -> Callable[[str], str]:
    """What replaces the quotes in any part of `output`, which commands printed in the checkout.

    A line that the project's own files have too is no secret, and stays.
    """
    inventory = checkout.inventory
    paths = map(inventory.scope.from_root, sorted(_in_use(output, checkout)))
    quotes = dict(_quotes(output, _pieces(inventory.scope.root, paths)))
    for public in checkout.store.holding(inventory.tree, quotes):
        del quotes[public]
    if not quotes:
        return str
    pattern = re.compile("|".join(map(re.escape, sorted(quotes, key=len, reverse=True))))
    return lambda text: pattern.sub(lambda found: f"[text of {quotes[found[0]]}]", text)


def _in_use(output: str, checkout: Checkout) -> Iterator[str]:
    """The user's ignored files that the output names, or that were read in the copy."""
    inventory, carried = checkout.inventory, checkout.carried.names
    words = {inventory.scope.from_top(word.rstrip(".")) for word in set(_PATH.findall(output))}
    named = (path for path in words if is_within(path, carried) and path not in checkout.files)
    read = (path for path in checkout.own_carried_files if was_read(f"{checkout.top}/{path}"))
    for path in {*checkout.not_installed(named), *read} - inventory.tracked_outside:
        # The values in a .env file are redacted one by one, which keeps their names readable.
        if not (is_dotenv(path) or checkout.is_rewritten(path)):
            yield path


def _pieces(root: Path, paths: Iterable[str]) -> dict[str, str]:
    """The files' lines and quoted strings, each with its file."""
    pieces: dict[str, str] = {}
    room = MAX_BYTES
    for path in paths:
        text = _text(root / path, room)
        room -= len(text)
        literals = (found[0] for found in _LITERAL.finditer(text))
        found = (piece.strip()[:LONGEST] for piece in (*text.splitlines(), *literals))
        pieces |= {one: path for one in found if not is_ordinary(one) and _WORD.search(one)}
    return pieces


def _text(path: Path, most: int) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                file = TextFile.decode(stream.read(most))
            return file.text if file else ""
    return ""


def _quotes(text: str, pieces: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each part of the text that is a piece, or the start of a long one, with its file."""
    ordered, starts = sorted(pieces), {piece[:SHORTEST] for piece in pieces}
    for at in range(len(text) if pieces else 0):
        if text[at : at + SHORTEST] not in starts:
            continue
        rest = text[at : at + LONGEST]
        place = bisect_right(ordered, rest)
        # No piece has more of its start in common with `rest` than one of these two.
        for piece in ordered[max(place - 1, 0) : place + 1]:
            common = os.path.commonprefix([piece, rest])  # noqa: RUF071 - They are no paths.
            if len(common) >= SHORTEST_PART:
                yield common, pieces[piece]
            else:
                whole = (common[:end] for end in range(SHORTEST, len(common) + 1))
                yield from ((one, pieces[one]) for one in whole if one in pieces)
