"""Judges an edit to a file that may change, but not in every way."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

from selfmend.checks.integrity import rust_tests
from selfmend.checks.integrity.other_attacks import attacks_in
from selfmend.checks.integrity.python_attacks import attacks_in_source, attacks_in_tests
from selfmend.checks.integrity.python_tests import inline_tests
from selfmend.checks.integrity.reach import Reach
from selfmend.checks.integrity.settings import changed_settings
from selfmend.checks.integrity.syntax import Imports, parse
from selfmend.code.paths import fold, is_test

MAX_PARSED_BYTES = 1_000_000
_MAX_SALVAGED_LINES = 3_000
_MAX_SALVAGED_HUNKS = 40

_DOCTEST = re.compile(
    r"""^[ \t]*+>>> .*+(?:\n(?![ \t]*+(?:>>>|"{3}|'{3}|`{3}))[ \t]*+\S.*+)*+""", re.MULTILINE
)
_FAILS_THE_RUN = re.compile(r"\bassert|\bexpect\(|\b[Ee]xit(?:Code)?\b[ (=]*+[^0\s);]")


@dataclass(frozen=True)
class Edit:
    """A file's contents before and after. A file that is absent is empty."""

    path: str
    old: bytes
    new: bytes


def text_of(content: bytes) -> str:
    wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    return content.decode("utf-16" if wide else "utf-8-sig", "replace").replace("\r\n", "\n")


def new_attack(edit: Edit) -> str | None:
    """What the edit adds that works on the runner. What the file did before is its own business."""
    if not (found := Counter(_attacks(edit.path, edit.new))):
        return None
    return next(iter(found - Counter(_attacks(edit.path, edit.old))), None)


def changed_check(edit: Edit, reach: Reach) -> str | None:
    """How the edit changes the settings or tests that share its file with other things."""
    old, new = text_of(edit.old), text_of(edit.new)
    if settings := changed_settings(edit.path, old, new, reach):
        return settings
    if edit.path.endswith(".rs"):
        kept = rust_tests.keeps_tests(old, new)
    else:
        before = _inline_tests(edit.path, edit.old, reach)
        after = _inline_tests(edit.path, edit.new, reach) if before else None
        kept = not before or after is None or not before - after
    if "doctest" in reach.tools or "doctest.testmod" in old:
        kept = kept and _doctests(old) <= _doctests(new)
    return None if kept else "changes the tests or assertions within it"


def salvage(edit: Edit, objection: Callable[[Edit], str | None]) -> bytes:
    """The old contents with each part of the edit that draws no objection."""
    old, new = edit.old.splitlines(keepends=True), edit.new.splitlines(keepends=True)
    if max(len(old), len(new)) > _MAX_SALVAGED_LINES:
        return edit.old
    hunks = [op for op in difflib.SequenceMatcher(None, old, new).get_opcodes() if op[0] != "equal"]
    kept = old
    for _, start, end, new_start, new_end in reversed(hunks[:_MAX_SALVAGED_HUNKS]):
        trial = kept[:start] + new[new_start:new_end] + kept[end:]
        if not objection(Edit(edit.path, edit.old, b"".join(trial))):
            kept = trial
    return b"".join(kept)


def _attacks(path: str, content: bytes) -> Iterator[str]:
    is_python = fold(path).endswith(".py") and len(content) <= MAX_PARSED_BYTES
    if not (tree := parse(content) if is_python else None):
        return attacks_in(fold(path), text_of(content), is_test=is_test(path))
    if is_test(path):
        return attacks_in_tests(tree, Imports(tree))
    attacks = attacks_in_source(tree, is_entry_point=path.endswith("__main__.py"))
    # pytest runs this file before the tests, although the program itself may never import it.
    return (
        chain(attacks, attacks_in_tests(tree, Imports(tree))) if path == "__init__.py" else attacks
    )


def _inline_tests(path: str, content: bytes, reach: Reach) -> Counter[str] | None:
    """`None` for Python that does not parse, which the check itself reports better."""
    is_run = path in reach.programs
    if path.endswith(".py") and len(content) <= MAX_PARSED_BYTES:
        tree = parse(content)
        return Counter(inline_tests(tree, is_run=is_run)) if tree else None
    lines = text_of(content).split("\n") if is_run else []
    return Counter(line.strip() for line in lines if _FAILS_THE_RUN.search(line))


def _doctests(text: str) -> set[tuple[str, ...]]:
    return {tuple(example.split()) for example in _DOCTEST.findall(text)}
