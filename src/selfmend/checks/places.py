"""Finds where a check looks for tests, so that new ones are written where it will run them."""

import posixpath
from collections.abc import Callable, Collection, Iterable

from selfmend.checks.integrity.footprint import Footprint, invocations
from selfmend.code.paths import is_code, is_test

_HAVE_SUBCOMMAND = ("npm", "pnpm", "yarn", "make", "just", "cargo", "go", "mvn", "gradle")


def named_files(command: str, files: Collection[str], read: Callable[[str], str]) -> list[str]:
    """The test files that the check, or a script of it, lists. None if it also searches for more.

    A runner may name one by its path, its module (`tests.test_a`), or its target (`--test a`).
    """
    footprint = Footprint([command], files, read)
    scripts = (script for script, _ in footprint.followed)
    words = {
        word.rpartition("=")[2].partition("::")[0].removeprefix("./").rstrip("/")
        for script in scripts
        for call in invocations(script)
        if call.program not in ("cd", "pushd")
        for word in call.words
        if word != "test" or call.program not in _HAVE_SUBCOMMAND
    }
    tests = [path for path in files if is_test(path) and is_code(path)]
    tests = [path for path in tests if not path.endswith((".sh", "conftest.py", "__init__.py"))]
    paths = {posixpath.join(folder, word) for folder in footprint.folders for word in words}
    if any(posixpath.dirname(path) in paths - {""} for path in tests):
        return []
    return sorted(path for path in tests if path in paths or _is_module_in(path, words))


def _is_module_in(path: str, words: Collection[str]) -> bool:
    stem, ending = posixpath.splitext(path)
    if ending == ".py":
        return any(f"{word}.".startswith(stem.replace("/", ".") + ".") for word in words)
    return ending in (".rs", ".java") and posixpath.basename(stem) in words


def ran_in(path: str, tests: Iterable[str]) -> bool:
    """Whether one of these ids is that of a test in the file."""
    module = posixpath.splitext(path)[0].replace("/", ".")
    return any(test.startswith((f"{path}::", f"{module}.")) for test in tests)
