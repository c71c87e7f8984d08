"""What surrounds a snapshot in a copy, and what the setup command adds to that."""

import hashlib
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from selfmend.workspace.carried import gather, is_build_cache, is_disposable
from selfmend.workspace.checkout import Checkout
from selfmend.workspace.disk import folder_of, is_folder, load, remove, renew, save, survey
from selfmend.workspace.layer import Layer
from selfmend.workspace.mirror import Sources, walk
from selfmend.workspace.project import Project
from selfmend.workspace.relocation import Relocation
from selfmend.workspace.shelf import Shelf
from selfmend.workspace.trees import Tree, edits_between
from selfmend.workspace.venvs import active_venv, is_environment

MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|\.python-version"
    r"|package\.json|npm-shrinkwrap\.json|pnpm-workspace\.yaml|Cargo\.toml|go\.(mod|sum|work)"
    r"|Gemfile|composer\.json|pom\.xml|build\.gradle(\.kts)?|pylock\.toml|requirements/[^/]+)$"
    r"|(\.lockb?|-lock\.(json|yaml))$|(requirements|constraints)[^/]{0,80}\.(txt|in)$"
)


class Dependencies:
    """Everything is restored from a source that no agent works in: the project, or `prepared`."""

    def __init__(
        self,
        project: Project,
        slot: Path,
        layer: Layer,
        hidden: Callable[[str], bool],
        *,
        watched: bool,
    ) -> None:
        self.path = slot / "work" / (project.root.name or "project")
        self.layer, self._layer = layer.path, layer
        self._project = project
        self._prepared = slot / "prepared"
        self._carried = gather(project.root, project.left_out(), hidden)
        self._setup = load(self._prepared / "notes")
        self._made: dict[str, Sources] | None = None
        self._served: tuple[Tree, str] | None = None
        """The last snapshot and command for which what setup made was found to do."""

        # An environment in the project may be a link, whose scripts name its real place.
        own = [name for name in self._carried.items if is_environment(project.root / name)]
        moves = {(project.root / name).resolve(): self.path / name for name in own}
        moves[project.root] = self.path
        self.base = active_venv()
        if self.base and any(self.base.resolve().is_relative_to(folder) for folder in moves):
            self.base = None
        self.relocation = Relocation(moves | ({self.base: self.layer} if self.base else {}))
        self.checkout = Checkout(project, slot, self.path, Relocation(moves), watched=watched)
        self.items: Mapping[str, Sources] = {}
        self.bulky: list[str] = []

    def reset(self, snapshot: str, *, prepared: bool) -> None:
        if prepared and self._made is None:
            folder = self._prepared / "work"
            self._made = {name: dict(walk(folder / name, name)) for name in self._setup["made"]}
        self.items = self._carried.items | (self._made if prepared and self._made else {})
        tree = self._project.store.tree(snapshot)
        self.bulky = [name for name in self._carried.bulky if self._has_room(name, tree)]
        self.checkout.reset(snapshot, self.items, self.bulky)
        if prepared:
            self._layer.copy(self._prepared / "venv")
        else:
            self._layer.lay_over(self.base, self.relocation)

    def are_prepared(self, snapshot: str, setup: str) -> bool:
        """What setup made while more files were in view might reveal them, so it does not count."""
        tree = self._project.store.tree(snapshot)
        if self._served and self._served[1] == setup:
            edits = edits_between(self._served[0], tree)
            if all(entry and not MANIFEST.search(path) for path, entry in edits.items()):
                return True
        same = self._setup.get("key") == self._key(tree, setup)
        serves = same and self._in_view(tree) >= self._setup["files"]
        self._served = (tree, setup) if serves else None
        return serves

    def adopt(self, snapshot: str, setup: str) -> None:
        """Set aside what setup has just made or changed."""
        tree = self._project.store.tree(snapshot)
        self._take({})
        remove(self._prepared / "notes")
        renew(self._prepared)
        made = list(filter(self._is_made, survey(self.path, tree.files, tree.folders).strays))
        for name in made:
            (self._prepared / "work" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).rename(self._prepared / "work" / name)
        if is_folder(self.layer):
            self.layer.rename(self._prepared / "venv")
        self._setup = {"key": self._key(tree, setup), "files": self._in_view(tree), "made": made}
        save(self._prepared / "notes", self._setup)

    def shelve(self, shelf: Shelf) -> None:
        shelf.put(self._setup["key"], self._prepared)

    def unshelve(self, shelf: Shelf, snapshot: str, setup: str) -> bool:
        """Take what setup made for another copy, and say whether that will do."""
        shelf.take(self._key(self._project.store.tree(snapshot), setup), self._prepared)
        self._take(load(self._prepared / "notes"))
        return self.are_prepared(snapshot, setup)

    def _take(self, notes: dict[str, Any]) -> None:
        self._setup = notes
        self._made = self._served = None
        self._layer.forget()

    def _in_view(self, tree: Tree) -> set[str]:
        return {*tree.files, *self._carried.items}

    def _is_made(self, name: str) -> bool:
        path = self.path / name
        if is_disposable(path.name) or is_build_cache(path) or name in self.bulky:
            return False
        now = dict(walk(path, name))
        untouched = self.checkout.mirror.is_untouched
        return now.keys() != self.items.get(name, {}).keys() or not all(
            source.is_folder or untouched(inner, source) for inner, source in now.items()
        )

    def _has_room(self, name: str, tree: Tree) -> bool:
        folder = folder_of(name)
        taken = name in self.items or name in tree.files or name in tree.folders
        return not taken and (not folder or folder in tree.folders)

    def _key(self, tree: Tree, setup: str) -> str:
        manifests = sorted(item for item in tree.files.items() if MANIFEST.search(item[0]))
        return hashlib.sha256(ascii((setup, self.base, manifests)).encode()).hexdigest()
