"""Snapshots: git trees, in a repository of our own."""

import hashlib
import os
import re
import tempfile
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from selfmend.core.errors import UsageError
from selfmend.workspace.disk import remove, write_whole
from selfmend.workspace.git import GitError, git, lay_out
from selfmend.workspace.merging import merge_entries
from selfmend.workspace.objects import EXECUTABLE, FILE, Entry, Objects
from selfmend.workspace.trees import EMPTY, Edits, Tree, Trees, differences, edits_between

__all__ = ["EMPTY", "Change", "Store", "check_path"]

GRACE_SECONDS = 3600
FILE_DIFF = re.compile(rb"(?<=\n)(?=diff --git )")


@dataclass(frozen=True)
class Change:
    path: str
    kind: Literal["added", "modified", "deleted"]


class Store:
    """Safe to share between threads and processes: every write is of one whole, new file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.objects = Objects(path / "objects")
        self._trees = Trees(self.objects)
        self.tree = lru_cache(maxsize=8)(self._read_tree)
        if not (path / "HEAD").exists():
            lay_out(path, "[core]\n\tbare = true\n[gc]\n\tauto = 0\n")

    def holds(self, snapshot: str) -> bool:
        return snapshot == EMPTY or self.objects.renew(_valid(snapshot))

    def files(self, snapshot: str) -> list[str]:
        return sorted(self.tree(snapshot).files)

    def read(self, snapshot: str, path: str) -> bytes | None:
        """A file's content, or a link's target."""
        entry = self.tree(snapshot).files.get(path)
        return self.objects.get(entry[1]) if entry else None

    def changes(self, old: str, new: str) -> list[Change]:
        before, after = self.tree(old), self.tree(new)
        return [
            Change(path, "added" if path not in before.files else "modified" if now else "deleted")
            for path, now in sorted(edits_between(before, after).items())
        ]

    def diff(self, old: str, new: str) -> str:
        """A patch for `git apply`. A file that is not UTF-8 appears as a binary patch."""
        command = ("diff-tree", "-p", "--binary", "--no-renames", _valid(old), _valid(new))
        patch = self._git("-c", "core.quotePath=false", *command)
        if not _is_utf8(patch):
            write_whole(self.path / "all-binary", b"* -diff\n")
            binary = self._git("-c", "core.attributesFile=all-binary", *command)
            pairs = zip(FILE_DIFF.split(patch), FILE_DIFF.split(binary), strict=True)
            patch = b"".join(text if _is_utf8(text) else encoded for text, encoded in pairs)
        return patch.decode()

    def write(self, snapshot: str, files: Mapping[str, bytes | None]) -> str:
        """The snapshot with these files written, or deleted for `None`."""
        known = self.tree(snapshot).files
        edits: dict[str, Entry | None] = {}
        for path, data in files.items():
            mode = EXECUTABLE if path in known and known[path][0] == EXECUTABLE else FILE
            edits[path] = None if data is None else (mode, self.objects.put(data))
        return self.edit(snapshot, edits)

    def overlay(self, snapshot: str, source: str, paths: Iterable[str]) -> str:
        """The snapshot with these files as they are, or are not, in `source`."""
        wanted = self.tree(source).files
        return self.edit(snapshot, {path: wanted.get(path) for path in paths})

    def merge(self, base: str, ours: str, theirs: str) -> str:
        """Both sides' changes to `base`, or `ConflictError`."""
        sides = (self.tree(snapshot).files for snapshot in (base, ours, theirs))
        merged = merge_entries(self.objects, *sides)
        return self.edit(ours, differences(self.tree(ours).files, merged))

    def edit(self, snapshot: str, edits: Edits) -> str:
        """A file that is written displaces any file or folder in its way."""
        if not self.holds(snapshot):
            raise _unknown(snapshot)
        if not edits:
            return snapshot
        for path, entry in edits.items():
            if entry:
                check_path(path)
        return self._trees.write(self.tree(snapshot), edits)

    def keep(self, owner: str, snapshot: str) -> None:
        """Hold a snapshot, beside the owner's others, until `release`."""
        if snapshot == EMPTY:
            return
        if not self.objects.renew(_valid(snapshot)):
            raise _unknown(snapshot)
        # Git would refuse a half-written ref, so it is finished elsewhere.
        draft = Path(tempfile.mkdtemp(dir=self.path), snapshot)
        write_whole(draft, f"{snapshot}\n".encode())
        self._refs(owner).mkdir(parents=True, exist_ok=True)
        draft.replace(self._refs(owner) / snapshot)
        draft.parent.rmdir()

    def release(self, owner: str) -> None:
        remove(self._refs(owner))

    def collect(self, grace: float = GRACE_SECONDS) -> None:
        """Delete what nobody keeps, unless a live run made it in the last `grace` seconds."""
        self._git("prune", f"--expire=@{int(time.time() - grace)} +0000")
        self.tree.cache_clear()

    def search(self, snapshot: str, words: Iterable[str]) -> list[tuple[str, str]]:
        """Each text file that holds one of these whole words, with that word."""
        pattern = "|".join(re.sub(r"[][\\.*+?(){}|^$]", r"\\\g<0>", word) for word in words)
        if not pattern:
            return []
        try:
            found = self._git("grep", "-IEwoz", "-e", pattern, _valid(snapshot))
        except GitError:  # That is also how it says that nothing matches.
            return []
        hits = re.findall(r"[0-9a-f]{40}:([^\0]*)\0(.*)\n", os.fsdecode(found))
        return list(dict.fromkeys(hits))

    def _refs(self, owner: str) -> Path:
        return self.path / "refs/kept" / hashlib.sha256(os.fsencode(owner)).hexdigest()[:32]

    def _read_tree(self, snapshot: str) -> Tree:
        if not self.holds(snapshot):
            raise _unknown(snapshot)
        return self._trees.read(snapshot)

    def _git(self, *args: str) -> bytes:
        return git(*args, cwd=self.path, GIT_DIR=".")


def check_path(path: str) -> str:
    if "\0" in path or not {"", ".", "..", ".git"}.isdisjoint(path.lower().split("/")):
        raise UsageError(f"{path!r} is not a plain relative path inside the project.")
    return path


def _valid(snapshot: str) -> str:
    if not re.fullmatch("[0-9a-f]{40}", snapshot):
        raise _unknown(snapshot)
    return snapshot


def _unknown(snapshot: str) -> UsageError:
    return UsageError(f"The snapshot {snapshot!r} is not in the store; it may have been collected.")


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
