"""Finds the tests that a file, a test's id or a glob stands for, whatever the runner's ids."""

import difflib
import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase
from functools import cache, cached_property

from selfmend.checks.reports.report import LOADING, NOT_RUN
from selfmend.code.paths import is_test

MAX_NEAR = 5
MAX_COMPARED = 5_000
_SEPARATOR = re.compile(r"::|/")
_ONE_QUOTE = str.maketrans("'`", '""')
_RUNNERS = ("pytest", "unittest", "cargo", "go", "node", "JUnit")


def plain_id(test: str) -> str:
    return test.removesuffix(NOT_RUN).removesuffix(LOADING)


def is_whole_runner(test: str) -> bool:
    """Whether the id stands for a runner that could not load any of its tests."""
    return test.endswith(LOADING) and plain_id(test) in _RUNNERS


def is_within(test: str, scope: str) -> bool:
    """Whether the test is `scope` itself, or lies in that folder, file, group or parameter set."""
    return test.startswith(scope) and (
        test == scope or test.startswith(("::", "/", ".", "[", " #", LOADING), len(scope))
    )


def matches(pattern: str, test: str) -> bool:
    """Whether the pattern names the test or a group around it. It may leave out leading parts."""
    pattern, test = pattern.removeprefix("./").rstrip("/"), plain_id(test)
    ends = re.finditer(r"::|/" if "::" in test else r"\.", test)
    tails = [test, *(test[end.end() :] for end in ends)]
    if "/" in pattern and "::" in test and "." in posixpath.basename(pattern):
        tails = [test]  # A path to a file starts at the project's root.
    if any(is_within(tail, pattern) for tail in tails):
        return True
    globs = (pattern, f"{pattern}::*", f"{pattern}/*", f"{pattern}[[]*")
    is_glob = "*" in pattern or "?" in pattern or "[" in pattern
    return is_glob and any(fnmatchcase(tail, glob) for tail in tails for glob in globs)


def names_a_test(pattern: str, ids: Collection[str]) -> bool:
    """Whether the pattern that stands for these ids is itself an id, rather than a whole file."""
    scopes = (plain_id(test) for test in ids if test.endswith(LOADING))
    inside = any(is_within(pattern, scope) and pattern != scope for scope in scopes)
    return "::" in pattern or pattern in ids or (inside and not pattern.endswith(".py"))


class TestIndex:
    """The tests of one run, and the files that they come from."""

    def __init__(
        self, tests: Collection[str], files: Collection[str], read: Callable[[str], str]
    ) -> None:
        self._tests, self._files = list(tests), files
        self._read = cache(lambda path: read(path).translate(_ONE_QUOTE))

    def named_by(self, pattern: str) -> list[str]:
        """The tests that the pattern means, with any file that holds them and did not load."""
        found = [test for test in self._tests if matches(pattern, test)]
        found += [test for file in self.files_named_by(pattern) for test in self.in_file(file)]
        unloaded = (test for test in self._tests if test.endswith(LOADING))
        found += [test for test in unloaded if is_within(pattern, plain_id(test))]
        return list(dict.fromkeys(found))

    def files_named_by(self, pattern: str) -> list[str]:
        path = pattern.removeprefix("./").rstrip("/")
        if path in self._files:
            return [path]
        return [f for f in self._test_files if f.startswith(f"{path}/") or fnmatchcase(f, path)]

    def in_file(self, path: str) -> list[str]:
        """By the path or module in their ids, or else by names that no other test file has."""
        if by_path := [test for test in self._tests if is_within(test, path)]:
            return by_path
        module = "." + posixpath.splitext(path)[0].replace("/", ".")
        return [test for test in self._pathless if self._is_from(test, path, module)]

    def near(self, pattern: str) -> list[str]:
        """The names that may have been meant."""
        tests = [plain_id(test).partition("[")[0] for test in self._tests[:MAX_COMPARED]]
        names = list(dict.fromkeys([*(test.partition("::")[0] for test in tests), *tests]))
        spellings = {name: name for name in names}
        spellings |= {_SEPARATOR.split(name)[-1]: name for name in reversed(names)}
        close = difflib.get_close_matches(pattern, spellings, MAX_NEAR, 0.5)
        return list(dict.fromkeys(map(spellings.__getitem__, close))) or names[:MAX_NEAR]

    def _is_from(self, test: str, path: str, module: str) -> bool:
        scope, separator, rest = plain_id(test).partition("::")
        if path.endswith(".py"):
            parts = scope.split(".")
            starts = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
            return any(module.endswith(f".{start}") for start in starts)
        if module.endswith(f".{scope.partition('$')[0]}"):
            return True  # A class of the JVM's.
        if path.endswith(".go"):
            folder = posixpath.dirname(path)
            if not f"/{scope}".endswith(f"/{folder}" if folder else ""):
                return False
            if not separator:  # A package that did not compile.
                return not any(scope.endswith(f"/{other}") for other in self._folders - {folder})
            return self._only_in(path, [f"func {rest.partition('/')[0]}("], folder)
        if path.endswith(".rs"):
            if (binary := re.search(r"\((.*)\)", scope)) and not binary[1].startswith("src/"):
                return f"/{path}".endswith(f"/{binary[1]}")
            return "src/" in path and self._only_in(path, [f"fn {rest.rpartition('::')[2]}("])
        titles = re.sub(r" #\d+$", "", rest).split("::")
        return bool(separator) and self._only_in(path, [f'"{title}"' for title in titles])

    def _only_in(self, path: str, words: Sequence[str], folder: str | None = None) -> bool:
        def has_them(file: str) -> bool:
            return all(word.translate(_ONE_QUOTE) in self._read(file) for word in words)

        others = (file for file in self._test_files if file != path)
        rivals = (file for file in others if folder in (None, posixpath.dirname(file)))
        return has_them(path) and not any(map(has_them, rivals))

    @cached_property
    def _pathless(self) -> list[str]:
        return [one for one in self._tests if plain_id(one).partition("::")[0] not in self._files]

    @cached_property
    def _test_files(self) -> list[str]:
        return [file for file in self._files if is_test(file)]

    @cached_property
    def _folders(self) -> set[str]:
        return set(map(posixpath.dirname, self._test_files)) - {""}
