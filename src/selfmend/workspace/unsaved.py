"""What only the user's repository can tell about a snapshot: what git lacks, and what git runs."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from selfmend.workspace.git import git, records
from selfmend.workspace.inventory import Inventory
from selfmend.workspace.store import EMPTY, Store

_PATH_SETTINGS = ("core.hookspath", "core.excludesfile", "core.attributesfile")


def unsaved_files(store: Store, inventory: Inventory, snapshot: str, but: Collection[str]) -> str:
    """A snapshot of the files whose present bytes git does not have: all, without a repository."""
    if inventory.is_saved:
        return EMPTY
    if inventory.repository is None:
        return store.edit(snapshot, dict.fromkeys(but))
    scope, staged = inventory.scope, set[tuple[str, str]]()
    for folder in ("", *(f"{scope.from_root(name)}/" for name in inventory.submodules)):
        rows = records(git("ls-files", "-z", "--stage", cwd=scope.root / folder))
        pairs = (row.split("\t", 1) for row in rows)  # MODE ID STAGE\tPATH
        staged.update((folder + path, about.split()[1]) for about, path in pairs)
    files = store.tree(snapshot).files.items()
    unsaved = {path: one for path, one in files if (path, one[1]) not in staged and path not in but}
    return store.edit(EMPTY, unsaved)


def hook_paths(inventory: Inventory) -> tuple[str, ...]:
    """The project's files and folders that git's settings name, or that its hooks link to."""
    if (repository := inventory.repository) is None:
        return ()
    settings, root = repository.settings, inventory.scope.root
    named = [repository.top / value for key, value in settings if key in _PATH_SETTINGS]
    named += (repository.common_dir / value for key, value in settings if key == "include.path")
    named.append(hooks := repository.common_dir / "hooks")
    with suppress(OSError):
        named += (hook for hook in hooks.iterdir() if hook.is_symlink())
    found = (Path(os.path.realpath(path)) for path in named)
    inside = (path for path in found if root in path.parents)
    own = (path for path in inside if not path.is_relative_to(repository.common_dir))
    return tuple(sorted({path.relative_to(root).as_posix() for path in own}))
