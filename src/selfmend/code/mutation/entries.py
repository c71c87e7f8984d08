"""Adds a missing entry to a table: a key that the failing tests name, with a usual value."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from selfmend.code.mutation.patches import Hunk, Patch
from selfmend.code.units import Unit

MIN_ENTRIES = 4
MAX_VALUES = 3
_KEY = re.compile(r"\w[\w-]{1,40}")
_ENTRY = re.compile(rf"(?P<lead>\s+['\"]?)(?P<key>{_KEY.pattern})(?P<rest>['\"]?\s*(?::|=>) .*,)")


def new_entries(path: str, lines: Sequence[str], table: Unit, said: str) -> Iterator[Patch]:
    """`said` is the text of the failures. Only its words that look like the keys are tried."""
    rows = ((n, _ENTRY.fullmatch(lines[n][:500])) for n in range(table.start, table.end))
    entries = {n: entry for n, entry in rows if entry}
    keys = {entry["key"] for entry in entries.values()}
    if len(keys) < MIN_ENTRIES:
        return
    shapes = {_shape(key) for key in keys}
    values = Counter((entry["lead"], entry["rest"]) for entry in entries.values())
    usual = [value for value, count in values.most_common(MAX_VALUES) if count > 1]
    wanted = [key for key in dict.fromkeys(_KEY.findall(said)) if _shape(key) in shapes]
    present = set(_KEY.findall("\n".join(lines)))
    wanted.sort(key=present.__contains__)  # One that the file has elsewhere is seldom missing.
    for lead, rest in usual:
        for key in (key for key in wanted if key not in keys):
            at = next((n for n in entries if entries[n]["key"] > key), max(entries) + 1)
            hunk = Hunk(path, at, at, (lead + key + rest,))
            yield Patch((hunk,), "new_entry", f"Add `{key}` to `{table.name}` at {hunk.place}.")


def _shape(key: str) -> str:
    """`a-A` for `en-GB`, and `A` for `ROW_COUNT`."""
    return re.sub(r"[a-z][a-z_]*", "a", re.sub(r"[A-Z][A-Z_]*", "A", re.sub(r"\d+", "0", key)))
