"""Finds a holdout's files: the tests that it reaches and that the visible check does not need.

A command reaches a file if it names it, opens it or reports a test in it, so no tool has to be
known. Where that leaves a doubt, the user is asked.
"""

import posixpath
import re
from collections.abc import Collection, Iterable
from functools import cached_property

from selfmend.checks.integrity.reach import Listing, Reach, named_by, words_of
from selfmend.checks.reports.report import LOADING
from selfmend.code.paths import TOOL_FILES, is_code, is_runner_config, is_test, stem_of
from selfmend.core.text import some_of
from selfmend.workspace.disk import folder_of, is_within
from selfmend.workspace.manifests import is_manifest
from selfmend.workspace.withheld import Hidden

_ASSERTION = re.compile(r"\bassert|\bexpect\(|AssertionError|\b(?:exit|SystemExit)[ (]1\b")
_FOR_TESTS = re.compile(r"(?i)(?:^|[/_.-])(?:tests?|checks|hidden|hold_?out|unseen|acceptance)$")


class HoldoutFiles:
    """Compares a holdout with the visible check, after a run of each on all of the project."""

    def __init__(self, holdout: Reach, visible: Reach) -> None:
        self._holdout, self._visible, self._listing = holdout, visible, holdout.listing

    @cached_property
    def paths(self) -> set[str]:
        """The files and folders to hide."""
        folders = {*map(folder_of, self._tests), *self._holdout.named} - {""} - self._listing.paths
        paths = self._tests | set(filter(self._is_own_folder, folders))
        return paths | self._data(paths)

    @property
    def doubt(self) -> str | None:
        """Why `paths` may leave some of the holdout's tests in view."""
        holdout = self._holdout
        if shared := sorted(filter(self._is_shared, self._reported)):
            return f"it has tests in files that the visible check needs too ({some_of(shared, 5)})"
        if broken := sorted(filter(self._loads_for_neither, self._reported)):
            return f"both checks read files that do not load yet ({some_of(broken, 5)})"
        if self._lies_outside:
            return None
        scripts = {file for file in self._tests if file.endswith((".sh", ".bash"))}
        if not self._tests - scripts and holdout.outcomes:
            return "no file has only tests that it runs and the visible check does not"
        if not self._tests - scripts and not holdout.watched and (scripts or self._is_indirect):
            return "it names no tests, and this file system does not record which files are read"
        if not self.paths and self._is_indirect:
            return "it reaches no test file of its own"
        if unsure := sorted(self._unexplained(has_tests=bool(self._tests - scripts))):
            return f"it uses files that may be its tests or the project's ({some_of(unsure, 5)})"
        return None

    def _unexplained(self, *, has_tests: bool) -> set[str]:
        """What only a script of the holdout's leads to, and may be a test or a test's data."""
        holdout = self._holdout
        if not (self.paths or holdout.footprint.programs or holdout.footprint.protected):
            return set()  # It is a tool such as a linter, which opens everything.
        left = {file for file in holdout.opened - self._used if not is_within(file, self.paths)}
        # Where a runner has said which are the tests, what they import is source.
        imported = _words(
            self._listing, filter(is_code, holdout.opened if holdout.outcomes else ())
        )
        code = {file for file in left if self._may_be_test(file) and stem_of(file) not in imported}
        return code if has_tests else code | set(filter(self._is_data, left))

    @cached_property
    def _tests(self) -> set[str]:
        reached = {*self._holdout.opened, *self._reported, *self._claimed}
        return {file for file in reached if self._is_test(file) and not self._is_needed(file)}

    @cached_property
    def _reported(self) -> set[str]:
        return self._holdout.tests.keys() - {""}

    @cached_property
    def _claimed(self) -> set[str]:
        """The files that the holdout names more closely than the visible check does."""
        files = (file for path in self._holdout.named for file in self._listing.under(path))
        return set(filter(self._claims, files))

    def _claims(self, path: str) -> bool:
        return self._holdout.closeness(path) > self._visible.closeness(path)

    @cached_property
    def _visible_tests(self) -> set[str]:
        reported = self._visible.tests.items()
        ran = {file for file, tests in reported if file and set(tests.values()) != {"skipped"}}
        return ran if reported else set(filter(is_test, self._visible.opened))

    @cached_property
    def _used(self) -> set[str]:
        return {*self._visible.opened, *self._visible_tests, *self._visible.footprint.protected}

    def _is_test(self, file: str) -> bool:
        """A test, or a script or a file of data that the holdout names."""
        footprint = self._holdout.footprint
        if file in self._reported or is_test(file) or file in footprint.protected:
            return True
        if file not in self._holdout.named or is_manifest(file):
            return False
        is_started = file in footprint.programs and not self._is_mentioned(file)
        return not is_code(file) or is_started or self._may_be_test(file)

    def _may_be_test(self, file: str) -> bool:
        asserts = is_code(file) and _ASSERTION.search(self._listing.read(file))
        return bool(asserts) and not self._is_mentioned(file)

    def _is_needed(self, file: str) -> bool:
        """Whether it is the visible check's, and not merely among all that a runner collects."""
        if file in self._visible.named:
            return True
        if file in self._visible_tests:
            return file not in self._swept_up
        if file in self._reported:
            return False
        is_named = self._visible.closeness(file) > 0 and file not in self._claimed
        return file in self._used or (is_named and not self._visible.watched)

    @cached_property
    def _swept_up(self) -> set[str]:
        """The holdout's tests that the visible check runs only as it runs all, as `pytest` does."""
        has_own = any(map(self._own_tests, self._reported))
        part = self._claimed | (set() if has_own else self._reported)
        return part & self._visible_tests if self._visible_tests - part else set()

    def _own_tests(self, file: str) -> set[str]:
        """Those in the file that the holdout runs and the visible check does not."""
        if not self._visible.outcomes and (file in self._used or file in self._visible.named):
            return set()
        theirs = self._visible.tests.get(file, {})
        ours = (test for test, outcome in self._holdout.tests[file].items() if outcome != "skipped")
        return {test for test in ours if theirs.get(test, "skipped") == "skipped"}

    def _is_shared(self, file: str) -> bool:
        if self._own_tests(file):
            is_imported = file in self._used and (not is_test(file) or self._is_mentioned(file))
            return file not in self._tests or is_imported
        theirs = self._visible.tests.get(file, {}).keys() - self._holdout.tests[file].keys()
        return bool(theirs) and file in self._swept_up and file not in self._claimed

    def _loads_for_neither(self, file: str) -> bool:
        """Then a marker or a filter cannot have shown whose tests it has."""
        holdout, visible = self._holdout, self._visible
        both = holdout.tests[file].keys() & visible.tests.get(file, {}).keys()
        by_path = holdout.closeness(file) != visible.closeness(file) or file in visible.named
        is_broken = any(test.endswith(LOADING) for test in both)
        return is_broken and not by_path and self._tests.isdisjoint(self._claimed)

    def _is_own_folder(self, folder: str) -> bool:
        """Whether it holds only the holdout's tests and what belongs to them."""
        files = self._listing.under(folder)
        if not files:  # It is too large to have been copied, or lies around the project.
            return self._claims(folder) and bool(_FOR_TESTS.search(folder))
        rest = [file for file in files if file not in self._tests]
        if any(file in self._visible_tests or file in self._visible.named for file in rest):
            return False
        is_for_tests = _FOR_TESTS.search(folder) or is_test(f"{folder}/")
        if not is_for_tests and any(map(self._is_source, rest)):
            return False
        # A runner that only passed through has opened the tests' helpers too.
        passed_through = any(file in self._used for file in files if file in self._tests)
        is_needed = not passed_through and any(map(self._is_needed, rest))
        return not is_needed and not any(f in self._used and self._is_mentioned(f) for f in rest)

    def _is_source(self, file: str) -> bool:
        is_own_code = is_code(file) and not is_test(file) and not is_runner_config(file, ())
        return is_own_code and bool(self._listing.read(file).strip())

    def _is_data(self, file: str) -> bool:
        is_settings = is_manifest(file) or is_runner_config(file, TOOL_FILES)
        return not (is_code(file) or is_settings or file in self._holdout.footprint.makefiles)

    def _data(self, hidden: Collection[str]) -> set[str]:
        """What only the holdout opens, and only its hidden files name."""
        opened = {file for file in self._holdout.opened if not is_within(file, hidden)}
        ours = _words(self._listing, self._tests)
        others = _words(self._listing, filter(is_code, opened))
        return {
            file
            for file in opened - self._used
            if self._is_data(file) and stem_of(file) not in others
            if stem_of(file) in ours or posixpath.basename(folder_of(file)) in ours - others
        }

    def _is_mentioned(self, file: str) -> bool:
        """Whether the visible tests speak of it, though they may not get as far as to open it."""
        return stem_of(file) in self._visible_words

    @cached_property
    def _visible_words(self) -> set[str]:
        tests = self._visible_tests or set(filter(is_test, self._listing.paths)) - self._reported
        return _words(self._listing, tests - self._claimed or self._visible_tests) - {"__init__"}

    @property
    def _lies_outside(self) -> bool:
        """Whether it names tests by a path that leaves the project, and has none within."""
        named = (path for path in self._holdout.named if path.startswith("../"))
        return any(not re.search(r"/s?bin/|^[./]+dev/", path) for path in named) and not self._tests

    @property
    def _is_indirect(self) -> bool:
        """Whether a file decides what it runs, as for `make`, so that it may hold tests itself."""
        holdout, command = self._holdout, self._holdout.commands[0]
        footprint, words = holdout.footprint, words_of(command)
        if len(footprint.followed) > 1:
            return True
        if "." in words or any(named_by(command, self._listing.root)):
            return False
        return not all(map(is_code, holdout.opened)) if holdout.watched else len(words) > 1


def as_hidden(paths: Collection[str], listing: Listing, tracked: Collection[str]) -> Hidden:
    """These paths, with the names by which copies and compiled forms of their code are known.

    `tracked` are the snapshot's files. A name that one of the others has too tells nothing.
    """
    code = {file for path in paths for file in listing.under(path) if is_code(file)}
    others = [file for file in tracked if is_code(file) and file not in code]
    stems = {name for file in code for name in _stems(file) if stem_of(file) != "__init__"}
    named = Hidden((), tuple(sorted(stems - {name for file in others for name in _stems(file)})))
    compiled = (file for file in tracked if not is_code(file) and named.is_leftover(file))
    return named | Hidden((*paths, *compiled))


def _stems(file: str) -> tuple[str, str]:
    return stem_of(file), f"{posixpath.basename(folder_of(file))}/{stem_of(file)}"


def _words(listing: Listing, files: Iterable[str]) -> set[str]:
    return {word for file in files for word in re.findall(r"[\w-]+", listing.read(file))}
