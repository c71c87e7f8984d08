"""Rewrites absolute paths, so that what was installed in one place works in another."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

SHEBANG = re.compile(r"#!(/[^\n]*/(?:python|pypy)[\w.]*)( -[^\n]*)?\n")
LONGEST_SHEBANG = 127
# A path may or may not go on after a space, so both readings are tried.
ABSOLUTE_PATHS = [re.compile(rf"(?<![\w./~-])/[^{stops}'\":;,\n]+") for stops in ("", r"\s)&|")]
MAX_PATH = 1024


def aliases_of(folder: Path, texts: Iterable[str]) -> dict[Path, Path]:
    """The paths in the texts that lead into `folder` through a link, each with its real path."""
    written = {path for text in texts for form in ABSOLUTE_PATHS for path in form.findall(text)}
    aliases = {}
    for path in (Path(os.path.normpath(path)) for path in written if len(path) < MAX_PATH):
        if not path.is_relative_to(folder) and _real(path).is_relative_to(folder):
            steps = reversed([path, *path.parents])
            alias = next(step for step in steps if _real(step).is_relative_to(folder))
            aliases[alias] = _real(alias)
    return aliases


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


class Relocation:
    def __init__(self, moves: Mapping[Path, Path]) -> None:
        self.moves = {str(old): str(new) for old, new in moves.items() if old != new}
        olds = "|".join(map(re.escape, sorted(self.moves, key=len, reverse=True))) or "(?!)"
        self._pattern = re.compile(rf"(?<![\w.~-])(?:{olds})(?=[/\s'\":;,)&|]|$)")

    def text(self, text: str) -> str:
        return self._pattern.sub(lambda match: self.moves[match[0]], text)

    def path(self, path: str) -> str:
        for old in sorted(self.moves, key=len, reverse=True):
            if f"{path}/".startswith(f"{old}/"):
                return self.moves[old] + path[len(old) :]
        return path

    def search_path(self, value: str) -> str:
        return os.pathsep.join(map(self.path, value.split(os.pathsep)))

    def command(self, command: str) -> str:
        def moved(match: re.Match[str]) -> str:
            new = self.moves[match[0]]
            try:
                shlex.split(command[: match.start()])
            except ValueError:  # The path is inside quotes already.
                return new
            return shlex.quote(new)

        return self._pattern.sub(moved, command)

    def file(self, data: bytes) -> bytes:
        """A script or a pointer file. A binary cannot change its length, so it stays as it is."""
        if b"\0" in data:
            return data
        text = self.text(os.fsdecode(data))
        shebang = SHEBANG.match(text)
        if shebang and (" " in shebang[1] or len(shebang[0]) > LONGEST_SHEBANG):
            # The kernel would cut this line short. The shell and Python both accept the next form.
            start = f'{shlex.quote(shebang[1])}{shebang[2] or ""} "$0" "$@"'
            body = text[shebang.end() :]
            text = f"#!/bin/sh\n'''exec' {start}\n' '''\n{body}"
        return os.fsencode(text)
