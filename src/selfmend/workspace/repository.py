"""A copy's own .git: one commit, and no object that its snapshot does not hold."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from selfmend.workspace.disk import load, remove, renew, save
from selfmend.workspace.git import lay_out
from selfmend.workspace.index import Index
from selfmend.workspace.objects import Objects
from selfmend.workspace.store import Store
from selfmend.workspace.trees import EMPTY, NOTHING, Tree, changed_folders, edits_between

CONFIG = """\
[core]
    bare = false
    autocrlf = false
    hooksPath = .git/hooks
[user]
    name = selfmend
    email = selfmend@localhost
[commit]
    gpgSign = false
"""
COMMIT = """\
tree {}
author selfmend <selfmend@localhost> 946684800 +0000
committer selfmend <selfmend@localhost> 946684800 +0000

Start
"""


class Repository:
    """The .git folder is tiny, so it is rebuilt each time. It borrows objects from `folder`."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self.objects = Objects(folder / "objects")
        self._folder = folder
        self._held: Tree | None = None
        self._uses = Counter[str]()
        """How often each object occurs in the tree that is held."""
        self._index = Index()

    def rebuild(self, work: Path, snapshot: str, excludes: list[str]) -> None:
        own = work / ".git"
        remove(own)
        lay_out(own, CONFIG)
        (own / "objects/info/alternates").write_bytes(os.fsencode(f"{self.objects.folder}\n"))
        (own / "info/exclude").write_bytes(os.fsencode("\n".join(excludes) + "\n"))
        self._hold(self._store.tree(snapshot))
        self._index.write(own / "index")
        commit = Objects(own / "objects").put(COMMIT.format(snapshot).encode(), "commit")
        (own / "refs/heads/main").write_text(f"{commit}\n")

    def _hold(self, tree: Tree) -> None:
        held, self._held = self._held or self._recall(), None
        if held.id != tree.id:
            remove(self._folder / "held")  # After a crash from here on, nothing counts as held.
            self._exchange_objects(held, tree)
            self._index.edit(edits_between(held, tree))
            save(self._folder / "held", {"snapshot": tree.id})
        self._held = tree

    def _recall(self) -> Tree:
        """What the last holder left, if it finished and the store still knows that snapshot."""
        snapshot = load(self._folder / "held").get("snapshot")
        if snapshot and self._store.holds(snapshot):
            held = self._store.tree(snapshot)
        else:
            held = NOTHING
            remove(self._folder / "held")
            renew(self._folder)
            self.objects.folder.mkdir()
        self._uses = Counter(name for one in (held, *held.folders.values()) for name in _own(one))
        self._index = Index()
        self._index.edit(held.files)
        return held

    def _exchange_objects(self, old: Tree, new: Tree) -> None:
        gains = Counter[str]()
        for before, after in changed_folders(old, new):
            gains.subtract(_own(before))
            gains.update(_own(after))
        for name, gain in gains.items():
            had = self._uses.pop(name, 0)
            if had + gain:
                self._uses[name] = had + gain
            if not had:
                self.objects.borrow(name, self._store.objects)
            elif not had + gain:
                self.objects.path(name).unlink(missing_ok=True)


def _own(folder: Tree) -> Iterator[str]:
    if folder.id != EMPTY:
        yield folder.id
    yield from (name for _, name in folder.own_files.values())
