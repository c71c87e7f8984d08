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
from selfmend.workspace.disk import folders_of, parents, remove, write_whole
from selfmend.workspace.git import GitError, git, lay_out, records
from selfmend.workspace.merging import merge_entries
from selfmend.workspace.objects import EXECUTABLE, FILE, Entry, Objects

EMPTY = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
"""The snapshot without files."""
GRACE_SECONDS = 3600
FILE_DIFF = re.compile(rb"(?<=\n)(?=diff --git )")


@dataclass(frozen=True)
class Change:
    path: str
    kind: Literal["added", "modified", "deleted"]


@dataclass(frozen=True)
class Tree:
    files: Mapping[str, Entry]
    folders: Mapping[str, str]
    """Each folder's object id."""


class Store:
    """Safe to share between threads and processes: every write is of one whole, new file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.objects = Objects(path / "objects")
        self.tree = lru_cache(maxsize=8)(self._read_tree)
        if not (path / "HEAD").exists():
            lay_out(path, "[core]\n\tbare = true\n[gc]\n\tauto = 0\n")

    def holds(self, snapshot: str) -> bool:
        return snapshot == EMPTY or self.objects.renew(_valid(snapshot))

    def files(self, snapshot: str) -> list[str]:
        return list(self.tree(snapshot).files)

    def read(self, snapshot: str, path: str) -> bytes | None:
        """A file's content, or a link's target."""
        entry = self.tree(snapshot).files.get(path)
        return self.objects.get(entry[1]) if entry else None

    def changes(self, old: str, new: str) -> list[Change]:
        before, after = self.tree(old).files, self.tree(new).files
        return [
            Change(path, "added" if path not in before else "modified" if entry else "deleted")
            for path, entry in sorted(differences(before, after).items())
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

    def edit(self, snapshot: str, edits: Mapping[str, Entry | None]) -> str:
        """A file that is written displaces any file or folder in its way."""
        self.objects.renew(_valid(snapshot))
        if not edits:
            return snapshot
        written = {check_path(path): entry for path, entry in edits.items() if entry}
        in_the_way = folders_of(written)
        tree = self.tree(snapshot)
        gone = [path for path in [*edits, *in_the_way] if path in tree.files]
        if replaced := written.keys() & tree.folders.keys():
            gone += [path for path in tree.files if not replaced.isdisjoint(parents(path))]
        lines = [f"0 {'0' * 40}\t{path}\0" for path in gone if path not in written]
        lines += [f"{mode} {name}\t{path}\0" for path, (mode, name) in sorted(written.items())]
        with tempfile.TemporaryDirectory(prefix="selfmend-") as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            self._git("read-tree", snapshot, **index)
            self._git("update-index", "-z", "--index-info", stdin="".join(lines), **index)
            return self._git("write-tree", **index).decode().strip()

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

    def _refs(self, owner: str) -> Path:
        return self.path / "refs/kept" / hashlib.sha256(os.fsencode(owner)).hexdigest()[:32]

    def _read_tree(self, snapshot: str) -> Tree:
        try:
            listing = self._git("ls-tree", "-r", "-t", "-z", _valid(snapshot))
        except GitError:
            raise _unknown(snapshot) from None
        files, folders = {}, {}
        for line in records(listing):  # Each is "MODE TYPE ID\tPATH", in columns of fixed width.
            if line[7] == "t":
                folders[line[53:]] = line[12:52]
            else:
                files[line[53:]] = (line[:6], line[12:52])
        return Tree(files, folders)

    def _git(self, *args: str, stdin: str = "", **variables: str) -> bytes:
        return git(*args, cwd=self.path, stdin=stdin, GIT_DIR=".", **variables)


def differences(old: Mapping[str, Entry], new: Mapping[str, Entry]) -> dict[str, Entry | None]:
    """The edits that turn `old` into `new`."""
    if old == new:
        return {}
    changed = {path: entry for path, entry in new.items() if old.get(path) != entry}
    return {**dict.fromkeys(old.keys() - new.keys()), **changed}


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
