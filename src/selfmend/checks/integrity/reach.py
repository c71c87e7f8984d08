"""What a check's commands do with a project: the paths that they name, open and have tests in."""

import glob
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from selfmend.checks.comparison import family
from selfmend.checks.integrity.footprint import Footprint
from selfmend.checks.reports.files import read_bounded
from selfmend.checks.reports.report import LOADING, NOT_RUN
from selfmend.code.paths import is_code, is_test
from selfmend.core.check import TestOutcome
from selfmend.core.text import shell_words
from selfmend.workspace.disk import parents

_EXCLUDES = re.compile(r"--?(?:ignore|deselect|exclude|omit|skip|testPathIgnore)[\w-]*(?:=|$)")


class Listing:
    """The project's files, ignored ones among them, by their paths from its root."""

    def __init__(self, root: Path, paths: Collection[str]) -> None:
        self.root, self.paths = root, frozenset(paths)
        self.read = cache(self._read)

    def _read(self, path: str) -> str:
        return read_bounded((self.root / path).resolve()).decode(errors="replace")

    def under(self, path: str) -> Sequence[str]:
        return self._by_folder.get(path) or ([path] if path in self.paths else [])

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path in self.paths:
            for folder in parents(path):
                files[folder].append(path)
        return files


@dataclass(frozen=True)
class Reach:
    """Some commands, and what was seen of one run of them."""

    listing: Listing
    commands: Sequence[str]
    opened: frozenset[str] = frozenset()
    outcomes: Mapping[str, TestOutcome] = field(default_factory=dict)
    watched: bool = False
    """Whether `opened` is known. Some file systems do not record reads."""

    @cached_property
    def footprint(self) -> Footprint:
        return Footprint(self.commands, self.listing.paths, self.listing.read)

    @cached_property
    def named(self) -> set[str]:
        """The paths that the commands name, also in the scripts and recipes that they lead to."""
        root, footprint = self.listing.root, self.footprint
        return {
            path
            for script, start in footprint.followed
            for folder in (footprint.folders if re.search(r"\b(?:cd|pushd) ", script) else {start})
            for path in named_by(script, root, folder)
        }

    def closeness(self, file: str) -> int:
        """The length of the longest named path that holds the file, or 0."""
        return next((len(path) for path in (file, *parents(file)) if path in self.named), 0)

    @cached_property
    def tests(self) -> dict[str, dict[str, TestOutcome]]:
        """The reported tests, by file. Those whose file is not known are under ``""``."""
        found: dict[str, dict[str, TestOutcome]] = defaultdict(dict)
        for test, outcome in self.outcomes.items():
            test = test.removesuffix(NOT_RUN)
            found[self._file_of(test.removesuffix(LOADING))][family(test)] = outcome
        return dict(found)

    def _file_of(self, test: str) -> str:
        """By the path or the module in a test's id, or else by a search for its title."""
        head = test.partition("::")[0]
        if is_code(head) and os.path.isfile(self.listing.root / head):  # noqa: PTH113
            return head
        parts = head.split(".")
        for module in ("/".join(parts[:end]) for end in range(len(parts), 0, -1)):
            if len(files := self._modules.get(module, [])) == 1:
                return files[0]
        title = re.split(r"::| > ", test)[-1]
        title = title if " " in title else re.sub(r"[/[(].*", "", title).rpartition(".")[2]
        pattern = re.compile(rf"(?<!\w){re.escape(title)}(?!\w)")
        for group in self._sources if title else ():
            texts = ((file, self.listing.read(file)) for file in group)
            if files := [file for file, text in texts if title in text and pattern.search(text)]:
                return files[0] if len(files) == 1 else ""
        return ""

    @cached_property
    def _sources(self) -> tuple[list[str], list[str]]:
        """The code that may hold the tests: what is named like tests, and then the rest."""
        code = sorted(filter(is_code, self.opened if self.watched else self.listing.paths))
        return list(filter(is_test, code)), [file for file in code if not is_test(file)]

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        """Files in languages whose tests' ids start with a module, by each name for that."""
        files = defaultdict(list)
        for file in (file for group in self._sources for file in group):
            stem, ending = posixpath.splitext(file)
            parts = stem.split("/") if ending in (".py", ".java", ".kt", ".scala") else []
            for start in range(len(parts)):
                files["/".join(parts[start:])].append(file)
        return files


def words_of(script: str) -> list[str]:
    """The words that may be paths, less those that the script tells a tool to leave out."""
    words = shell_words(script)
    kept = (
        word
        for before, word in zip(["", *words], words, strict=False)
        if not (_EXCLUDES.match(word) or (_EXCLUDES.match(before) and "=" not in before))
    )
    return [word.rpartition("=")[2].partition("::")[0] for word in kept]


def named_by(script: str, root: Path, folder: str = "") -> Iterator[str]:
    """What exists of the paths, patterns and Python modules that a script names in `folder`."""
    start = root / folder
    for word in filter(None, words_of(script)):
        word = re.sub(r"^\$\{?\w+\}?/", "", word)  # Most often, it holds the project's folder.
        names = [word, f"{word.replace('.', '/')}.py"]
        if "*" in word and not word.startswith("/") and word.strip("*/"):
            names += glob.glob(word, root_dir=start, recursive=True)  # noqa: PTH207
        for place in filter(os.path.exists, (os.path.normpath(start / name) for name in names)):
            for path in map(Path, {place, os.path.realpath(place)}):
                if not root.is_relative_to(path):
                    yield os.path.relpath(path, root)
