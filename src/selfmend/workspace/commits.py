"""Snapshots of what the user's repository holds: a commit, or the files that are staged."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from selfmend.core.errors import UsageError
from selfmend.workspace.credentials import is_dotenv
from selfmend.workspace.disk import LINK
from selfmend.workspace.git import GitError, Variables, as_records, git, line, records
from selfmend.workspace.inventory import SUBMODULE, Inventory
from selfmend.workspace.repository import Repository
from selfmend.workspace.store import Entry, Store

DEEPEN = (
    "This clone is shallow: `git fetch --unshallow` gets its history, "
    "as does `fetch-depth: 0` in actions/checkout."
)
_INDEXED = re.compile(r"(?m)^(\S) \d+ (\w+) \d\t([^\0]*)\0.*\n +mtime: (\d+):(\d+)")


def commit_of(repository: Repository, ref: str) -> str:
    """The commit's id, or nothing if `ref` names none."""
    with suppress(GitError, ValueError):
        name = f"{ref}^{{commit}}"
        return line(repository.ask("rev-parse", "--verify", "-q", "--end-of-options", name))
    return ""


def fork_point(repository: Repository, ref: str) -> str:
    """The last commit that HEAD shares with `ref`, so that later work on `ref` is not undone."""
    is_shallow = (repository.common_dir / "shallow").exists()
    if not (commit := commit_of(repository, ref)):
        advice = DEEPEN if is_shallow else "Check its spelling, or fetch it."
        raise UsageError(f"The base {ref!r} is no commit of {repository.top}. {advice}")
    head = commit_of(repository, "HEAD")
    if not (head and (shared := line(repository.ask("merge-base", commit, head)))):
        advice = DEEPEN if is_shallow else "Name a commit that the change was made on."
        raise UsageError(f"The base {ref!r} and HEAD have no commit in common. {advice}")
    return shared


def committed_file(repository: Repository, commit: str, path: Path) -> bytes | None:
    name = path.relative_to(repository.top).as_posix()
    with suppress(GitError):
        return git("cat-file", "blob", f"{commit}:{name}", cwd=repository.top)
    return None


def snapshot_of_commit(store: Store, inventory: Inventory, commit: str) -> str:
    return _snapshot(store, inventory, _committed(inventory.scope.top, commit))


def snapshot_of_index(store: Store, inventory: Inventory) -> str:
    """What `git commit` would record. For `-a` or paths, git tells its hooks of another index."""
    top, other = inventory.scope.top, os.environ.get("GIT_INDEX_FILE")
    return _snapshot(store, inventory, _staged(top, {"GIT_INDEX_FILE": other} if other else {}))


def _committed(folder: Path, commit: str) -> dict[str, Entry]:
    rows = (row.split("\t", 1) for row in records(git("ls-tree", "-rz", commit, cwd=folder)))
    return {path: (about.split()[0], about.split()[2]) for about, path in rows}


def _staged(folder: Path, env: Variables) -> dict[str, Entry]:
    def listed(*command: str) -> list[str]:
        return records(git(*command, "-z", cwd=folder, env=env))

    if listed("ls-files", "--unmerged"):
        raise UsageError("The index has unmerged files. Resolve the conflicts first.")
    rows = (row.split("\t", 1) for row in listed("ls-files", "--stage"))
    announced = set(listed("diff-files", "--name-only", "--diff-filter=A"))  # By `git add -N`.
    return {p: (about.split()[0], about.split()[1]) for about, p in rows if p not in announced}


def _snapshot(store: Store, inventory: Inventory, entries: Mapping[str, Entry]) -> str:
    """The user's snapshot, with each file that differs from `entries` as a checkout would be."""
    scope, present = inventory.scope, store.tree(inventory.tree).files
    assert inventory.repository
    has_modes = dict(inventory.repository.settings).get("core.filemode") != "false"
    edits: dict[str, Entry | None] = dict.fromkeys(present)
    for folder, own in _repositories(inventory, "", entries):
        due = {}
        for name, (mode, blob) in own.items():
            path, now = folder + name, present.get(folder + name)
            if now and not has_modes and LINK not in (mode, now[0]):
                mode = now[0]
            if now == (mode, blob):
                del edits[path]
            elif now or (scope.is_inside(path) and not is_dotenv(path)):
                due[name] = (mode, blob)
        for name in _not_as_stored(scope.top / folder, due):
            edits.pop(folder + name, None)
            del due[name]
        for name, content in zip(due, _contents(scope.top / folder, due.values()), strict=True):
            now_held = store.read(inventory.tree, folder + name)
            edits[folder + name] = (due[name][0], store.put(_with_newlines_of(now_held, content)))
    return store.from_within(store.edit(inventory.tree, edits), scope.prefix)


def _repositories(
    inventory: Inventory, folder: str, entries: Mapping[str, Entry]
) -> Iterator[tuple[str, dict[str, Entry]]]:
    """The files of a repository, then those of each submodule that is checked out."""
    yield folder, {name: entry for name, entry in entries.items() if entry[0] != SUBMODULE}
    for name, (mode, commit) in entries.items():
        if mode == SUBMODULE and (path := folder + name) in inventory.submodules:
            try:
                inner = _committed(inventory.scope.top / path, commit)
            except GitError:
                advice = "Fetch it there, with `git fetch`."
                raise UsageError(f"The submodule {path} lacks {commit[:12]}. {advice}") from None
            yield from _repositories(inventory, f"{path}/", inner)


def _not_as_stored(folder: Path, entries: Mapping[str, Entry]) -> list[str]:
    """The unchanged files that differ from their blobs: by a filter such as LFS, or left sparse."""
    if not entries:
        return []
    names = as_records(entries)
    filters = records(git("check-attr", "-z", "--stdin", "filter", cwd=folder, stdin=names))
    pairs = zip(filters[::3], filters[2::3], strict=True)
    filtered = {name for name, value in pairs if value not in ("unspecified", "unset")}
    is_sparse = git("config", "--bool", "core.sparseCheckout", cwd=folder, query=True) == b"true\n"
    if not (filtered or is_sparse):
        return []
    listing = os.fsdecode(git("ls-files", "-z", "-t", "--stage", "--debug", cwd=folder))
    unchanged = []
    for tag, blob, name, seconds, fraction in _INDEXED.findall(listing):
        if name not in entries or entries[name][1] != blob:
            continue
        # Git's own test for a change would run the filter, which may be any program.
        if name in filtered and (folder / name).exists():
            if (folder / name).stat().st_mtime_ns == int(seconds) * 10**9 + int(fraction):
                unchanged.append(name)
        elif is_sparse and tag == "S" and not (folder / name).exists():
            unchanged.append(name)
    return unchanged


def _contents(folder: Path, entries: Iterable[Entry]) -> Iterator[bytes]:
    names = [blob for _, blob in entries]
    asked = "".join(f"{name}\n" for name in names).encode()
    output, at = git("cat-file", "--batch", cwd=folder, stdin=asked) if names else b"", 0
    for name in names:
        start = output.index(b"\n", at) + 1
        match output[at:start].split():
            case [_, b"blob", size]:
                at = start + int(size) + 1
                yield output[start : at - 1]
            case _:
                advice = "In a partial clone, `git diff BASE` fetches what is missing."
                raise UsageError(f"The repository in {folder} lacks the file {name}. {advice}")


def _with_newlines_of(checked_out: bytes | None, stored: bytes) -> bytes:
    """Git stores Unix line endings for the files that it checks out with those of Windows."""
    is_converted = checked_out and 0 < checked_out.count(b"\r\n") == checked_out.count(b"\n")
    is_text = b"\r" not in stored and b"\0" not in stored
    return stored.replace(b"\n", b"\r\n") if is_converted and is_text else stored
