"""Git's trees, read and written here so that the work is in proportion to what differs."""

import os
import re
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakValueDictionary

from selfmend.workspace.disk import folder_of, folders_of
from selfmend.workspace.objects import LINK, Entry, Objects

EMPTY = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
"""The snapshot without files."""
FOLDER = "40000"
_ROW = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)
Edits = Mapping[str, Entry | None]
"""`None` deletes a file."""


@dataclass(eq=False)
class Tree:
    """A snapshot, or one of its folders. All paths start at the snapshot's root."""

    path: str
    id: str
    own_files: dict[str, Entry] = field(default_factory=dict)
    own_folders: dict[str, "Tree"] = field(default_factory=dict)

    @cached_property
    def folders(self) -> Mapping[str, "Tree"]:
        """At any depth, like `files` and `links`."""
        found = list(self.own_folders.values())
        for folder in found:
            if folder.own_folders:
                found += folder.own_folders.values()
        return {folder.path: folder for folder in found}

    @cached_property
    def files(self) -> Mapping[str, Entry]:
        files = dict(self.own_files)
        for folder in self.folders.values():
            files.update(folder.own_files)
        return files

    @cached_property
    def links(self) -> list[str]:
        return [path for folder in (self, *self.folders.values()) for path in folder._own_links]

    @cached_property
    def _own_links(self) -> list[str]:
        return [path for path, (mode, _) in self.own_files.items() if mode == LINK]

    def at(self, path: str) -> "Tree":
        """The folder there, which is empty if there is none."""
        return self.folders.get(path, NOTHING) if path else self


NOTHING = Tree("", EMPTY)


class Trees:
    """Snapshots share the folders that they have in common, in memory as on disk."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._known = WeakValueDictionary[tuple[str, str], Tree]()
        self._reading = threading.Lock()

    def read(self, snapshot: str) -> Tree:
        with self._reading:
            if known := self._known.get(("", snapshot)):
                return known
            new = [Tree("", snapshot)]
            for tree in new:
                new += self._fill(tree)
            self._known.update({(tree.path, tree.id): tree for tree in new})
            return new[0]

    def write(self, tree: Tree, edits: Edits) -> str:
        """A file that is written displaces any file or folder in its way."""
        edits = {path: entry for path, entry in edits.items() if entry or path in tree.files}
        rows = {path: _rows(tree.at(path)) for path in {"", *folders_of(edits)}}
        for path, entry in edits.items():
            if entry:
                rows[folder_of(path)][path] = entry
            else:
                del rows[folder_of(path)][path]
        needed = folders_of(path for path, entry in edits.items() if entry)
        for path in sorted(rows.keys() - {""}, reverse=True):  # Each before its parent.
            siblings = rows[folder_of(path)]
            if path in needed or siblings[path][0] == FOLDER:
                siblings.pop(path, None)
                if rows[path]:
                    siblings[path] = (FOLDER, self._put(rows[path]))
        return self._put(rows[""])

    def _fill(self, tree: Tree) -> Iterator[Tree]:
        """Read one folder, and yield those in it that are still to be read."""
        prefix = f"{tree.path}/" if tree.path else ""
        body = b"" if tree.id == EMPTY else self._objects.get(tree.id)
        for raw_mode, raw_name, digest in _ROW.findall(body):
            mode, path, name = raw_mode.decode(), prefix + os.fsdecode(raw_name), digest.hex()
            if mode != FOLDER:
                tree.own_files[path] = (mode, name)
            elif known := self._known.get((path, name)):
                tree.own_folders[path] = known
            else:
                tree.own_folders[path] = Tree(path, name)
                yield tree.own_folders[path]

    def _put(self, rows: Mapping[str, Entry]) -> str:
        lines = {}
        for path, (mode, name) in rows.items():
            last = os.fsencode(path.rpartition("/")[2])
            line = b"%b %b\0%b" % (mode.encode(), last, bytes.fromhex(name))
            lines[last + b"/" if mode == FOLDER else last] = line  # This is git's order.
        return self._objects.put(b"".join(lines[key] for key in sorted(lines)), "tree")


def _rows(tree: Tree) -> dict[str, Entry]:
    return tree.own_files | {path: (FOLDER, inner.id) for path, inner in tree.own_folders.items()}


def changed_folders(old: Tree, new: Tree) -> Iterator[tuple[Tree, Tree]]:
    """Each folder that differs, as it was and as it is. Where it is absent, that is `NOTHING`."""
    pending = [(old, new)]
    for before, after in pending:
        if before.id != after.id:
            yield before, after
            pending += (
                (before.own_folders.get(path, NOTHING), after.own_folders.get(path, NOTHING))
                for path in before.own_folders | after.own_folders
            )


def edits_between(old: Tree, new: Tree) -> dict[str, Entry | None]:
    edits: dict[str, Entry | None] = {}
    for before, after in changed_folders(old, new):
        edits |= differences(before.own_files, after.own_files)
    return edits


def differences(old: Mapping[str, Entry], new: Mapping[str, Entry]) -> dict[str, Entry | None]:
    """The edits that turn `old` into `new`."""
    if old == new:
        return {}
    changed = {path: entry for path, entry in new.items() if old.get(path) != entry}
    return {**dict.fromkeys(old.keys() - new.keys()), **changed}
