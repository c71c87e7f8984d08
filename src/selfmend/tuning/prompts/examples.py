"""The examples that prompts are tried on: read from outcomes or a file, and split for the proof."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from selfmend.core.errors import UsageError
from selfmend.core.text import as_key, first_line, some_of
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.outcomes import Outcomes
from selfmend.tuning.outcomes import values
from selfmend.tuning.outcomes.fields import is_broken
from selfmend.tuning.outcomes.records import MAX_EXAMPLE
from selfmend.tuning.readers import read_rows

MAX_EXAMPLES = 20_000
PROOF_ONE_IN = 3
_NAMES = {
    "input": ("input", "text", "question"),
    "expected": ("expected", "expected_output", "expected_answer", "answer", "label", "category"),
}


@dataclass(frozen=True)
class Example:
    input: str
    expected: str | None = None
    failed: bool = field(default=False, compare=False)
    """The user's agent got it wrong."""

    @property
    def key(self) -> int:
        """The same for inputs that differ only in case, spacing or the punctuation of prose."""
        text = unicodedata.normalize("NFKC", self.input).casefold()
        words = " ".join(re.findall(r"\w+|[^\w\s.,;:!?'\"\u2018-\u201f]", text))
        return int(hashlib.sha256(words.encode(errors="replace")).hexdigest()[:13], 16)


def from_outcomes(ledger: Ledger, task_type: str) -> list[Example]:
    """The oldest first. An output that nobody objected to is not taken for the right answer."""
    return [
        Example(record["input"].strip(), _text(record.get("expected")), not record["success"])
        for record in Outcomes(ledger).latest(task_type, 0, MAX_EXAMPLES)
        if _text(record.get("input"))
    ]


def from_file(path: Path, columns: Mapping[str, str]) -> list[Example]:
    """`columns` names the column of the input or of the expected answer, where that is needed."""
    rows: list[tuple[str, Mapping[str, Any]]] = []
    for line, row in islice(read_rows(path), MAX_EXAMPLES + 1):
        if isinstance(row, str):
            raise UsageError(f"{path}, line {line}, cannot be read: {row}.")
        rows.append((f"{path}, line {line}", row))
    if len(rows) == 1:
        rows = _unwrapped(path, rows[0][1], columns) or rows
    if not rows:
        raise UsageError(f"{path} holds no examples.")
    found = [*dict.fromkeys(name for _, row in rows for name in row)]
    given, expected = (_column(name, columns, found, path) for name in _NAMES)
    return _checked((place, row.get(given), row.get(expected)) for place, row in rows)


def from_pairs(pairs: Iterable[Any]) -> list[Example]:
    rows = []
    for number, pair in enumerate(islice(pairs, MAX_EXAMPLES + 1), 1):
        if not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise UsageError(f"Example {number} should be a pair of input and expected answer.")
        rows.append((f"Example {number}", pair[0], pair[1]))
    return _checked(rows)


def distinct(examples: Iterable[Example], redact: Callable[[str], str]) -> list[Example]:
    """Redacted, and one of each input: the last, or the last that has an answer.

    Their order is random, but always the same.
    """
    redacted = (
        Example(redact(one.input), one.expected and redact(one.expected), one.failed)
        for one in examples
    )
    by_key = {one.key: one for one in sorted(redacted, key=lambda one: bool(one.expected))}
    return [by_key[key] for key in sorted(by_key)]


def split(
    examples: Sequence[Example], spent: Collection[int]
) -> tuple[list[Example], list[Example]]:
    """Those for the search, and those for the proof.

    An input's side follows from its text alone, so what any search has seen never reaches a later
    proof. Once a proof has `spent` an example, it is the search's.
    """
    sides: tuple[list[Example], list[Example]] = [], []
    for one in examples:
        sides[one.key % PROOF_ONE_IN == 0 and one.key not in spent].append(one)
    return sides


def _unwrapped(
    path: Path, only: Mapping[str, Any], columns: Mapping[str, str]
) -> list[tuple[str, Mapping[str, Any]]]:
    """The objects in the list of a file such as `{"examples": [...]}`, if it is one."""
    lists = [value for value in only.values() if isinstance(value, list) and value]
    lists = [items for items in lists if all(isinstance(item, dict) for item in items)]
    if len(lists) != 1 or not only.keys().isdisjoint(_wanted("input", columns)):
        return []
    return [
        (f"{path}, example {number}", {as_key(name): value for name, value in item.items()})
        for number, item in enumerate(lists[0], 1)
    ]


def _wanted(name: str, columns: Mapping[str, str]) -> tuple[str, ...]:
    return (as_key(columns[name]),) if name in columns else _NAMES[name]


def _column(name: str, columns: Mapping[str, str], found: Sequence[str], path: Path) -> str:
    wanted = _wanted(name, columns)
    column = next((one for one in wanted if one in found), "")
    if not column and (name == "input" or name in columns):
        raise UsageError(
            f"{path} has no column {wanted[0]!r}, only {first_line(some_of(found, 30), 600)}. "
            f"Name the right one with --map {name}=COLUMN."
        )
    return column


def _checked(rows: Iterable[tuple[str, object, object]]) -> list[Example]:
    examples = []
    for count, (place, first, second) in enumerate(rows, 1):
        given, expected = _text(first), _answer(second)
        if count > MAX_EXAMPLES:
            raise UsageError(f"{place}: the limit is {MAX_EXAMPLES:,} examples. Give a sample.")
        if not given:
            raise UsageError(f"{place}: the input is blank. Fill it in, or remove the row.")
        if max(len(given), len(expected or "")) > MAX_EXAMPLE:
            raise UsageError(f"{place}: an input or answer has over {MAX_EXAMPLE:,} characters.")
        examples.append(Example(given, expected))
    return examples


def _text(value: object) -> str | None:
    gap = value is None or (isinstance(value, float) and math.isnan(value))
    return None if gap else values.label(value) or None


def _answer(value: object) -> str | None:
    """A spreadsheet's error is none, though "None" or "N/A" may be one."""
    return None if is_broken(value) else _text(value)
