"""Finds the files and tools that a check uses, through scripts, Makefiles and justfiles.

The scripts are only read. Nothing is run.
"""

import fnmatch
import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from selfmend.checks.integrity import makefiles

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

_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "source", "."})
_INTERPRETERS = frozenset(
    {"python", "pypy", "node", "tsx", "ts-node", "deno", "bun", "ruby", "perl", "php", "lua"}
    | {"Rscript", "java", "go", "coverage"}
)
_TEST_RUNNERS = frozenset({"pytest", "unittest", "doctest", "jest", "vitest", "mocha", "prove"})
_PACKAGE_MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all"})
_CONFIG_OPTION = re.compile(
    r"--(?:config(?:-file)?|rcfile|require|import|loader|env-file|setupFiles\w*|\S*reporter)"
)
_SHORT_CONFIG_OPTIONS = {
    "-c": {"pytest", "jest", "vitest", "eslint", "tox"},
    "-p": {"pytest", "tsc"},
    "-r": {"node", "mocha", "ruby"},
}
_CHECKER = re.compile(
    r"(?<![a-z])(?:(?:run|self)?(?:test|check)(?:s|er)?|verify|verifier|validate|grader?|judge"
    r"|eval(?:uate)?|score|lint|ci|smoke|acceptance|bench(?:mark)?|harness|holdout|spec|repro"
    r"|gradlew|mvnw)(?![a-z])"
)
_EXPECTATION = re.compile(r"expect|golden|want|reference|answer")
_JUST_RECIPE = re.compile(r"(?m)^@?([\w-]++)[^:\n]*+:(?!=)(.*)\n((?:[ \t].*\n?|\r?\n)*)")
_SHEBANG = re.compile(r"#!.*\b(?:ba|z|da)?sh\b")


@dataclass(frozen=True)
class ShellCall:
    """One command of a shell script, with the files that it redirects from and to."""

    words: tuple[str, ...]
    """The program and its arguments, without wrappers such as `env X=1` or `uv run`."""
    reads: tuple[str, ...]
    writes: tuple[str, ...]

    @property
    def program(self) -> str:
        """The program's name without its folder or version."""
        return re.sub(r"(?<=[a-z])[\d.]+$|@.*", "", posixpath.basename(self.words[0]))


def invocations(script: str, own_folder: str = ".") -> Iterator[ShellCall]:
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
                yield ShellCall(command, tuple(reads), tuple(writes))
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


class Footprint:
    """The files, tools and targets that a check's commands use, before any edit."""

    def __init__(
        self, commands: Sequence[str], files: Collection[str], read: Callable[[str], str]
    ) -> None:
        self._files, self._read = files, read
        self.followed: set[tuple[str, str]] = set()
        """Each script or recipe that the commands lead to, with the folder where it starts."""
        self.protected: set[str] = set()
        """Files that are protected whole: the check's scripts, settings and expected output."""
        self.programs: set[str] = set()
        """Files that the check starts, but which may be the very thing to repair."""
        self.tools: set[str] = set()
        self.scripts: set[str] = set()
        """The names of package.json scripts."""
        self.makefiles: set[str] = set()
        self.goals: set[str] = set()
        self.default_goal = False
        self.phony: set[str] = set()
        self.actions: set[str] = set()
        """Paths at which a new file would make a Makefile's target count as up to date."""
        self.folders = {""}
        """Where commands start, and so where Python looks for modules first."""
        for command in commands:
            self._follow(command, "")

    def _follow(self, script: str, folder: str, own_folder: str = ".") -> None:
        if (script, folder) in self.followed:
            return
        self.followed.add((script, folder))
        generated = {"-"}
        for call in invocations(script, own_folder):
            generated.update(call.writes)
            self.protected.update(self._existing(folder, call.reads))
            if call.program in ("cd", "pushd"):
                folder = _join(folder, call.words[-1])
                self.folders.add(folder)
            elif call.program in ("diff", "cmp"):
                operands = [word for word in call.words[1:] if word not in generated]
                if len(operands) == len(call.words) - 1:
                    operands = [word for word in operands if _EXPECTATION.search(word.lower())]
                self.protected.update(self._existing(folder, operands))
            else:
                self._invoke(call, folder)

    def _invoke(self, call: ShellCall, folder: str) -> None:
        parts = (word.split("=", 1) if word.startswith("--") else [word] for word in call.words[1:])
        words = list(chain.from_iterable(parts))
        options = list(pairwise(words))
        modules = [value for option, value in options if option == "-m"]
        tools = {call.program, *modules, *(words[:1] if call.program in ("cargo", "yarn") else ())}
        self.tools |= tools
        self.tools |= {"doctest" for word in words if word.startswith("--doctest")}
        self.tools |= {"coverage" for word in words if word.startswith("--cov")}
        self._start(self._existing(folder, call.words[:1] if "/" in call.words[0] else ()), folder)
        if call.program in _SHELLS:
            self._shell(words, folder)
        elif call.program in ("make", "gmake"):
            self._make(words, dict(options), folder)
        elif call.program == "just":
            self._just(words, folder)
        elif call.program in _PACKAGE_MANAGERS:
            self._package_scripts(words, dict(options), folder)
        settings = [
            value
            for option, value in options
            if _CONFIG_OPTION.fullmatch(option) or tools & _SHORT_CONFIG_OPTIONS.get(option, set())
        ]
        self.protected.update(self._existing(folder, [*settings, *_as_modules(settings)]))
        if tools & _TEST_RUNNERS or "--test" in words:
            self._start(self._existing(folder, [word.split("::")[0] for word in words]), folder)
            self._test_folders([_join(folder, word) for word in words])
        elif call.program in _INTERPRETERS:
            operands = _as_modules(modules) or [word for word in words if word not in settings]
            self._start(self._existing(folder, operands)[:1], folder)

    def _start(self, paths: Sequence[str], folder: str) -> None:
        for path in paths:
            self.folders.add(posixpath.dirname(path))
            if path.endswith((".sh", ".bash")) or _SHEBANG.match(self._read(path)):
                self._shell_script(path, folder)
            else:
                (self.protected if _CHECKER.search(path.lower()) else self.programs).add(path)

    def _shell(self, words: Sequence[str], folder: str) -> None:
        for option, script in pairwise(words):
            if re.fullmatch(r"-[a-z]*c", option):
                self._follow(script, folder)
                return
        if "-n" not in words:  # That only checks the syntax of what is to be repaired.
            for path in self._existing(folder, words)[:1]:
                self._shell_script(path, folder)

    def _shell_script(self, path: str, folder: str) -> None:
        self.protected.add(path)
        own_folder = posixpath.relpath(f"/{posixpath.dirname(path)}", f"/{folder}")
        self._follow(self._read(path), folder, own_folder)

    def _test_folders(self, paths: Sequence[str]) -> None:
        named = tuple(f"{path}/" for path in paths if _CHECKER.fullmatch(posixpath.basename(path)))
        self.protected.update(path for path in self._files if path.startswith(named))

    def _make(self, words: Sequence[str], options: dict[str, str], folder: str) -> None:
        folder = _join(folder, options.get("-C", options.get("--directory", ".")))
        chosen = options.get("-f", options.get("--file"))
        names = [chosen] if chosen else makefiles.NAMES
        self.makefiles.update(_join(folder, name) for name in names)
        text = "".join(map(self._read, self._existing(folder, names)[:1]))
        included = " ".join(re.findall(r"^[-s]?include[ \t]+(.*)", text, re.MULTILINE)).split()
        self.makefiles.update(_join(folder, name) for name in included)
        text = "\n".join([text, *map(self._read, self._existing(folder, included))])
        targets = {name for entry in makefiles.entries(text) for name in entry.names}
        goals = targets.intersection(words) or {makefiles.default_goal(text)}
        self.goals |= goals
        self.default_goal |= targets.isdisjoint(words)
        phony = makefiles.phony(text)
        for entry in makefiles.used(text, goals):
            self.phony |= phony.intersection(entry.names)
            if entry.is_rule and not re.search(r"\$@|-o\b", " ".join(entry.recipe)):
                names = list(set(entry.names) - phony)
                self.actions.update(_join(folder, name) for name in names if "." not in name)
        self.folders.add(folder)
        for command in makefiles.commands(text, goals):
            self._follow(command, folder)

    def _just(self, words: Sequence[str], folder: str) -> None:
        names = ("justfile", "Justfile", ".justfile")
        text = "".join(map(self._read, self._existing(folder, names)[:1]))
        recipes = {name: (needs, body) for name, needs, body in _JUST_RECIPE.findall(text)}
        due = [word for word in words if word in recipes] or list(recipes)[:1]
        for name in due:  # It grows by each recipe's dependencies.
            needs, body = recipes[name]
            due.extend(one for one in re.findall(r"[\w-]+", needs) if one in recipes.keys() - due)
            self._follow(re.sub(r"(?m)^[ \t]+[@-]*", "", body), folder)

    def _package_scripts(self, words: Sequence[str], options: dict[str, str], folder: str) -> None:
        for option in options.keys() & {"--prefix", "--cwd", "--dir", "-C"}:
            folder = _join(folder, options[option])
        names = {"test" if word == "t" else word for word in words}
        names = {f"{hook}{name}" for name in names for hook in ("", "pre", "post")}
        self.scripts |= names
        manifests = [_join(folder, "package.json")]
        if {"-r", "-w", "-ws", "--workspace", "--workspaces", "--recursive"}.intersection(words):
            manifests += [path for path in self._files if path.endswith("/package.json")]
        for manifest in self._existing("", manifests):
            for name, script in _scripts(self._read(manifest)).items():
                if any(fnmatch.fnmatchcase(name, pattern) for pattern in names):
                    self.scripts.add(name)
                    self._follow(str(script), posixpath.dirname(manifest))

    def _existing(self, folder: str, words: Sequence[str]) -> list[str]:
        # A leading variable, as in $ROOT/check.sh, most often holds the project's folder.
        paths = (_join(folder, re.sub(r"^\$\{?\w+\}?/", "", word)) for word in words)
        return [path for path in paths if path in self._files]


def _scripts(manifest: str) -> dict[str, object]:
    try:
        return dict(json.loads(manifest)["scripts"])
    except (ValueError, LookupError, TypeError):
        return {}


def _as_modules(names: Sequence[str]) -> list[str]:
    return [name.replace(".", "/") + end for name in names for end in (".py", "/__main__.py")]


def _join(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined
