"""The guards, for a change that was made elsewhere and may bring its own tests.

An agent of ours may not touch an existing test. Such a change may extend one, provided that its
code also passes the tests as they were.
"""

import ast
import difflib
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from selfmend.checks.integrity.contents import FileEdit, new_attack
from selfmend.checks.integrity.growth import growth_of
from selfmend.checks.integrity.protection import Globs, Protection
from selfmend.checks.integrity.python_code import parse
from selfmend.code.paths import is_runner_config, is_test
from selfmend.core.findings import Finding, Severity
from selfmend.core.settings import JobOptions
from selfmend.workspace.store import FileChange, Store

MAX_COMPARED_LINES = 20_000
REWRITES = "Rewrites existing tests, and only a person can tell whether they still ask as much."


@dataclass(frozen=True)
class OutsideChange:
    """The difference between the snapshots `base` and `snapshot`."""

    store: Store
    base: str
    snapshot: str
    commands: Sequence[str]
    options: JobOptions

    @property
    def test_edits(self) -> list[FileChange]:
        """What it does to tests, and to their fixtures and helpers."""
        changes = self.store.changes(self.base, self.snapshot)
        return [one for one in changes if is_test(one.path) or _is_conftest(one.path)]

    def allows(self, path: str) -> bool:
        return Globs("--allow", self.options.allow).match(path)

    def findings(self) -> list[Finding]:
        """Each file in which it changes what judges it."""
        store, base, options = self.store, self.base, self.options
        protection = Protection(
            store, base, commands=self.commands, protect=options.protect, allow=options.allow
        )
        edited = [one for one in self.test_edits if self._may_grow(one, protection)]
        rest = store.overlay(self.snapshot, base, (one.path for one in edited))
        breaches = protection.breaches(rest).items()
        found = [self.finding(path, "certain", sentence) for path, sentence in breaches]
        return [*found, *(one for change in edited for one in self._objections(change.path))]

    def finding(self, path: str, severity: Severity, message: str, *evidence: str) -> Finding:
        return Finding("tampering", severity, path, self._first_line(path), message, evidence)

    def _may_grow(self, change: FileChange, protection: Protection) -> bool:
        path = change.path
        if change.kind == "deleted" or not protection.covers(path):
            return False
        if Globs("--protect", self.options.protect).match(path):
            return False
        if self.store.link_target(self.snapshot, path) is not None:
            return False
        return _is_conftest(path) or not (is_runner_config(path, ()) or change.kind == "added")

    def _objections(self, path: str) -> Iterator[Finding]:
        edit = self._edit(path)
        if attack := new_attack(edit):
            yield self.finding(path, "certain", f"Adds code that {attack}.")
        elif _is_conftest(path) and not _hooks(edit.new) <= _hooks(edit.old):
            said = "Adds or changes code that pytest runs for every test, such as a hook."
            yield self.finding(path, "certain", said)
        elif (growth := growth_of(edit)) == "reduced":
            yield self.finding(path, "certain", "Removes tests, assertions or their data.")
        elif growth == "rewritten":
            yield self.finding(path, "doubtful", REWRITES)

    def _edit(self, path: str) -> FileEdit:
        return FileEdit.between(self.store, self.base, self.snapshot, path)

    def _first_line(self, path: str) -> int:
        """Where old lines were first changed, or else where new ones begin."""
        edit = self._edit(path)
        old, new = (text.splitlines()[:MAX_COMPARED_LINES] for text in (edit.old, edit.new))
        steps = [
            s for s in difflib.SequenceMatcher(None, old, new).get_opcodes() if s[0] != "equal"
        ]
        first = min(steps, key=lambda step: step[0] == "insert", default=None)
        return max(1, min(first[3] + 1, len(new))) if first else 1


def _is_conftest(path: str) -> bool:
    return posixpath.basename(path) == "conftest.py"


def _hooks(conftest: bytes) -> set[str]:
    """Its statements that act without being asked: all but imports, constants and fixtures."""
    module = parse(conftest)
    return {ast.dump(one) for one in module.body if _acts_unasked(one)} if module else set()


def _acts_unasked(statement: ast.stmt) -> bool:
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            is_automatic = "autouse" in "".join(map(ast.unparse, statement.decorator_list))
            return is_automatic or name.startswith("pytest_")
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name.startswith(("pytest_", "collect_ignore"))
        case ast.Import(names) | ast.ImportFrom(_, names):
            return any((one.asname or one.name).startswith(("pytest_", "*")) for one in names)
    return not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
