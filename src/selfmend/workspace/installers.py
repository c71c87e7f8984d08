"""Proposes the shell command that installs a change of dependencies."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from selfmend.workspace.manifests import dependencies, text_of
from selfmend.workspace.repository import Repository
from selfmend.workspace.store import Store
from selfmend.workspace.venvs import active_venv

_PYTHON = re.compile(r"pyproject\.toml|setup\.(py|cfg)|\.python-version|(uv|poetry|pdm)\.lock")
_NODE = re.compile(r"package(-lock)?\.json|(npm|pnpm)-.*\.(json|yaml)|(yarn|bun)\.lockb?")
_WORKSPACE = re.compile(r'"workspaces"\s*:|^\[tool\.uv\.workspace\]', re.MULTILINE)

# Each command accepts a lock file that is older than its manifest, which `npm ci` would not.
_BY_MANIFEST = {
    **dict.fromkeys(("Pipfile", "Pipfile.lock"), "pipenv install --dev"),
    **dict.fromkeys(("Cargo.toml", "Cargo.lock"), "cargo fetch"),
    **dict.fromkeys(("go.mod", "go.work"), "go mod download"),
    **dict.fromkeys(("Gemfile", "Gemfile.lock"), "bundle install"),
    **dict.fromkeys(("composer.json", "composer.lock"), "(composer install || composer update)"),
    "environment.yml": "conda env update --file environment.yml",
    "environment.yaml": "conda env update --file environment.yaml",
}
NODE_TOOLS = {
    "pnpm": ("pnpm install --no-frozen-lockfile", "pnpm-lock.yaml", "pnpm-workspace.yaml"),
    "berry": ("yarn install --no-immutable", ".yarnrc.yml"),
    "yarn": ("yarn install", "yarn.lock"),
    "bun": ("bun install", "bun.lock", "bun.lockb"),
    "npm": ("npm install", "package-lock.json", "npm-shrinkwrap.json"),
}
"""Each one's install command, then the files that show that a project uses it."""


def install_command(
    store: Store, old: str, new: str, paths: Sequence[str], root: Path
) -> str | None:
    """What installs these files' dependencies from `root`; `None` if no installer is known.

    It runs on either snapshot, since `--setup` must also prepare the baseline.
    """
    installers = _Installers(store, old, new, root)
    steps = dict.fromkeys(filter(None, map(installers.step, paths)))
    return " && ".join(steps) or None


class _Installers:
    def __init__(self, store: Store, old: str, new: str, root: Path) -> None:
        self._store, self._old, self._new, self._root = store, old, new, root
        self._earlier, self._files = set(store.files(old)), set(store.files(new))
        repository = Repository.around(root)
        self._height = len(root.relative_to(repository.top).parts) if repository else 0

    def step(self, path: str) -> str | None:
        if path not in self._files:
            return None
        folder, name = posixpath.split(path)
        if _PYTHON.fullmatch(name):
            step = self._python(folder)
        elif _NODE.fullmatch(name):
            step = self._node(folder)
        elif command := _BY_MANIFEST.get(name):
            step = _within(folder, command)
        elif name == "pom.xml":
            step = self._build(folder, [name], "mvn", "dependency:go-offline")
        elif name.startswith(("build.gradle", "libs.versions")):
            marks = ["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"]
            step = self._build(folder, marks, "gradle", "dependencies")
        elif name.endswith((".txt", ".in", ".pip", "pylock.toml")):
            step = f"{self._pip()} -r {shlex.quote(path)}"
        else:
            return None
        return step if path in self._earlier else f"(test ! -f {shlex.quote(path)} || ({step}))"

    def _python(self, folder: str) -> str:
        top = self._workspace(folder, "pyproject.toml")
        text = self._text(posixpath.join(top, "pyproject.toml"))
        extras = self._changed(folder, "optional-dependencies", "options.extras_require")
        groups = self._changed(folder, "dependency-groups", "group", "dev-dependencies")
        locked = [tool for tool in ("uv", "poetry", "pdm") if self._has(top, f"{tool}.lock")]
        match next(iter(locked + re.findall(r"(?m)^\[tool\.(uv|poetry|pdm)\b", text)), "pip"):
            case "uv":
                flags = {"--all-packages": _WORKSPACE.search(text), "--all-extras": extras}
                return _within(top, _with("uv sync --inexact", flags | {"--all-groups": groups}))
            case "poetry":
                install = _with("poetry install", {"--all-extras": extras, "--all-groups": groups})
                return _within(top, f"poetry lock && {install}")
            case "pdm":
                return _within(top, _with("pdm install", {"--group :all": extras}))
        target = posixpath.join(".", folder).rstrip("/") + f"[{','.join(extras)}]" * bool(extras)
        manifest = posixpath.join(folder, "pyproject.toml")
        named = (f" --group {shlex.quote(f'{manifest}:{group}')}" for group in groups)
        return f"{self._pip()} -e {shlex.quote(target)}{''.join(named)}"

    def _node(self, folder: str) -> str:
        top = self._workspace(folder, "package.json")
        text = self._text(posixpath.join(top, "package.json"))
        tools = [tool for tool, (_, *marks) in NODE_TOOLS.items() if self._has(top, *marks)]
        tools += re.findall(r'"packageManager"\s*:\s*"(pnpm|yarn|bun)@', text)
        return _within(top, NODE_TOOLS[next(iter(tools), "npm")][0])

    def _build(self, folder: str, marks: Sequence[str], tool: str, goal: str) -> str:
        """Maven and Gradle start from the topmost project, through its wrapper if it has one."""
        top = [folder, *(one for one in self._upwards(folder) if self._has(one, *marks))][-1]
        return _within(top, f"{f'./{tool}w' if self._has(top, f'{tool}w') else tool} {goal}")

    def _pip(self) -> str:
        """Setup may not install into a Python that is not a virtual environment."""
        own = next((file.parent for file in sorted(self._root.glob("*/pyvenv.cfg"))), None)
        if (venv := own or active_venv()) is None:
            return "python3 -m venv --system-site-packages .venv && .venv/bin/python -m pip install"
        python = shlex.quote(f"{own.name}/bin/python") if own else "python"
        has_pip = (venv / "bin/pip").exists()
        return f"{python} -m pip install" if has_pip else f"uv pip install --python {python}"

    def _changed(self, folder: str, *tables: str) -> list[str]:
        """The extras or groups under these tables whose dependencies differ."""
        names = set()
        for name in ("pyproject.toml", "setup.cfg"):
            path = posixpath.join(folder, name)
            old, new = (
                dependencies(path, text_of(self._store, snapshot, path)) or set()
                for snapshot in (self._old, self._new)
            )
            pairs = (pair for one in new - old for pair in pairwise(one.keys))
            names |= {group for table, group in pairs if table in tables}
        return sorted(names)

    def _workspace(self, folder: str, manifest: str) -> str:
        """The folder of the package's lock file or workspace, or else its own."""
        node_locks = [mark for _, *marks in NODE_TOOLS.values() for mark in marks]
        locks = node_locks if manifest == "package.json" else ["uv.lock", "poetry.lock", "pdm.lock"]
        if self._has(folder, *locks):
            return folder
        for above in self._upwards(folder):
            text = self._text(posixpath.join(above, manifest))
            by_pnpm = manifest == "package.json" and self._has(above, "pnpm-workspace.yaml")
            if by_pnpm or _WORKSPACE.search(text):
                return above
        return folder

    def _upwards(self, folder: str) -> Iterator[str]:
        while f"{folder}/".count("../") <= self._height:
            yield folder
            folder = posixpath.normpath(posixpath.join(folder, ".."))
            folder = "" if folder == "." else folder

    def _has(self, folder: str, *names: str) -> bool:
        paths = (posixpath.join(folder, name) for name in names)
        return any(path in self._files or self._is_above(path) for path in paths)

    def _text(self, path: str) -> str:
        if path not in self._files and self._is_above(path):
            return (self._root / path).read_text(errors="replace")
        return text_of(self._store, self._new, path)

    def _is_above(self, path: str) -> bool:
        """Whether this is a file of the repository around the project, which no snapshot holds."""
        return path.startswith("../") and (self._root / path).is_file()


def _within(folder: str, command: str) -> str:
    return f"(cd {shlex.quote(folder)} && {command})" if folder else command


def _with(command: str, flags: Mapping[str, object]) -> str:
    return " ".join([command, *(flag for flag, wanted in flags.items() if wanted)])
