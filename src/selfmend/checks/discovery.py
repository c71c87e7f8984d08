"""Finds the commands that run a project's tests. It reads manifests, and runs nothing."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from selfmend.checks.integrity import makefiles
from selfmend.checks.reports.files import FOREIGN, read_bounded
from selfmend.core.encodings import charset_of
from selfmend.core.errors import ProposedCheck
from selfmend.core.text import first_line
from selfmend.workspace.installers import NODE_TOOLS
from selfmend.workspace.repository import Repository
from selfmend.workspace.venvs import is_venv, site_folders

MAX_PROPOSALS = 4
MAX_SUBFOLDERS = 100

_PYTHON_MANIFESTS = ("pyproject.toml", "pytest.ini", "setup.cfg", "setup.py", "tox.ini")
_PYTHON_TESTS = ("test*.py", "*_test.py")
_SCRIPTS = ("test", "test:ci", "test:run", "test:unit")
_PLACEHOLDER = re.compile(r"no test specified|^\s*(?:echo [^&|;]*(?:&&|;)? *)?(?:exit \d|true)?$")
_WATCHES = re.compile(
    r"(?<!no-)\bwatch(?:All)?\b(?![= ]false)|\bnodemon\b|\b(?:mocha|tap|ava)\b[^&|;]* -w\b"
)
_ONCE = {
    "vitest": "--run",
    "jest": "--watch=false --watchAll=false",
    "mocha": "--no-watch",
    "tap": "--no-watch",
    "(?:react-scripts|craco) test": "--watchAll=false",
    "ng test": "--watch=false",
    "karma start": "--single-run",
}
"""The flags that make a runner end after one run."""
_WATCHES_UNASKED = re.compile(
    r"(?:\bvitest(?![\w.-])|(?:react-scripts|craco|\bng) test|karma start)"
    r"(?![^&|;]*(?:[ -]run\b|watch(?:All)?[= ]false|no-watch))"
)


def proposed_checks(root: Path) -> list[ProposedCheck]:
    """The likeliest first: the folder's own, else the nearest above it, else its subfolders'."""
    repository = Repository.around(root)
    folders = [root, *root.parents]
    folders = folders[: folders.index(repository.top) + 1] if repository else [root]
    for height, path in enumerate(folders):
        if found := list(_Folder(path, folders[height + 1 :], root).checks()):
            return found[:MAX_PROPOSALS]
    inner = (_Folder(path, folders, root).checks() for path in _subfolders(root))
    found = list(islice(chain.from_iterable(inner), MAX_PROPOSALS))
    return found or list(_Folder(root, folders[1:], root).python("its test files"))


@dataclass(frozen=True)
class _Folder:
    path: Path
    above: Sequence[Path]
    """Up to the repository's top. A workspace keeps its lock file and environment there."""
    root: Path
    """Where the check starts."""

    def checks(self) -> Iterator[ProposedCheck]:
        """A Makefile is last, since its recipe often installs or lints as well."""
        if manifest := self._first_of(_PYTHON_MANIFESTS):
            yield from self.python(self._named(manifest))
        yield from self._node()
        if self._first_of(["Cargo.toml"]):
            is_workspace = re.search(r"(?m)^\[workspace\]", self._text("Cargo.toml"))
            command = "cargo test --workspace" if is_workspace else "cargo test"
            yield self._check(command, self._named("Cargo.toml"))
        if self._first_of(["go.mod"]):
            yield self._check("go test ./...", self._named("go.mod"))
        if makefile := self._first_of(makefiles.NAMES):
            rules = (one for one in makefiles.entries(self._text(makefile)) if one.is_rule)
            targets = {name for rule in rules for name in rule.names}
            if target := next((one for one in ("test", "tests", "check") if one in targets), None):
                yield self._check(f"make {target}", self._named(makefile))

    def python(self, source: str) -> Iterator[ProposedCheck]:
        """Nothing without a test file: projects in other languages have a pyproject.toml too."""
        if test := self._python_test():
            venv = self._venv()
            runner = "pytest -q" if self._uses_pytest(test, venv) else self._unittest(test)
            yield self._check(f"{self._interpreter(venv)} -m {runner}", source)

    def _python_test(self) -> Path | None:
        folders = [self.path]
        for folder in islice(folders, 10 * MAX_SUBFOLDERS):
            if tests := sorted(file for name in _PYTHON_TESTS for file in folder.glob(name)):
                return tests[0]
            folders += _subfolders(folder)
        return None

    def _venv(self) -> Path | None:
        places = (at / name for at in (self.path, *self.above) for name in (".venv", "venv"))
        return next(filter(is_venv, places), None)

    def _interpreter(self, venv: Path | None) -> str:
        for folder in (self.path, *self.above):
            for tool in ("uv", "poetry", "pdm"):
                if (folder / f"{tool}.lock").is_file() and shutil.which(tool):
                    return f"{tool} run python"
        if venv:
            return shlex.quote(os.path.relpath(venv / "bin/python", self.path))
        return "python" if shutil.which("python") else "python3"

    def _uses_pytest(self, test: Path, venv: Path | None) -> bool:
        """pytest also runs what was written for unittest, so any sign of it decides."""
        requirements = (file.name for file in self.path.glob("*requirements*.txt"))
        return (
            any("pytest" in self._text(name) for name in (*_PYTHON_MANIFESTS, *requirements))
            or any((site / "pytest").is_dir() for site in (site_folders(venv) if venv else ()))
            or not re.search(r"\bunittest\b|TestCase\b", self._text(test))
        )

    def _unittest(self, test: Path) -> str:
        folder = test.parent
        if folder == self.path or (
            folder.parent == self.path and (folder / "__init__.py").exists()
        ):
            return "unittest"
        return f"unittest discover -s {shlex.quote(str(folder.relative_to(self.path)))}"

    def _node(self) -> Iterator[ProposedCheck]:
        scripts = self._package(self.path).get("scripts")
        scripts = scripts if isinstance(scripts, dict) else {}
        runs = [
            (name, script, flags)
            for name in _SCRIPTS
            if isinstance(script := scripts.get(name), str) and not _PLACEHOLDER.search(script)
            if (flags := _flags_for_one_run(script)) is not None
        ]
        if runs:
            name, script, flags = min(runs, key=lambda run: bool(run[2]))
            tool = self._node_tool()
            # `bun test` is bun's own runner, and only npm keeps flags from a script.
            words = [tool, "" if name == "test" and tool != "bun" else "run", name]
            words += ["--" if flags and tool == "npm" else "", flags]
            source = f"{self._named('package.json')}, which runs `{first_line(script)}`"
            yield self._check(" ".join(filter(None, words)), source)
        elif lock := self._first_of(["bun.lock", "bun.lockb"]):
            yield self._check("bun test", self._named(lock))

    def _node_tool(self) -> str:
        for folder in (self.path, *self.above):
            named = str(self._package(folder).get("packageManager")).partition("@")[0]
            if named in ("npm", "pnpm", "yarn", "bun"):
                return named
            for install, *marks in NODE_TOOLS.values():
                if any((folder / mark).is_file() for mark in marks):
                    return install.split()[0]
        return "npm"

    def _package(self, folder: Path) -> dict[str, object]:
        with suppress(ValueError, RecursionError):
            if isinstance(package := json.loads(self._text(folder / "package.json")), dict):
                return package
        return {}

    def _check(self, command: str, source: str) -> ProposedCheck:
        if (there := os.path.relpath(self.path, self.root)) != ".":
            there = f"./{there}" if there.startswith("-") else there
            command = f"cd {shlex.quote(there)} && {command}"
        return ProposedCheck(command, source)

    def _named(self, name: str) -> str:
        return os.path.relpath(self.path / name, self.root)

    def _first_of(self, names: Sequence[str]) -> str | None:
        return next((name for name in names if (self.path / name).is_file()), None)

    def _text(self, name: str | Path) -> str:
        data = read_bounded(Path(os.path.realpath(self.path / name)))
        return data.decode(charset_of(data), "replace")


def _flags_for_one_run(script: str) -> str | None:
    """What a script needs so as not to watch for changes. `None` if no flag is known to do that."""
    *earlier, last = re.split(r"[&|;]+", script)  # Flags reach only the last command.
    if any(_watches(step) for step in earlier):
        return None
    if not _watches(last):
        return ""
    starts = r"\s*(?:(?:\w+=\S*|cross-env|npx|nyc|c8) +)*"
    return next((_ONCE[name] for name in _ONCE if re.match(rf"{starts}{name}(?!\S)", last)), None)


def _watches(step: str) -> bool:
    return bool(_WATCHES.search(step) or _WATCHES_UNASKED.search(step))


def _subfolders(folder: Path) -> list[Path]:
    """Those that may hold the project's own code, and that can be read."""
    with suppress(OSError):
        named = (one for one in folder.iterdir() if one.name[0] != "." and one.name not in FOREIGN)
        real = (one for one in named if not one.is_symlink() and one.is_dir())
        own = (one for one in real if os.access(one, os.R_OK | os.X_OK) and not is_venv(one))
        return sorted(own, key=lambda one: ("test" not in one.name, one))[:MAX_SUBFOLDERS]
    return []
