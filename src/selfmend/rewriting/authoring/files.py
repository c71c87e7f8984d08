"""The project's files, as far as a command, a function or an error names them."""

import codecs
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from posixpath import basename

from selfmend.core.encodings import charset_of, plain_newlines
from selfmend.workspace.disk import folders_of

READ_BYTES = 20_000
NEAR = 0.8
INTERPRETERS = {".sh": "sh", ".bash": "bash", ".py": "python3", ".js": "node", ".rb": "ruby"}
_WORD = re.compile(r"(?:(?<![\w)}:/~])/)?[\w.*][\w./*-]*")
"""It keeps the slash that begins an absolute path, but not the one in `$(pwd)/file`."""


@dataclass(frozen=True)
class Files:
    root: Path
    paths: Sequence[str]
    """Without the plan's own. No other file is read, so an ignored one never reaches a prompt."""
    redact: Callable[[str], str]

    @cached_property
    def folders(self) -> set[str]:
        return folders_of(self.paths)

    def __contains__(self, path: str) -> bool:
        return path in self._readable

    def exists(self, path: str) -> bool:
        # Unlike `Path.exists`, this raises nothing for a word that is too long to be a name.
        return bool(self.within(path)) if "*" in path else os.path.exists(self.root / path)  # noqa: PTH110

    def named_in(self, text: str) -> list[str]:
        """The words of the text that are files or folders, or that look like paths."""
        words = (word.removeprefix("/") for word in _words(text))  # As in `folder + "/file"`.
        known = (one for one in words if _is_path(one) or one in self or one in self.folders)
        return list(dict.fromkeys(known))

    def within(self, name: str) -> list[str]:
        """The files that a path, a folder or a glob stands for."""
        if name in self:
            return [name]
        return [one for one in self.paths if fnmatchcase(one, name) or one.startswith(f"{name}/")]

    def near(self, path: str) -> list[str]:
        """Those of the same name in another folder, and then those that are spelt alike."""
        known = [*self.paths, *sorted(self.folders)]
        namesakes = [one for one in known if basename(one).lower() == basename(path).lower()]
        namesakes.sort(key=lambda one: -len({*one.split("/")} & {*path.split("/")}))
        return list(dict.fromkeys([*namesakes[:2], *get_close_matches(path, known, 2, NEAR)]))

    def text(self, path: str) -> str:
        """The start of a text file. It is redacted here, since a later cut could split a secret."""
        data = self._head(path)
        text = data.decode(charset_of(data), errors="replace")
        return "" if "\0" in text else self.redact(plain_newlines(text))

    def is_empty(self, path: str) -> bool:
        file = self.root / path
        return file.is_file() and not file.stat().st_size

    def has_byte_order_mark(self, path: str) -> bool:
        return self._head(path).startswith(codecs.BOM_UTF8)

    def with_scripts(self, text: str) -> str:
        """The text, followed by those of the scripts that it names."""
        return "\n".join([text, *map(self.text, filter(is_script, self.named_in(text)))])

    def _head(self, path: str) -> bytes:
        file = self.root / path
        if path not in self or file.is_symlink():
            return b""
        try:
            with file.open("rb") as opened:
                return opened.read(READ_BYTES)
        except OSError:
            return b""

    @cached_property
    def _readable(self) -> frozenset[str]:
        return frozenset(self.paths)


def is_script(path: str) -> bool:
    return path.endswith(tuple(INTERPRETERS))


def paths_in(text: str) -> Iterator[str]:
    return filter(_is_path, _words(text))


def _is_path(word: str) -> bool:
    return bool(re.search(r"./|\.[A-Za-z]", word))


def _words(text: str) -> Iterator[str]:
    words = (word.rstrip("./").removeprefix("./") for word in _WORD.findall(text))
    return (word for word in words if 0 < len(word) < 200)
