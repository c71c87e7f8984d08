"""Which files belong to the holdout: a second check that the agent never sees."""

import glob
import os
import re
import shlex
from pathlib import Path, PurePosixPath

from selfmend.code.paths import is_test
from selfmend.workspace.store import Store
from selfmend.workspace.surroundings import Hidden


class Holdout:
    """Its files are those under the paths that its command names."""

    def __init__(self, root: Path, command: str, visible: str) -> None:
        self.command = command
        absolute = (word for word in _words(command) if word.startswith("/"))
        self.outside = tuple(filter(os.path.exists, absolute))
        self._paths = _named(command, root)
        self._shared = _named(visible, root)

    @property
    def hidden(self) -> Hidden:
        return Hidden(self.holds, frozenset(self._paths))

    def holds(self, file: str) -> bool:
        return any(self._claims(path, file) for path in self._paths)

    def files(self, store: Store, snapshot: str) -> list[str]:
        """Those of a snapshot, but for code that the visible tests use, as in `mypy src`."""
        files = store.files(snapshot)
        tests = (file for file in files if is_test(file) and not self.holds(file))
        sources = (store.read(snapshot, test) or b"" for test in tests)
        words = {word for source in sources for word in re.findall(rb"[\w-]+", source)}
        hidden: set[str] = set()
        for path in self._paths:
            group = [file for file in files if self._claims(path, file)]
            stems = {os.fsencode(PurePosixPath(file).stem) for file in group if not is_test(file)}
            under_test = not stems.isdisjoint(words)
            hidden.update(file for file in group if is_test(file) or not under_test)
        return sorted(hidden)

    def _claims(self, path: str, file: str) -> bool:
        """Whether `path` names the file more closely than the visible check does."""
        rivals = (other for other in self._shared if len(other) >= len(path))
        return _within(file, path) and not any(_within(file, other) for other in rivals)


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = command.split()
    return [word.rpartition("=")[2].partition("::")[0] for word in words]


def _named(command: str, root: Path) -> set[str]:
    """The paths, from the project, that a command names, as paths, patterns or Python modules."""
    named: set[Path] = set()
    for word in filter(None, _words(command)):
        if "*" in word:
            named.update(root / match for match in glob.glob(word, root_dir=root, recursive=True))  # noqa: PTH207
        named.update([root / word, root / f"{word.replace('.', '/')}.py"])
    tidy = (Path(os.path.normpath(path)) for path in named)
    return {os.path.relpath(path, root) for path in tidy if not root.is_relative_to(path)}


def _within(file: str, path: str) -> bool:
    return file == path or file.startswith(f"{path}/")
