"""Reads a shell script far enough to see which programs it starts. Nothing is run."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*+)
      | (?P<redirect>\d?(?:<<<|<<|<|>>|>)&?+(?!\())
      | (?P<end>[;&|()`\n]|[$<>]\()
      | (?P<word>(?:[^\s;&|()<>`"'\\$]++|\$(?!\()|\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+")++)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", re.DOTALL)
_OWN_FOLDER = re.compile(r"""\$\(dirname\s+"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)""")
_WRAPPERS = frozenset(
    {"if", "then", "else", "elif", "do", "while", "until", "!", "{", "exec", "time", "command"}
    | {"env", "timeout", "nice", "nohup", "xvfb-run", "cross-env", "npx", "bunx", "uvx"}
)
_LAUNCHERS = frozenset({"uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "bundle", "npm", "pnpm"})
_PRELUDE = re.compile(r"\w+=.*|-.*|[\d.]+[smh]?", re.DOTALL)
_WITH_VALUE = frozenset(
    {"--with", "--extra", "--group", "--python", "--project", "--package", "-u"}
)


@dataclass(frozen=True)
class Invocation:
    words: tuple[str, ...]
    """The program and its arguments, without wrappers such as `env X=1` or `uv run`."""
    reads: tuple[str, ...]
    writes: tuple[str, ...]

    @property
    def program(self) -> str:
        """The program's name without its folder or version."""
        return re.sub(r"(?<=[a-z])[\d.]+$|@.*", "", posixpath.basename(self.words[0]))


def invocations(script: str, own_folder: str = ".") -> Iterator[Invocation]:
    script = _OWN_FOLDER.sub(lambda _: own_folder, script.replace("\\\n", " "))
    words: list[str] = []
    reads: list[str] = []
    writes: list[str] = []
    into = words
    for token in _TOKEN.finditer(script + "\n"):
        if token["redirect"]:
            into = reads if "<" in token[0] else writes
        elif token["word"]:
            into.append(_QUOTED.sub(lambda part: part[1] or part[2] or part[3] or "", token[0]))
            into = words
        elif token["end"]:
            if command := _unwrapped(words):
                yield Invocation(command, tuple(reads), tuple(writes))
            words, reads, writes = [], [], []
            into = words


def _unwrapped(words: list[str]) -> tuple[str, ...]:
    start = 0
    while start < len(words):
        word, following = words[start], words[start + 1 : start + 2]
        if word in _WITH_VALUE or (word in _LAUNCHERS and following in (["run"], ["exec"])):
            if word in ("npm", "pnpm") and following == ["run"]:
                break
            start += 2
        elif word in _WRAPPERS or _PRELUDE.fullmatch(word):
            start += 1
        else:
            break
    return tuple(words[start:])
