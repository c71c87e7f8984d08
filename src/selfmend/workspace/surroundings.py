"""What a copy needs from the user's machine beside a snapshot, worked out once for all copies."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from selfmend.workspace import git_folders
from selfmend.workspace.carried import Carried, gather, is_dependency
from selfmend.workspace.git_folders import GitFolder
from selfmend.workspace.inventory import LEFT_OUT, Inventory, literal_rule
from selfmend.workspace.overlay import can_overlay
from selfmend.workspace.project import Project
from selfmend.workspace.relocation import aliases_of
from selfmend.workspace.repository import Repository
from selfmend.workspace.toolchains import Toolchains, cache_folders
from selfmend.workspace.venvs import active_venv, files_with_paths, is_script, poetry_venv
from selfmend.workspace.withheld import Hidden, credentials, leftovers

LARGEST_SCRIPT = 2**20


@dataclass(frozen=True)
class CopyOptions:
    for_agent: bool
    sandboxed: bool
    """The commands see the copy at the project's own path."""
    may_mount: bool
    hidden: Hidden | None


@lru_cache(maxsize=4)
def surroundings_of(project: Project, inventory: Inventory, options: CopyOptions) -> "Surroundings":
    return Surroundings(project, inventory, options)


class Surroundings:
    """Lazily finds the ignored files, environments and git folders that a copy is to have."""

    def __init__(self, project: Project, inventory: Inventory, options: CopyOptions) -> None:
        self.inventory, self.options = inventory, options
        self.toolchains: Toolchains = {}
        self._project, self._top = project, inventory.scope.top
        self._histories: dict[str, dict[str, GitFolder]] = {}

    @cached_property
    def can_mount(self) -> bool:
        caches = filter(Path.is_dir, self._not_overlapping(cache_folders(os.environ)))
        lowers = (self._top, *filter(None, [self.venv]), *self._linked_dependencies, *caches)
        return self.options.may_mount and can_overlay(lowers, self._project.state)

    @cached_property
    def carried(self) -> Carried:
        scope, names = self.inventory.scope, self.inventory.left_out
        return gather(scope, names, set(self._withheld()), lambda: self.can_mount)

    @cached_property
    def venv(self) -> Path | None:
        """The user's virtual environment, where that lies outside the repository."""
        # In the sandbox the project has its own path, by which Poetry finds its environment.
        found = active_venv() or (
            None if self.options.sandboxed else poetry_venv(self._project.root)
        )
        if found and found.resolve() not in self._linked_dependencies:
            return next(iter(self._not_overlapping([found])), None)
        return None

    @cached_property
    def outside(self) -> list[Path]:
        """The folders outside the repository that get an overlay. A cache may not exist yet."""
        wanted = [*filter(None, [self.venv]), *self._linked_dependencies]
        caches = self._not_overlapping(cache_folders(os.environ))
        wanted += caches if self.options.sandboxed else filter(Path.is_dir, caches)
        real = {folder.resolve() for folder in wanted} if wanted and self.can_mount else set()
        return [folder for folder in sorted(real) if real.isdisjoint(folder.parents)]

    @cached_property
    def dependencies(self) -> list[str]:
        return sorted(name for name in self.carried.names if is_dependency(self._top / name))

    @cached_property
    def pointers(self) -> dict[Path, bytes | str]:
        """The content, or the target, of each file among the dependencies that may hold a path."""
        folders = [*(self._top / name for name in self.dependencies), *filter(None, [self.venv])]
        return read_pointers(folders)

    @cached_property
    def aliases(self) -> dict[Path, Path]:
        """Other names for the repository or its folders, as when it is reached through a link."""
        store, tree = self._project.store, self.inventory.tree
        links = [store.read(tree, name) or b"" for name in store.tree(tree).links]
        starts = [os.fsdecode(text[:4096]) for text in [*self.pointers.values(), *links]]
        return aliases_of(self._top, [*os.environ.values(), *starts])

    def git_folders(self, snapshot: str) -> dict[str, GitFolder]:
        """The .git folder for each work tree, by path. An agent's HEAD is the snapshot."""
        key = snapshot if self.options.for_agent or self._project.is_stand_in else ""
        if key not in self._histories:
            self._histories = {key: dict(self._git_folders(snapshot))}
        return self._histories[key]

    def _git_folders(self, snapshot: str) -> Iterator[tuple[str, GitFolder]]:
        store, options, repository = self._project.store, self.options, self.inventory.repository
        prefix, packs = self.inventory.scope.prefix, self._project.state / "history"
        if repository and not options.hidden and self._may_have_history(repository, snapshot):
            for one in (repository, *repository.submodules):
                yield self._relative(one.top), git_folders.full_history(one)
            return
        tree = store.from_above(snapshot, prefix)
        if options.for_agent or self._project.is_stand_in:
            alone = git_folders.snapshot_alone(
                store, tree, repository, packs=packs if options.hidden else None
            )
            yield "", alone.ignoring([*LEFT_OUT, *map(literal_rule, self.carried.names)])
        elif repository:
            files = store.tree(tree).files

            def hides(path: str, blob: str) -> bool:
                return self._is_hidden(path) and files.get(path, ("", ""))[1] != blob

            yield "", git_folders.head_alone(repository, hides, packs)

    def _withheld(self) -> Iterator[str]:
        inventory, options, repository = self.inventory, self.options, self.inventory.repository
        if self._project.home.is_relative_to(self._top):
            yield self._relative(self._project.home)
        # A submodule's .git file leads into the user's repository, which the copy does not have.
        for submodule in repository.submodules if repository else ():
            yield f"{self._relative(submodule.top)}/.git"
        if repository and (options.for_agent or options.hidden):
            yield from map(self._relative, repository.inner_worktrees)
        if options.for_agent:
            yield from (*self._credentials, *self._project.kept_from_agents)
        else:
            yield from self._project.kept_from_checks
        if options.hidden:
            for path in map(inventory.scope.from_top, options.hidden.paths):
                if not any(map(is_dependency, [self._top / path, *(self._top / path).parents])):
                    yield path
            yield from leftovers(inventory, options.hidden)

    @cached_property
    def _credentials(self) -> list[str]:
        scope, found = self.inventory.scope, credentials(self.inventory)
        return [path for path in found if not scope.opens(path, scope.from_root(path))]

    def _may_have_history(self, repository: Repository, snapshot: str) -> bool:
        """Not if an agent could take back uncommitted work, or find a key in an old commit."""
        if not self.options.for_agent:
            return True
        if not git_folders.is_committed(repository, self.inventory.scope.prefix, snapshot):
            return False
        public = {blob for _, blob in self._project.store.tree(snapshot).files.values()}
        return git_folders.known_blobs(repository, self._credentials) <= public

    def _is_hidden(self, path: str) -> bool:
        hidden = self.options.hidden
        return hidden is not None and hidden.holds(self.inventory.scope.from_root(path))

    @cached_property
    def _linked_dependencies(self) -> list[Path]:
        items = (self._top / name for name in self.inventory.left_out)
        links = (path for path in items if path.is_symlink() and path.is_dir())
        return self._not_overlapping(link.resolve() for link in links if is_dependency(link))

    def _not_overlapping(self, folders: Iterable[Path]) -> list[Path]:
        """Those that neither hold the repository or our state, nor lie within them."""

        def overlaps(folder: Path) -> bool:
            real = folder.resolve().parts
            return any(real[: len(own)] == own[: len(real)] for own in ours)

        ours = (self._top.parts, self._project.state.parts)
        return [one for one in folders if not overlaps(one)]

    def _relative(self, path: Path) -> str:
        return "/".join(path.relative_to(self._top).parts)


def read_pointers(folders: Iterable[Path]) -> dict[Path, bytes | str]:
    """The scripts' bytes and the links' targets that may hold a path, in folders of packages."""
    found: dict[Path, bytes | str] = {}
    for path in (path for folder in folders for path in files_with_paths(folder)):
        with suppress(OSError):
            if path.is_symlink():
                found[path] = str(path.readlink())
            elif path.is_file() and path.stat().st_size <= LARGEST_SCRIPT and is_script(path):
                found[path] = path.read_bytes()
    return found
