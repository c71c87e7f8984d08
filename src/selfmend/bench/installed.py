"""Finds installed copies of the project's own packages, which may hold any later fix."""

import json
import posixpath
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from selfmend.code.paths import is_test
from selfmend.workspace.store import Store
from selfmend.workspace.venvs import (
    active_venv,
    editable_roots,
    environments_in,
    interpreter_sites,
    poetry_venv,
    site_folders,
)


def installed_copies(
    store: Store, snapshot: str, root: Path, top: Path, dependencies: Collection[Path]
) -> list[Path]:
    """Those among the project's dependencies, and those of the interpreters on PATH."""
    files = [path for path in store.files(snapshot) if not (is_test(path) or path[:3] == "../")]
    found = {
        *_python_copies(_module_names(files), _sites(root, dependencies), top),
        *_node_copies(set(_package_names(store, snapshot, files)), dependencies, top),
    }
    return sorted(found)


def _module_names(files: Collection[str]) -> set[str]:
    """What the project's Python code is imported as."""
    packages = {posixpath.dirname(path) for path in files if path.endswith("/__init__.py")}
    names = {posixpath.basename(one) for one in packages if posixpath.dirname(one) not in packages}
    sources = (path.removeprefix("src/") for path in files if path.endswith(".py"))
    return names | {path.partition("/")[0].removesuffix(".py") for path in sources}


def _sites(root: Path, dependencies: Iterable[Path]) -> set[Path]:
    venvs = [venv for folder in dependencies for venv in environments_in(folder)]
    venvs += filter(None, [active_venv(), poetry_venv(root)])
    python = shutil.which("python3")
    own = interpreter_sites(python, root) if python else []
    return {*own, *(site for venv in venvs for site in site_folders(venv))}


def _python_copies(names: Collection[str], sites: Collection[Path], top: Path) -> Iterator[Path]:
    # An editable install of this checkout follows the working copy. One of another does not.
    editable = (folder for site in sites for folder in editable_roots(site))
    for folder in {*sites, *(one for one in editable if not one.resolve().is_relative_to(top))}:
        for name in names:
            yield from filter(Path.exists, [folder / name, folder / f"{name}.py"])
            yield from folder.glob(f"__pycache__/{name}.*.pyc") if name.isidentifier() else ()


def _package_names(store: Store, snapshot: str, files: Iterable[str]) -> Iterator[str]:
    for path in (path for path in files if posixpath.basename(path) == "package.json"):
        with suppress(ValueError, RecursionError):
            match json.loads(store.read(snapshot, path) or b""):
                case {"name": str(name)} if all(part.strip(".") for part in name.split("/")):
                    yield name


def _node_copies(names: Collection[str], dependencies: Iterable[Path], top: Path) -> Iterator[Path]:
    pending = [folder for folder in dependencies if names and folder.name == "node_modules"]
    while pending:
        folder = pending.pop()
        for copy in filter(Path.exists, map(folder.joinpath, names)):
            real = copy.resolve()
            is_workspace = real.is_relative_to(top) and "node_modules" not in real.parts
            yield from () if is_workspace else (copy,)
        nested = [*folder.glob("*/node_modules"), *folder.glob("[@.]*/*/node_modules")]
        pending += (one for one in nested if not (one.is_symlink() or one.parent.is_symlink()))
    if node := shutil.which("node"):
        everyones = Path(node).resolve().parent.parent / "lib/node_modules"
        yield from filter(Path.exists, map(everyones.joinpath, names))
