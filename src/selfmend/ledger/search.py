"""Finds runs by their text.

The comparison is made here, since SQLite folds only ASCII and PostgreSQL follows its locale. Nor
can PostgreSQL read a field of a JSON value that has a NUL anywhere.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from selfmend.core.secrets import as_redacted
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import runs

_GAP = r"[\s`]+"
"""A line may break anywhere, and a page shows no backticks."""


def matching(ledger: Ledger, among: sa.Select[Any], text: str) -> list[str]:
    """Those of the selected ids that start with `text`, or whose title, task or plan has it."""
    matches = searcher(text)
    return [
        run_id
        for run_id, title, spec in ledger.read(among.add_columns(runs.c.title, runs.c.spec))
        if matches(run_id, f"{title}\0{as_redacted(spec.get('task') or spec.get('text', ''))}")
    ]


def searcher(text: str) -> Callable[[str, str], bool]:
    """Tells, of an id and its text, whether the one starts with `text` or the other has it."""
    wanted = _folded(text.strip())
    words = [*filter(None, re.split(_GAP, wanted))] or [wanted]
    phrase = re.compile(_GAP.join(map(re.escape, words)))
    return lambda name, whole: name.startswith(wanted) or bool(phrase.search(_folded(whole)))


def _folded(text: str) -> str:
    """The same for all cases and compositions of a text. Turkish's four i's count as one."""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return text.replace("i\N{COMBINING DOT ABOVE}", "i").replace(
        "\N{LATIN SMALL LETTER DOTLESS I}", "i"
    )
