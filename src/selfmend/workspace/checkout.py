"""The files of one copy: a snapshot, plus files that are carried in beside it."""

import os
import re
import time
from collections.abc import Mapping
from pathlib import Path

from selfmend.workspace.carried import is_build_cache
from selfmend.workspace.disk import Survey, is_folder, is_within, reclaim, refill, remove, survey
from selfmend.workspace.listing import LEFT_OUT, inherited_rules, plain_files
from selfmend.workspace.mirror import Mirror, Sources
from selfmend.workspace.objects import LINK, Entry, create_file
from selfmend.workspace.project import Project
from selfmend.workspace.relocation import Relocation
from selfmend.workspace.repository import Repository
from selfmend.workspace.scanner import Scanner
from selfmend.workspace.store import EMPTY, Tree, differences


class Checkout:
    def __init__(self, project: Project, slot: Path, path: Path, relocation: Relocation) -> None:
        self._project = project
        self._store = project.store
        self._path = path
        self._scanner = Scanner(self._store, path, slot / "seen")
        self._rules = inherited_rules(project.root)
        self._base = EMPTY
        self._carried: set[str] = set()
        self.mirror = Mirror(path, slot / "copied", relocation)
        self.repository = Repository(self._store, slot / "git")

    def reset(self, snapshot: str, items: Mapping[str, Sources], mounted: list[str]) -> None:
        tree = self._store.tree(snapshot)
        sources = _beside(tree, items)
        self._base, self._carried = snapshot, {*sources, *mounted}
        # A build cache may have been made from files that this snapshot must not reveal.
        keep_caches = self._scanner.known_paths() <= tree.files.keys()
        local = self._relinked(snapshot, self._project.root, self._path)

        def fill() -> None:
            found = self._clear(tree, sources, keep_caches=keep_caches).found
            self._write(local, found)
            self.mirror.update(sources, found)

        refill(self._path, fill)
        literal = ["/" + re.sub(r"([*?[\\ ])", r"\\\1", name) for name in [*items, *mounted]]
        self.repository.rebuild(self._path, snapshot, [*LEFT_OUT, *self._rules, *literal])

    def snapshot(self) -> str:
        """What is left of the last reset's files, and new ones that are not ignored or carried."""
        reclaim(self._path)
        listed = plain_files(self._path, self._store.path, self._rules)
        paths = (listed - self._carried) | self._store.tree(self._base).files.keys()
        return self._relinked(self._scanner.snapshot(paths), self._path, self._project.root)

    def _clear(self, tree: Tree, sources: Sources, *, keep_caches: bool) -> Survey:
        folders = {name for name, source in sources.items() if source.is_folder}
        files = (sources.keys() - folders) | tree.files.keys()
        folders |= tree.folders.keys()
        present = survey(self._path, files, folders)
        for name in present.strays:
            stray = self._path / name
            spared = keep_caches and stray.name == "target" and name not in files
            if not (spared and is_folder(stray) and is_build_cache(stray)):
                remove(stray)
        for neighbour in set(self._path.parent.iterdir()) - {self._path}:
            remove(neighbour)
        return present

    def _write(self, snapshot: str, found: Mapping[str, os.DirEntry[str]]) -> None:
        tree = self._store.tree(snapshot)
        statuses = Scanner.statuses({name: found[name] for name in tree.files if name in found})
        usable = {name: s for name, s in statuses.items() if s.st_mode & 0o600 == 0o600}
        edits = differences(self._scanner.entries(usable), tree.files)
        written = {name: entry for name, entry in edits.items() if entry}
        for folder in {name.rpartition("/")[0] for name in written}:
            (self._path / folder).mkdir(parents=True, exist_ok=True)
        for name, (mode, content) in written.items():
            if name in found:
                remove(self._path / name)
            create_file(self._path / name, mode, self._store.objects.get(content))
        for name, entry in written.items():
            self._scanner.note(name, (self._path / name).lstat(), entry, time.time_ns())
        self._scanner.settle(snapshot)

    def _relinked(self, snapshot: str, old: Path, new: Path) -> str:
        """Move absolute links, so that a write through one stays in its own tree."""
        relocation = Relocation({old: new})
        edits: dict[str, Entry | None] = {}
        for name, (mode, content) in self._store.tree(snapshot).files.items():
            if mode == LINK:
                target = os.fsdecode(self._store.objects.get(content))
                if (moved := relocation.path(target)) != target:
                    edits[name] = (LINK, self._store.objects.put(os.fsencode(moved)))
        return self._store.edit(snapshot, edits)


def _beside(tree: Tree, items: Mapping[str, Sources]) -> Sources:
    """The carried files that have a place. One whose folder the snapshot lacks has none."""
    sources: Sources = {}
    for name, item in items.items():
        folder = name.rpartition("/")[0]
        if name in tree.files or (folder and folder not in tree.folders):
            continue
        if name in tree.folders:
            item = {
                inner: source
                for inner, source in item.items()
                if not is_within(inner, tree.files)
                and (source.is_folder or inner not in tree.folders)
            }
        sources |= item
    return sources
