"""A copy's own .git: one commit, and no object that its snapshot does not hold."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from selfmend.workspace.disk import load, remove, renew, save
from selfmend.workspace.git import git, lay_out
from selfmend.workspace.objects import Objects
from selfmend.workspace.store import EMPTY, Store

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
EPOCH = "2000-01-01T00:00:00Z"


class Repository:
    """The .git folder is tiny, so it is rebuilt each time. It borrows objects from `folder`."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self.objects = Objects(folder / "objects")
        self._notes = folder / "held"
        self._index = folder / "index"

    def rebuild(self, work: Path, snapshot: str, excludes: list[str]) -> None:
        own = work / ".git"
        remove(own)
        lay_out(own, CONFIG)
        (own / "objects/info/alternates").write_bytes(os.fsencode(f"{self.objects.folder}\n"))
        (own / "info/exclude").write_bytes(os.fsencode("\n".join(excludes) + "\n"))
        if load(self._notes).get("snapshot") == snapshot:
            shutil.copyfile(self._index, own / "index")
        else:
            self._hold(work, snapshot)
        dates = {"GIT_AUTHOR_DATE": EPOCH, "GIT_COMMITTER_DATE": EPOCH}
        commit = git("commit-tree", "-m", "Start", snapshot, cwd=work, GIT_DIR=".git", **dates)
        (own / "refs/heads/main").write_bytes(commit)

    def _hold(self, work: Path, snapshot: str) -> None:
        tree = self._store.tree(snapshot)
        wanted = {snapshot, *tree.folders.values(), *(name for _, name in tree.files.values())}
        wanted.discard(EMPTY)
        held = set(load(self._notes).get("objects", "").split())
        if not held:
            renew(self.objects.folder)
        remove(self._notes)  # After a crash from here on, the next holder starts from nothing.
        for name in held - wanted:
            self.objects.path(name).unlink(missing_ok=True)
        for prefix in {name[:2] for name in wanted - held}:
            (self.objects.folder / prefix).mkdir(exist_ok=True)
        for name in wanted - held:
            with suppress(OSError):
                self.objects.path(name).hardlink_to(self._store.objects.path(name))
                continue
            shutil.copyfile(self._store.objects.path(name), self.objects.path(name))
        git("read-tree", snapshot, cwd=work, GIT_DIR=".git")
        shutil.copyfile(work / ".git/index", self._index)
        save(self._notes, {"snapshot": snapshot, "objects": " ".join(wanted)})
