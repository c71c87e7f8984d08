"""A passing change as the review sees it: its files, their hunks, and the tests that judged it."""

import difflib
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from selfmend.checks.integrity.contents import MAX_PARSED_BYTES, text_of
from selfmend.checks.integrity.footprint import Footprint
from selfmend.checks.integrity.protection import Globs
from selfmend.code.lines import split_lines
from selfmend.code.paths import fold, is_code, is_test, language_of
from selfmend.code.trees.nodes import Kind, Node, Value
from selfmend.code.trees.reader import has_grammar, tree_of
from selfmend.core.check import Verdict
from selfmend.core.findings import Finding, FindingKind, Severity
from selfmend.core.text import clip
from selfmend.workspace.store import ChangeKind, Store

MAX_FILES = 300
MAX_COMPARED_LINES = 3_000
"""Beyond it, difflib takes its quicker and rougher way."""
_RUST_TESTS = re.compile(r"^[ \t]*#\[cfg\(test\)\]\s*(?:pub )?mod \w+\s*\{", re.MULTILINE)


@dataclass(frozen=True)
class Hunk:
    """The lines, from 0, that were replaced and that replace them."""

    old: range
    new: range

    @property
    def line(self) -> int:
        return self.new.start + 1


@dataclass(frozen=True)
class ChangedFile:
    path: str
    kind: ChangeKind
    old: str
    new: str

    def finding(
        self, kind: FindingKind, severity: Severity, line: int, message: str, *evidence: str
    ) -> Finding:
        return Finding(kind, severity, self.path, line, message, tuple(filter(None, evidence)))

    @cached_property
    def old_lines(self) -> list[str]:
        return split_lines(self.old)

    @cached_property
    def new_lines(self) -> list[str]:
        return split_lines(self.new)

    @cached_property
    def hunks(self) -> list[Hunk]:
        is_long = len(self.new_lines) > MAX_COMPARED_LINES
        matcher = difflib.SequenceMatcher(None, self.old_lines, self.new_lines, autojunk=is_long)
        edits = (edit for edit in matcher.get_opcodes() if edit[0] != "equal")
        return [Hunk(range(a, b), range(c, d)) for _, a, b, c, d in edits]

    @cached_property
    def added(self) -> set[int]:
        """The numbers of the new and changed lines, from 1, but for Rust's inline tests."""
        shipped = len(split_lines(shipped_part(self.path, self.new)))
        return {at + 1 for hunk in self.hunks for at in hunk.new if at < shipped}

    @cached_property
    def removed(self) -> set[int]:
        return {at + 1 for hunk in self.hunks for at in hunk.old}

    @cached_property
    def old_tree(self) -> Node:
        return tree_of(self.path, shipped_part(self.path, self.old)) or Node("block", 1, 1)

    @cached_property
    def tree(self) -> Node:
        return tree_of(self.path, shipped_part(self.path, self.new)) or Node("block", 1, 1)

    def touches(self, node: Node) -> bool:
        return not self.added.isdisjoint(range(node.line, node.end + 1))

    def new_nodes(self, *kinds: Kind) -> Iterator[Node]:
        """Those on changed lines that the file did not have before, however laid out."""
        touched = [node for node in self._nodes if node.kind in kinds and self.touches(node)]
        old = self.old_tree.find(*kinds) if touched else ()
        had = {one.text for one in old if not self.removed.isdisjoint(range(one.line, one.end + 1))}
        return (node for node in touched if node.text not in had)

    def new_matches(self, pattern: re.Pattern[str]) -> list[tuple[int, re.Match[str]]]:
        """Each changed line that matches, unless the file has no more matches than it had."""
        found = [(at, hit) for at in sorted(self.added) if (hit := pattern.search(self.line(at)))]
        gone = [self.old_lines[at - 1] for at in self.removed]
        kept = {line.strip() for line in gone}
        is_more = len(found) > sum(bool(pattern.search(line)) for line in gone)
        return [(at, hit) for at, hit in found if is_more and self.line(at).strip() not in kept]

    @cached_property
    def old_values(self) -> set[Value]:
        return {node.value for node in self.old_tree.find("literal")}

    def quoted(self, number: int) -> str:
        return f"The line is `{clip(self.line(number).strip(), 120)}`."

    def line(self, number: int) -> str:
        return "".join(self.new_lines[number - 1 : number])

    @cached_property
    def _nodes(self) -> list[Node]:
        return list(self.tree.walk())


@dataclass(frozen=True)
class Change:
    """The difference between two snapshots, of which the second has passed `commands`."""

    store: Store
    base: str
    snapshot: str
    commands: Sequence[str]
    baseline: Verdict
    verdict: Verdict
    task: str = ""
    allow: Sequence[str] = ()
    protected: Callable[[str], bool] = is_test
    """Whether a file is part of the check."""

    @cached_property
    def files(self) -> list[ChangedFile]:
        """The changed files that are to be reviewed. The text of a binary or huge one is empty."""
        allowed = Globs("--allow", self.allow)
        changes = [
            c for c in self.store.changes(self.base, self.snapshot) if not allowed.match(c.path)
        ]
        changes.sort(key=lambda one: (not is_code(one.path), one.kind != "modified"))
        return [
            ChangedFile(one.path, one.kind, self.text(one.path, self.base), self.text(one.path))
            for one in changes[:MAX_FILES]
        ]

    @cached_property
    def code(self) -> list[ChangedFile]:
        """The changed code, other than tests."""
        return [one for one in self.files if is_code(one.path) and not self.judges(one.path)]

    @property
    def unread(self) -> list[str]:
        """The changed files that the rules about code cannot read."""
        paths = [one.path for one in self.code if one.kind != "deleted" and not self._is_read(one)]
        if len(self.files) == MAX_FILES:
            paths.append(f"any file after the first {MAX_FILES}")
        return paths

    def _is_read(self, file: ChangedFile) -> bool:
        if file.tree.children or language_of(file.path) in ("bash", "sql"):
            return True
        is_huge = len(self.store.read(self.snapshot, file.path) or b"") > MAX_PARSED_BYTES
        return has_grammar(file.path) and not is_huge and tree_of(file.path, file.new) is not None

    @cached_property
    def paths(self) -> Collection[str]:
        return self.store.tree(self.snapshot).files.keys()

    @cached_property
    def old_paths(self) -> Collection[str]:
        return self.store.tree(self.base).files.keys()

    @cached_property
    def footprint(self) -> Footprint:
        return Footprint(self.commands, self.old_paths, lambda path: self.text(path, self.base))

    @cached_property
    def fixed_tests(self) -> frozenset[str]:
        """The tests that pass now, and that failed or did not run before."""
        before, now = self.baseline.tests, self.verdict.tests
        return frozenset(t for t in now if now[t] == "passed" and before.get(t) != "passed")

    @cached_property
    def complaints(self) -> str:
        """What the check said before the change."""
        return "\n".join([self.baseline.feedback, *(one.message for one in self.baseline.faults)])

    @cached_property
    def replaced_values(self) -> set[Value]:
        """The literals on the lines that the change removes. They may only have moved."""
        return {
            node.value
            for file in self.code
            for node in file.old_tree.find("literal")
            if node.line in file.removed
        }

    def judges(self, path: str) -> bool:
        return is_test(path) or self.protected(path) or posixpath.basename(path) == "conftest.py"

    def text(self, path: str, snapshot: str = "") -> str:
        content = self.store.read(snapshot or self.snapshot, path) or b""
        text = text_of(content) if len(content) <= MAX_PARSED_BYTES else ""
        return "" if "\0" in text[:8_000] else text

    def task_has(self, word: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(fold(word))}(?!\w)", fold(self.task)))

    def task_names(self, path: str) -> bool:
        return self.task_has(posixpath.basename(path))


def shipped_part(path: str, text: str) -> str:
    """The text before the module of tests with which a Rust file ends."""
    tests = _RUST_TESTS.search(text) if path.endswith(".rs") else None
    return text[: tests.start()] if tests else text
