"""The files of one copy: a snapshot, plus files that are carried in beside it."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from selfmend.workspace.carried import is_build_cache, is_disposable
from selfmend.workspace.disk import (
    Survey,
    folder_of,
    folders_of,
    is_folder,
    is_within,
    reclaim,
    refill,
    remove,
    survey,
)
from selfmend.workspace.listing import LEFT_OUT, inherited_rules, plain_files
from selfmend.workspace.mirror import Mirror, Sources
from selfmend.workspace.objects import LINK, Entry, create_file
from selfmend.workspace.project import Project
from selfmend.workspace.relocation import Relocation
from selfmend.workspace.repository import Repository
from selfmend.workspace.scanner import Scanner
from selfmend.workspace.trees import EMPTY, Tree, changed_folders, differences
from selfmend.workspace.watching import Watch


@dataclass
class Part:
    """What belongs directly in some of a copy's folders."""

    scope: Collection[str]
    files: dict[str, Entry] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    sources: Sources = field(default_factory=dict)

    def survey(self, root: Path) -> Survey:
        folders = {name for name, source in self.sources.items() if source.is_folder}
        files = (self.sources.keys() - folders) | self.files.keys()
        return survey(root, files, folders | self.folders, only=self.scope)


class Checkout:
    def __init__(
        self, project: Project, slot: Path, path: Path, relocation: Relocation, *, watched: bool
    ) -> None:
        self._root, self._store, self._path = project.root, project.store, path
        self._scanner = Scanner(self._store, path, slot / "seen")
        self._rules = inherited_rules(project.root)
        self._base = EMPTY
        self._laid: Tree | None = None
        """What the last reset wrote, if it finished."""
        self._items: Mapping[str, Sources] = {}
        self._carried: dict[str, Sources] = {}
        """The same files, by the folder that each is in."""
        self._mounted: Collection[str] = ()
        self._caches: list[str] = []
        self._watch = Watch(path, wanted=watched)
        self.mirror = Mirror(path, slot / "copied", relocation)
        self.repository = Repository(self._store, slot / "git")

    def reset(self, snapshot: str, items: Mapping[str, Sources], mounted: list[str]) -> None:
        tree = self._store.tree(self._relinked(snapshot, self._root, self._path))
        laid, self._laid = self._laid, None
        self._base, self._mounted = snapshot, mounted
        if (placed := _placed(tree, items)) != self._items:
            self._items, self._carried, laid = placed, _by_folder(placed), None
        # A build cache may have been made from files that this snapshot must not reveal.
        keep_caches = self._scanner.is_covered_by(tree)

        def fill() -> None:
            scope = self._doubted(laid, tree)
            part = self._part(tree, scope or self._every_folder(tree))
            found = self._clear(part, keep_caches=keep_caches).found
            self._write(part.files, found)
            self._scanner.settle(tree.id, thorough=not scope)
            self.mirror.update(part.sources, found, whole=not scope)
            literal = ["/" + re.sub(r"([*?[\\ ])", r"\\\1", name) for name in [*items, *mounted]]
            self.repository.rebuild(self._path, snapshot, [*LEFT_OUT, *self._rules, *literal])
            carried = (name for name, source in part.sources.items() if source.is_folder)
            self._watch.settle([*part.folders, *carried], lambda: self._every_folder(tree))

        refill(self._path, fill)
        self._laid = tree

    def snapshot(self) -> str:
        """What is left of the last reset's files, and new ones that are not ignored or carried."""
        reclaim(self._path)
        tree = self._store.tree(self._relinked(self._base, self._root, self._path))
        scope = self._doubted(self._laid, tree)
        part = self._part(tree, scope or {"", *tree.folders})
        new = {
            path
            for path in self._listed(part.survey(self._path).strays if scope else None)
            if path not in tree.files
            and path not in self._mounted
            and path not in self._carried.get(folder_of(path), ())
        }
        snapshot = self._scanner.revise(tree, part.files, new | part.files.keys())
        self._scanner.settle(snapshot, thorough=not scope)
        return self._relinked(snapshot, self._path, self._root)

    def _doubted(self, laid: Tree | None, wanted: Tree) -> set[str] | None:
        """The folders that may not be as they are wanted, with those above; `None` for any."""
        if (touched := self._watch.touched()) is None or laid is None:
            return None
        touched |= {after.path for _, after in changed_folders(laid, wanted)}
        return {"", *touched, *folders_of([*touched, *self._caches])}

    def _every_folder(self, tree: Tree) -> set[str]:
        sources = (pair for item in self._items.values() for pair in item.items())
        return {"", *tree.folders, *(name for name, source in sources if source.is_folder)}

    def _part(self, tree: Tree, scope: Collection[str]) -> Part:
        part = Part(scope)
        for path in sorted(scope):
            part.files |= tree.at(path).own_files
            part.folders.update(tree.at(path).own_folders)
            part.sources |= self._carried.get(path, {})
        return part

    def _listed(self, strays: list[str] | None) -> set[str]:
        """The files that are not ignored: at least those among the strays, if these are known."""
        if strays is not None and any(name.endswith("/.git") for name in strays):
            strays = None  # Git does not look inside another repository.
        only = strays and [name for name in strays if not is_disposable(name.rpartition("/")[2])]
        return plain_files(self._path, self._store.path, self._rules, only)

    def _clear(self, part: Part, *, keep_caches: bool) -> Survey:
        present, self._caches = part.survey(self._path), []
        for name in present.strays:
            stray = self._path / name
            is_free = name not in part.files and name not in part.sources
            spared = keep_caches and stray.name == "target" and is_free
            if spared and is_folder(stray) and is_build_cache(stray):
                self._caches.append(name)
            else:
                remove(stray)
        for neighbour in set(self._path.parent.iterdir()) - {self._path}:
            remove(neighbour)
        return present

    def _write(self, files: Mapping[str, Entry], found: Mapping[str, os.DirEntry[str]]) -> None:
        statuses = Scanner.statuses({name: found[name] for name in files if name in found})
        usable = {name: s for name, s in statuses.items() if s.st_mode & 0o600 == 0o600}
        edits = differences(self._scanner.entries(usable), files)
        written = {name: entry for name, entry in edits.items() if entry}
        for folder in set(map(folder_of, written)):
            (self._path / folder).mkdir(parents=True, exist_ok=True)
        for name, (mode, content) in written.items():
            if name in found:
                remove(self._path / name)
            create_file(f"{self._path}/{name}", mode, self._store.objects.get(content))
        for name, entry in written.items():
            self._scanner.note(name, os.lstat(f"{self._path}/{name}"), entry, time.time_ns())

    def _relinked(self, snapshot: str, old: Path, new: Path) -> str:
        """Move absolute links, so that a write through one stays in its own tree."""
        relocation, tree = Relocation({old: new}), self._store.tree(snapshot)
        edits: dict[str, Entry | None] = {}
        for name in tree.links:
            target = os.fsdecode(self._store.objects.get(tree.files[name][1]))
            if (moved := relocation.path(target)) != target:
                edits[name] = (LINK, self._store.objects.put(os.fsencode(moved)))
        return self._store.edit(snapshot, edits)


def _placed(tree: Tree, items: Mapping[str, Sources]) -> dict[str, Sources]:
    """The carried items that have a place. One whose folder the snapshot lacks has none."""
    placed = {}
    for name, item in items.items():
        folder = folder_of(name)
        if name in tree.files or (folder and folder not in tree.folders):
            continue
        if name in tree.folders:
            item = {
                inner: source
                for inner, source in item.items()
                if not is_within(inner, tree.files)
                and (source.is_folder or inner not in tree.folders)
            }
        placed[name] = item
    return placed


def _by_folder(items: Mapping[str, Sources]) -> dict[str, Sources]:
    grouped: defaultdict[str, Sources] = defaultdict(dict)
    for item in items.values():
        for name, source in item.items():
            grouped[folder_of(name)][name] = source
    return dict(grouped)
