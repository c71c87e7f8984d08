"""The variables by which a command finds the copy wherever it seeks the project."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from selfmend.workspace.disk import parents
from selfmend.workspace.placement import Placement
from selfmend.workspace.venvs import editable_roots, interpreter_sites

SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "CARGO_TARGET_DIR")


def for_checks(placement: Placement, allowed: Mapping[str, str]) -> dict[str, str]:
    """The whole environment, given those of our variables that a check may have."""
    moved = {name: placement.relocation.text(value) for name, value in allowed.items()}
    return moved | _common(placement)


def for_agents(placement: Placement) -> dict[str, str]:
    """What to add to our own variables. In a git hook, those name the user's repository."""
    top = placement.top
    git = {
        "GIT_DIR": top / ".git",
        "GIT_COMMON_DIR": top / ".git",
        "GIT_INDEX_FILE": top / ".git/index",
        "GIT_OBJECT_DIRECTORY": top / ".git/objects",
        "GIT_WORK_TREE": top,
    }
    overridden = {name: str(path) for name, path in git.items() if name in os.environ}
    # Python trusts its cache while a source keeps its size and its second, and agents are quick.
    return {**_common(placement), **overridden, "PYTHONDONTWRITEBYTECODE": "1"}


def _common(placement: Placement) -> dict[str, str]:
    move, scope, venvs = placement.relocation.search_path, placement.scope, placement.venvs
    root = placement.seen / scope.prefix
    added = {name: move(os.environ[name]) for name in SEARCH_PATHS if name in os.environ}
    folders = [placement.seen / folder for folder in (scope.prefix, *parents(scope.prefix), "")]
    programs = [venv / "bin" for venv in venvs] + [one / "node_modules/.bin" for one in folders]
    path = [*map(str, programs), *move(os.environ.get("PATH", os.defpath)).split(os.pathsep)]
    own = next((venv for venv in venvs if venv.is_relative_to(placement.seen)), None)
    chosen = Path(move(os.environ.get("UV_PROJECT_ENVIRONMENT", "")))
    for_uv = chosen if chosen in venvs else own
    added |= {
        "PATH": os.pathsep.join(dict.fromkeys(path)),
        "PWD": str(root),
        "GIT_CEILING_DIRECTORIES": str(placement.seen.parent),
        "UV_PROJECT_ENVIRONMENT": str(for_uv or ".venv"),  # uv starts this at the workspace's root.
        "UV_LINK_MODE": "copy",  # An edit to a hard link would reach uv's cache.
        "PIP_REQUIRE_VIRTUALENV": "1",  # The first pip on PATH may be the user's global one.
    }
    if for_uv:
        added["UV_NO_SYNC"] = "1"
    if venvs:
        return added | {"VIRTUAL_ENV": str(venvs[0])}
    # The Python on PATH is shared with the user, so its editable installs cannot be rewritten.
    python = shutil.which("python3")
    sites = interpreter_sites(python, scope.root) if python else []
    editable = (folder.resolve() for site in sites for folder in editable_roots(site))
    roots = [move(str(folder)) for folder in editable if folder.is_relative_to(scope.top)]
    if roots:
        added["PYTHONPATH"] = os.pathsep.join(filter(None, [*roots, added.get("PYTHONPATH")]))
    return added
