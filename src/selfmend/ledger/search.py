"""Finds runs by their text.

The comparison is made here, since SQLite folds only ASCII and PostgreSQL follows its locale. The
task is taken from the spec here too: their JSON functions fail on a NUL or half a surrogate pair.
"""

import json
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
_TASK = re.compile(r'"(?:task|text)":\s*(?=")')
_decode = json.JSONDecoder().raw_decode


def matching(ledger: Ledger, among: sa.Select[Any], text: str) -> list[str]:
    """Those of the selected ids that start with `text`, or whose title, task or plan has it."""
    matches = searcher(text)
    rows = ledger.read(among.add_columns(runs.c.title, sa.cast(runs.c.spec, sa.Text)))
    return [run_id for run_id, title, spec in rows if matches(run_id, f"{title}\0{_task(spec)}")]


def searcher(text: str) -> Callable[[str, str], bool]:
    """Tells, of an id and its text, whether the one starts with `text` or the other has it."""
    wanted = _folded(text.strip())
    words = [*filter(None, re.split(_GAP, wanted))] or [wanted]
    phrase = re.compile(_GAP.join(map(re.escape, words)))
    return lambda name, whole: name.startswith(wanted) or bool(phrase.search(_folded(whole)))


def _task(spec: str) -> str:
    """The task or the plan's source. To parse all of each spec would take several times as long."""
    key = _TASK.search(spec)
    return as_redacted(_decode(spec, key.end())[0]) if key else ""


def _folded(text: str) -> str:
    """The same for all cases and compositions of a text. Turkish's four i's count as one."""
    text = unicodedata.normalize("NFKD", text).casefold()
    return text.replace("i\u0307", "i").replace("\u0131", "i")
