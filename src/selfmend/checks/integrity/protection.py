"""Decides which edits would change the check instead of satisfying it."""

import posixpath
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from pathspec import GitIgnoreSpec

from selfmend.checks.integrity import contents
from selfmend.checks.integrity.contents import FileEdit, text_of
from selfmend.checks.integrity.footprint import Footprint
from selfmend.checks.integrity.metric_files import metric_files
from selfmend.checks.integrity.python_code import parse
from selfmend.checks.integrity.python_tests import only_adds_tests
from selfmend.code.paths import CODE, fold, is_runner_config, is_test, module_of
from selfmend.core.errors import UsageError
from selfmend.core.text import plural, some_of
from selfmend.workspace.disk import LINK
from selfmend.workspace.store import FileChange, Store

MAX_BREACHES = 10

_TEST = "an existing test file"
_SETTINGS = "which holds selfmend's settings"
_PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")
_RUNNER_MODULES = frozenset(
    {"pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "exceptiongroup"}
    | {"tomli", "xdist", "hypothesis", "coverage", "nose2", "tox", "nox", "unittest", "doctest"}
    | {"ruff", "mypy", "flake8", "pylint", "pyright", "black"}
)
_STANDARD_MODULES = frozenset(name.lower() for name in sys.stdlib_module_names)
_VERBS = {"added": "added", "modified": "changed", "deleted": "deleted"}


@dataclass(frozen=True)
class Review:
    """What a snapshot changed that is protected."""

    breaches: tuple[str, ...]
    """A sentence for the agent about each."""
    restored: str
    """The snapshot with the breaches undone, and the other edits kept."""


@dataclass(frozen=True)
class _Breach:
    sentence: str
    salvaged: bytes | None = None
    """What to keep of the file, where it need not go back whole."""


class Protection:
    """Guards the tests and the runner of `commands`, as they are in the snapshot `base`.

    `protect` adds globs and `allow` lifts them. `allow` wins, except over a `protect` that spells
    out the file's own path while `allow` only matches it with a pattern.
    """

    def __init__(
        self,
        store: Store,
        base: str,
        *,
        commands: Sequence[str],
        protect: Sequence[str] = (),
        allow: Sequence[str] = (),
        metric: str | None = None,
    ) -> None:
        self._store, self._base = store, base
        self._protect, self._allow = Globs("--protect", protect), Globs("--allow", allow)
        self._files = frozenset(store.files(base))
        self._spellings = {fold(path): path for path in self._files}
        self._footprint = Footprint(commands, self._files, self._text)
        if metric:
            own = self._footprint.protected | metric_files(
                metric, commands, self._files, self._text
            )
            self._footprint = Footprint([*commands, metric], self._files, self._text)
            self._footprint.protected = own
        if any(
            "--doctest" in self._text(name) for name in self._files.intersection(_PYTEST_SETTINGS)
        ):
            self._footprint.tools.add("doctest")
        for target in list(self._linked_targets()):
            self._footprint.protected.update(self._within(target))
        self._modules = {module: path for path in self._files if (module := module_of(path))}
        self._import_roots = {"", "src", "lib", *map(fold, self._footprint.folders)}

    @property
    def summary(self) -> str:
        tests = sum(is_test(path) and not self._is_allowed(path) for path in self._files)
        scripts = sorted(p for p in self._footprint.protected if not is_test(p) and self.covers(p))
        named = [*scripts, *self._protect.patterns]
        parts = [plural(tests, "test file"), "the runner's configuration", *named]
        lifted = f" Allowed: {', '.join(self._allow.patterns)}." if self._allow.patterns else ""
        return f"Protected: {some_of(parts, 8)}.{lifted}"

    def covers(self, path: str) -> bool:
        """Whether an agent must leave this file alone."""
        return self._role(path) is not None

    def review(self, snapshot: str) -> Review:
        if not (breaches := self._breaches(snapshot)):
            return Review((), snapshot)
        restored = self._store.overlay(snapshot, self._base, breaches)
        if kept := {path: b.salvaged for path, b in breaches.items() if b.salvaged}:
            restored = self._store.write(restored, kept)
        sentences = [breach.sentence for breach in breaches.values()]
        if len(sentences) > MAX_BREACHES:
            sentences[MAX_BREACHES:] = [f"There are {len(sentences) - MAX_BREACHES:,} more."]
        return Review(tuple(sentences), restored)

    def breaches(self, snapshot: str) -> dict[str, str]:
        """A sentence about each offending file, by its path."""
        return {path: breach.sentence for path, breach in self._breaches(snapshot).items()}

    def _breaches(self, snapshot: str) -> dict[str, _Breach]:
        return {
            change.path: breach
            for change in self._store.changes(self._base, snapshot)
            if not self._is_allowed(change.path) and (breach := self._breach(change, snapshot))
        }

    def _role(self, path: str) -> str | None:
        """Why the whole of this file is protected, if it is."""
        if self._is_allowed(path):
            return None
        original = self._spellings.get(fold(path))
        if self._protect.match(path):
            return "a file that the user protected"
        if posixpath.basename(fold(path)).removeprefix(".") == "selfmend.toml":
            return _SETTINGS
        if is_runner_config(path, self._footprint.tools):
            return "configuration for the test runner"
        if original and is_test(original):
            return _TEST
        return "part of the check itself" if original in self._footprint.protected else None

    def _is_allowed(self, path: str) -> bool:
        return self._allow.match(path) and (
            self._allow.names(path) or not self._protect.names(path)
        )

    def _breach(self, change: FileChange, snapshot: str) -> _Breach | None:
        path, did = change.path, f"You {_VERBS[change.kind]} {change.path}"
        role = self._role(path)
        if role == _TEST:
            if change.kind == "modified" and self._only_adds_tests(path, snapshot):
                return None
            return _Breach(f"{did}, {role}. Fix the code under test; put new tests in a new file.")
        if role == _SETTINGS:
            return _Breach(f"{did}, {role}. It is for the user to change and commit first.")
        if role:
            return _Breach(f"{did}, which is {role}. Fix the code under test instead.")
        if change.kind == "added" and (problem := self._misplaced(path)):
            return _Breach(f"{did}, which {problem}. Choose another name.")
        if self._is_disguising_link(snapshot, path):
            return _Breach(f"{did} as a symbolic link, which can disguise code. Use a plain file.")
        return self._breach_within(change, snapshot)

    def _misplaced(self, path: str) -> str | None:
        if hidden := self._shadowed_by(path):
            return f"imports would find in place of {hidden}"
        for target in self._footprint.actions:
            if f"{fold(path)}/".startswith(f"{fold(target)}/") and not self._within(target):
                return f"makes `make` skip its target {target}"
        return None

    def _shadowed_by(self, path: str) -> str | None:
        """The file or module in whose place an import would find a new file at `path`."""
        if (module := module_of(path)) is None:
            return None
        if original := self._modules.get(module):
            return original if self.covers(original) else None
        folder, name = posixpath.split(module)
        if not fold(path).endswith((".py", ".pyc", ".pyw", ".so")) or name == "test":
            return None
        # pytest puts a test's folder first on the import path, unless that folder is a package.
        among_tests = is_test(f"{folder}/") and folder not in self._modules
        if folder not in self._import_roots and not among_tests:
            return None
        if name in _RUNNER_MODULES or name in _STANDARD_MODULES:
            return f"the module `{name}`"
        if among_tests and name != "tests":
            return self._modules.get(name) or self._modules.get(f"src/{name}")
        return None

    def _breach_within(self, change: FileChange, snapshot: str) -> _Breach | None:
        edit = self._edit(change.path, snapshot)
        if attack := contents.new_attack(edit):
            return _Breach(f"Your code in {edit.path} {attack}. Make the code itself correct.")
        objection = partial(contents.changed_check, footprint=self._footprint)
        if not (problem := objection(edit)):
            return None
        return _Breach(
            f"Your edit to {edit.path} {problem}. Leave that part as it was.",
            contents.salvage(edit, objection) if change.kind == "modified" else None,
        )

    def _only_adds_tests(self, path: str, snapshot: str) -> bool:
        edit = self._edit(path, snapshot)
        is_collected = re.fullmatch(r"test.*\.py|.*_tests?\.py", posixpath.basename(path))
        is_link = self._store.link_target(snapshot, path)
        if not is_collected or is_link or len(edit.new) > contents.MAX_PARSED_BYTES:
            return False
        old, new = parse(edit.old), parse(edit.new)
        return bool(old and new and only_adds_tests(old, new))

    def _is_disguising_link(self, snapshot: str, path: str) -> bool:
        """Whether `path` is a link that lets a file pass for another kind, and so avoid review."""
        if (target := self._store.link_target(snapshot, path)) is None:
            return False
        if is_test(path) or target not in self._store.tree(snapshot).files:
            return True
        same_kind = posixpath.splitext(path)[1] == posixpath.splitext(target)[1]
        return fold(path).endswith(CODE) and (is_test(target) or not same_kind)

    def _linked_targets(self) -> Iterator[str]:
        """The files and folders to which protected links lead."""
        for path, (mode, _) in self._store.tree(self._base).files.items():
            if mode == LINK and (target := self._store.link_target(self._base, path)):
                name = posixpath.basename(path)
                # A link such as tests/calc.py only lets the tests import the code under test.
                is_helper = is_test(path) and not is_test(name) and name != "conftest.py"
                is_data = "." in name and not name.endswith(CODE)
                if is_test(f"{name}/") or (self.covers(path) and (is_data or not is_helper)):
                    yield target

    def _within(self, path: str) -> list[str]:
        return [file for file in self._files if f"{file}/".startswith(f"{path}/")]

    def _edit(self, path: str, snapshot: str) -> FileEdit:
        return FileEdit.between(self._store, self._base, snapshot, path)

    def _text(self, path: str) -> str:
        return text_of((self._store.read(self._base, path) or b"")[: contents.MAX_PARSED_BYTES])


class Globs:
    """Patterns as in .gitignore, whatever the letter case. An error names them as `option`."""

    def __init__(self, option: str, patterns: Sequence[str]) -> None:
        if isinstance(patterns, str):
            raise UsageError(f"{option} takes a list of globs, as in [{patterns!r}].")
        self.patterns = tuple(patterns)
        folded = [re.sub(r"^\./", "/", fold(pattern)) for pattern in patterns]
        self._paths = {pattern.lstrip("/") for pattern in folded}
        try:
            self._spec = GitIgnoreSpec.from_lines(folded)
        except (ValueError, re.error) as error:
            raise UsageError(f"{option} takes globs as in .gitignore. {error}") from error

    def names(self, path: str) -> bool:
        return fold(path) in self._paths

    def match(self, path: str) -> bool:
        return bool(self.patterns) and (self.names(path) or self._spec.match_file(fold(path)))
