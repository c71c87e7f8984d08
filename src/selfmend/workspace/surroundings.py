"""The variables and mounts by which a command finds the copy wherever it seeks the project."""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from selfmend.workspace.dependencies import Dependencies
from selfmend.workspace.disk import renew
from selfmend.workspace.mounts import View
from selfmend.workspace.project import Project
from selfmend.workspace.relocation import Relocation
from selfmend.workspace.venvs import (
    editable_roots,
    interpreter_sites,
    is_environment,
    pointer_files,
    site_folders,
)

SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "CARGO_TARGET_DIR")


def variables(project: Project, files: Dependencies) -> dict[str, str]:
    """What to add to the environment of any command that runs at the copy's own path."""
    move = files.relocation.search_path
    added = {name: move(os.environ[name]) for name in SEARCH_PATHS if name in os.environ}
    venvs = _venvs(files)
    programs = [venv / "bin" for venv in venvs] + [files.path / "node_modules/.bin"]
    path = [*map(str, programs), *move(os.environ.get("PATH", os.defpath)).split(os.pathsep)]
    own = next((venv for venv in venvs if venv != files.layer), files.path / ".venv")
    for_uv = Path(move(os.environ.get("UV_PROJECT_ENVIRONMENT", "")))
    for_uv = for_uv if for_uv in venvs else own
    added |= {
        "PATH": os.pathsep.join(dict.fromkeys(path)),
        "PYTHONDONTWRITEBYTECODE": "1",
        "GIT_CEILING_DIRECTORIES": str(files.path.parent),
        "UV_PROJECT_ENVIRONMENT": str(for_uv),
        "UV_LINK_MODE": "copy",  # An edit to a hard link would reach uv's cache.
        "PIP_REQUIRE_VIRTUALENV": "1",  # The first pip on PATH may be the user's global one.
    }
    if for_uv in venvs:
        added["UV_NO_SYNC"] = "1"
    if venvs:
        return added | {"VIRTUAL_ENV": str(venvs[0])}
    # The Python on PATH is shared with the user, so its editable installs cannot be rewritten.
    python = shutil.which("python3")
    sites = interpreter_sites(python, project.root) if python else []
    editable = [root for site in sites for root in editable_roots(site)]
    roots = [move(str(root)) for root in editable if root.is_relative_to(project.root)]
    if roots:
        added["PYTHONPATH"] = os.pathsep.join(filter(None, [*roots, added.get("PYTHONPATH")]))
    return added


def agent_variables(copy: Path, common: Mapping[str, str]) -> dict[str, str]:
    """An agent inherits our variables. In a git hook, those name the user's repository."""
    git = {
        "GIT_DIR": copy / ".git",
        "GIT_COMMON_DIR": copy / ".git",
        "GIT_INDEX_FILE": copy / ".git/index",
        "GIT_OBJECT_DIRECTORY": copy / ".git/objects",
        "GIT_WORK_TREE": copy,
    }
    overridden = {name: str(path) for name, path in git.items() if name in os.environ}
    return {**common, **overridden, "PWD": str(copy)}


def view(
    project: Project, files: Dependencies, snapshot: str, scratch: Path, *, setup: bool
) -> View:
    """The copy, at the project's path and at its own. Setup works at the second."""
    places = (project.root, files.path)
    writable = dict.fromkeys(places, files.path) | {scratch: scratch, files.layer: files.layer}
    readable = {place / name: project.root / name for place in places for name in files.bulky}
    objects = files.checkout.repository.objects.folder
    readable[objects] = objects
    if not setup:
        readable |= _editable_overlays(project, files, scratch.with_name("overlays"))
    links = [*files.items, *project.store.tree(snapshot).links]
    originals = [project.root / venv.name for venv in _venvs(files) if venv != files.layer]
    return View(
        cwd=files.path if setup else project.root,
        writable=writable,
        readable=readable,
        linked=[path for name in links for path in _targets(project.root / name)],
        programs=[venv / "bin" for venv in [*originals, files.base] if venv],
        hidden=[project.home],
        toolchains=project.toolchains,
    )


def _targets(link: Path) -> list[Path]:
    return [link.parent / link.readlink()] if link.is_symlink() else []


def _venvs(files: Dependencies) -> list[Path]:
    """The copy's environments in order of preference, the project's own first."""
    active = files.relocation.path(os.environ.get("VIRTUAL_ENV", ""))
    own = [files.path / name for name in sorted(files.items) if "/" not in name]
    own.sort(key=lambda path: (str(path) != active, path.name != ".venv"))
    return [*list(filter(is_environment, own))[:1], *filter(is_environment, [files.layer])]


def _editable_overlays(project: Project, files: Dependencies, folder: Path) -> dict[Path, Path]:
    """Aim editable installs at the project's path, so that each module has just one name."""
    renew(folder)
    back = Relocation({files.path: project.root})
    overlays = {}
    for number, pointer in enumerate(_pointers(files)):
        data = pointer.read_bytes()
        if (moved := back.file(data)) != data:
            (folder / str(number)).write_bytes(moved)
            for place in (pointer, Path(back.path(str(pointer)))):
                overlays[place] = folder / str(number)
    return overlays


def _pointers(files: Dependencies) -> Iterator[Path]:
    for venv in _venvs(files):
        for site in site_folders(venv):
            yield from pointer_files(site)
