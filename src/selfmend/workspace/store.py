"""Snapshots: git trees, in a repository of our own."""

import hashlib
import os
import posixpath
import re
import secrets
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Literal, TypeVar

from selfmend.core.errors import ConflictError, UsageError
from selfmend.workspace.disk import EXECUTABLE, FILE, LINK, folders_of, remove, write_whole
from selfmend.workspace.git import (
    HERE,
    NONE,
    BlobReader,
    GitError,
    Variables,
    as_records,
    git,
    line,
    records,
)

EMPTY = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
"""The snapshot without files."""
GRACE_SECONDS = 3600
MAX_HOPS = 8
PARENT = ".selfmend-parent/"
"""Stands for `../` in a tree, where git does not allow that name."""
LAYOUT = {
    # With these attributes unset, no .gitattributes file can make git alter a byte.
    "info/attributes": b"* -text -eol -filter -ident -working-tree-encoding\n",
    "config": b"[core]\n\tbare = true\n[gc]\n\tauto = 0\n",
    "HEAD": b"ref: refs/heads/main\n",
}
_FILE_DIFF = re.compile(rb"(?<=\n)(?=diff --git )")
_HEADER_OUTSIDE = re.compile(rf'(?m)^(?:diff --git|---|\+\+\+) "?[ab]/{re.escape(PARENT)}.*')

T = TypeVar("T")
ChangeKind = Literal["added", "modified", "deleted"]
_KINDS: dict[str, ChangeKind] = {"A": "added", "D": "deleted"}
Entry = tuple[str, str]
"""A file's mode and the id of its content."""
Edits = Mapping[str, Entry | None]
"""By path. `None` deletes the file."""


@dataclass(frozen=True)
class Tree:
    """A snapshot's files, by their paths from the project. One outside it starts with `../`."""

    files: Mapping[str, Entry]

    @cached_property
    def folders(self) -> set[str]:
        return folders_of(self.files)

    @cached_property
    def links(self) -> list[str]:
        return [path for path, (mode, _) in self.files.items() if mode == LINK]


@dataclass(frozen=True)
class FileChange:
    path: str
    kind: ChangeKind


class Store:
    """Safe to share between threads and processes. Its objects are never packed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.tree = lru_cache(maxsize=4)(self._read_tree)
        self._changes = lru_cache(maxsize=8)(self._compare)
        self._last_read: tuple[str, Mapping[str, Entry]] = (EMPTY, {})
        self._blobs = BlobReader(path)
        if not (path / "HEAD").exists():  # Unlike `git init`, this is safe to race.
            for folder in ("objects/info", "refs/heads", "info"):
                (path / folder).mkdir(parents=True, exist_ok=True)
            for name, content in LAYOUT.items():
                write_whole(path / name, content)

    def close(self) -> None:
        """End the git process that reads files. A later read starts another."""
        self._blobs.close()

    @property
    def as_git_dir(self) -> Variables:
        """Makes git use the store as the repository of whatever folder it runs in."""
        return {"GIT_DIR": str(self.path), "GIT_WORK_TREE": "."}

    def object_path(self, name: str) -> Path:
        return self.path / "objects" / name[:2] / name[2:]

    def holds(self, name: str) -> bool:
        """Whether an object is here. If so, it and all that it refers to are kept a while."""
        with suppress(FileNotFoundError):
            os.utime(self.object_path(_valid(name)))
            return True
        return name == EMPTY

    def files(self, snapshot: str) -> list[str]:
        return sorted(self.tree(snapshot).files)

    def read(self, snapshot: str, path: str) -> bytes | None:
        """A file's content, or a link's target."""
        entry = self.tree(snapshot).files.get(path)
        return self.get(entry[1]) if entry else None

    def link_target(self, snapshot: str, path: str) -> str | None:
        """Where the symbolic link at `path` leads, or `None` if there is no link."""
        files, target = self.tree(snapshot).files, None
        for _ in range(MAX_HOPS):
            if path not in files or files[path][0] != LINK:
                break
            destination = os.fsdecode(self.read(snapshot, path) or b"")
            path = target = posixpath.normpath(posixpath.join(posixpath.dirname(path), destination))
        return target

    def get(self, name: str) -> bytes:
        """The content with this id."""
        if (content := self._blobs.read(name)) is None:
            raise UsageError(
                f"The store has lost the file {name}. Delete {self.path} to start afresh; "
                "earlier runs can then no longer be applied or undone."
            )
        return content

    def put(self, content: bytes) -> str:
        """Store a file's content, and return its id."""
        return line(self.git("hash-object", "-w", "--no-filters", "--stdin", stdin=content))

    def changes(self, old: str, new: str) -> list[FileChange]:
        return [] if self._known(old) == self._known(new) else list(self._changes(old, new))

    def renames(self, old: str, new: str) -> list[tuple[str, str]]:
        """Each deleted file that git finds in an added one, with that one."""
        only = ("-M", "--diff-filter=R", "--name-status")
        listed = records(self.git("diff-tree", "-r", "-z", *only, _valid(old), _valid(new)))
        return list(zip(map(_shown, listed[1::3]), map(_shown, listed[2::3]), strict=True))

    def diff(self, old: str, new: str) -> str:
        """A patch for `git apply`. A file that is not UTF-8 appears as a binary patch."""
        command = ("diff-tree", "-p", "--binary", "--no-renames", _valid(old), _valid(new))
        patch = self.git("-c", "core.quotePath=false", *command)
        if not _is_utf8(patch):
            write_whole(self.path / "all-binary", b"* -diff\n")
            binary = self.git("-c", "core.attributesFile=all-binary", *command)
            pairs = zip(_FILE_DIFF.split(patch), _FILE_DIFF.split(binary), strict=True)
            patch = b"".join(text if _is_utf8(text) else encoded for text, encoded in pairs)
        return _HEADER_OUTSIDE.sub(lambda header: header[0].replace(PARENT, "../"), patch.decode())

    def write(self, snapshot: str, files: Mapping[str, bytes | None]) -> str:
        """The snapshot with these files written, or deleted for `None`."""
        known = self.tree(snapshot).files
        edits: dict[str, Entry | None] = {}
        for path, data in files.items():
            mode = EXECUTABLE if path in known and known[path][0] == EXECUTABLE else FILE
            edits[path] = None if data is None else (mode, self.put(data))
        return self.edit(snapshot, edits)

    def overlay(self, snapshot: str, source: str, paths: Iterable[str]) -> str:
        """The snapshot with these files as they are, or are not, in `source`."""
        wanted = self.tree(source).files
        return self.edit(snapshot, {path: wanted.get(path) for path in paths})

    def merge(self, base: str, ours: str, theirs: str) -> str:
        """Both sides' changes to `base`, or `ConflictError`. Renames are not followed."""
        old, own, other = (self.tree(snapshot).files for snapshot in (base, ours, theirs))
        merged, conflicts = {}, set()
        for path in own.keys() | other.keys():
            try:
                if entry := self._merge_file(old.get(path), own.get(path), other.get(path)):
                    merged[path] = entry
            except _BothChangedError:
                conflicts.add(path)
        if conflicts := conflicts | (merged.keys() & folders_of(merged)):
            raise ConflictError(sorted(conflicts))
        paths = (path for path in merged.keys() | own.keys() if merged.get(path) != own.get(path))
        return self.edit(ours, {path: merged.get(path) for path in paths})

    def edit(self, snapshot: str, edits: Edits, *, under: str = "") -> str:
        """The snapshot, moved `under` a folder, with edits.

        A file that is written displaces any file or folder in its way.
        """
        if self._known(snapshot) and not (edits or under):
            return snapshot
        rows = (
            f"{' '.join(entry or ('0', EMPTY))}\t{_stored(path)}" for path, entry in edits.items()
        )
        with self.temporary_index() as index:
            run = partial(self.git, env={"GIT_INDEX_FILE": str(index)})
            run("read-tree", *([f"--prefix={under}/"] if under else []), snapshot)
            run("update-index", "-z", "--index-info", stdin=as_records(rows))
            return line(run("write-tree"))

    def from_above(self, snapshot: str, prefix: str) -> str:
        """The same files, by their paths from the folder in which the project is `prefix`."""
        if not prefix:
            return snapshot
        files = self.tree(snapshot).files
        outside = [path for path in files if path.startswith("../")]
        moved = {posixpath.normpath(f"{prefix}/{path}"): files[path] for path in outside}
        return self.edit(self.edit(snapshot, dict.fromkeys(outside)), moved, under=prefix)

    def from_within(self, tree: str, prefix: str) -> str:
        """The reverse of `from_above`."""
        if not prefix:
            return tree
        inner = line(self.git("rev-parse", "--verify", "-q", f"{tree}:{prefix}", query=True))
        outside = {
            posixpath.relpath(f"/{path}", f"/{prefix}"): entry
            for path, entry in self.tree(tree).files.items()
            if not path.startswith(f"{prefix}/")
        }
        return self.edit(inner or EMPTY, outside)

    def keep(self, owner: str, snapshot: str) -> None:
        """Hold a snapshot, beside the owner's others, until `release`."""
        if self._known(snapshot) == EMPTY:
            return
        # `git update-ref` would leave a lock behind if it were killed.
        draft = Path(tempfile.mkdtemp(dir=self.path), snapshot)
        write_whole(draft, f"{snapshot}\n".encode())
        self._refs(owner).mkdir(parents=True, exist_ok=True)
        draft.replace(self._refs(owner) / snapshot)
        draft.parent.rmdir()

    def share(self, owner: str, heir: str) -> None:
        for ref in self._refs(owner).glob("*"):
            self.keep(heir, ref.name)

    def release(self, owner: str) -> None:
        remove(self._refs(owner))

    def collect(self, grace: float = GRACE_SECONDS) -> None:
        """Delete what nobody keeps, unless a live run made it in the last `grace` seconds."""
        self.git("prune", f"--expire=@{int(time.time() - grace)} +0000")
        self.tree.cache_clear()

    def search(self, snapshot: str, words: Iterable[str]) -> list[tuple[str, str]]:
        """Each text file that holds one of these whole words, with that word."""
        pattern = "|".join(re.sub(r"[][\\.*+?(){}|^$]", r"\\\g<0>", word) for word in words)
        if not pattern:
            return []
        found = self.git("grep", "-IEwoz", "-e", pattern, _valid(snapshot), query=True)
        hits = re.findall(r"[0-9a-f]{40}:([^\0]*)\0(.*)\n", os.fsdecode(found))
        return [(_shown(path), word) for path, word in dict.fromkeys(hits)]

    def holding(self, snapshot: str, texts: Collection[str]) -> set[str]:
        """Those of the texts that stand in a line of one of the snapshot's files."""
        if not (sought := [text for text in texts if text.isprintable()]):
            return set()
        search = ("grep", "-hIF", "-f", "-", _valid(snapshot))
        lines = os.fsdecode(self.git(*search, stdin=os.fsencode("\n".join(sought)), query=True))
        return {text for text in sought if text in lines}

    def git(
        self, *args: str, stdin: bytes = b"", env: Variables = NONE, query: bool = False
    ) -> bytes:
        return git(*args, cwd=self.path, stdin=stdin, env={**HERE, **env}, query=query)

    @contextmanager
    def temporary_index(self) -> Iterator[Path]:
        """A path for an index file, under a name that `git prune` tidies after a crash."""
        path = self.path / "objects" / f"tmp_index_{secrets.token_hex(8)}"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def _merge_file(
        self, base: Entry | None, ours: Entry | None, theirs: Entry | None
    ) -> Entry | None:
        if not (base and ours and theirs) or LINK in (base[0], ours[0], theirs[0]):
            return _changed_side(base, ours, theirs)
        mode = _changed_side(base[0], ours[0], theirs[0])
        try:
            return mode, _changed_side(base[1], ours[1], theirs[1])
        except _BothChangedError:
            return mode, self._merge_lines(ours=ours[1], base=base[1], theirs=theirs[1])

    def _merge_lines(self, **sides: str) -> str:
        with tempfile.TemporaryDirectory(prefix="selfmend-") as name:
            folder = Path(name)
            for side, blob in sides.items():
                (folder / side).write_bytes(self.get(blob))
            try:
                return self.put(git("merge-file", "-p", *sides, cwd=folder, env=self.as_git_dir))
            except GitError:
                raise _BothChangedError from None

    def _refs(self, owner: str) -> Path:
        return self.path / "refs/kept" / hashlib.sha256(os.fsencode(owner)).hexdigest()[:32]

    def _known(self, snapshot: str) -> str:
        if not self.holds(snapshot):
            raise _unknown(snapshot)
        return snapshot

    def _compare(self, old: str, new: str) -> list[FileChange]:
        listed = records(self.git("diff-tree", "-r", "-z", "--name-status", old, new))
        pairs = zip(listed[::2], listed[1::2], strict=True)
        return [FileChange(_shown(path), _KINDS.get(how, "modified")) for how, path in pairs]

    def _read_tree(self, snapshot: str) -> Tree:
        """From its difference to the last one read, which is mostly a few files."""
        last, known = self._last_read
        if not self.holds(last):
            last, known = EMPTY, {}
        rows = records(self.git("diff-tree", "-r", "-z", last, self._known(snapshot)))
        files = dict(known)
        for row, path in zip(rows[::2], map(_shown, rows[1::2]), strict=True):
            _, mode, _, name, how = row.split()
            if how == "D":
                del files[path]
            else:
                files[path] = (mode, name)
        if files.keys() - known.keys():
            files = dict(sorted(files.items()))
        self._last_read = (snapshot, files)
        return Tree(files)


class _BothChangedError(Exception):
    """The two sides of a merge changed the same thing in different ways."""


def _changed_side(base: T, ours: T, theirs: T) -> T:
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    raise _BothChangedError


def check_path(path: str) -> str:
    if "\0" in path or not {"", ".", "..", ".git"}.isdisjoint(path.lower().split("/")):
        raise UsageError(f"{path!r} is not a plain relative path inside the project.")
    return path


def _stored(path: str) -> str:
    inner = re.sub(r"^(?:\.\./)+", "", path)
    return PARENT * ((len(path) - len(inner)) // 3) + check_path(inner)


def _shown(path: str) -> str:
    return path.replace(PARENT, "../") if path.startswith(PARENT) else path


def _valid(name: str) -> str:
    if not re.fullmatch("[0-9a-f]{40}", name):
        raise _unknown(name)
    return name


def _unknown(snapshot: str) -> UsageError:
    return UsageError(f"The snapshot {snapshot!r} is not in the store; it may have been collected.")


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
