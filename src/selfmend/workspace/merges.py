"""A three-way merge, file by file. Renames are not followed."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from selfmend.core.errors import ConflictError
from selfmend.workspace.disk import LINK, folders_of
from selfmend.workspace.git import GitError, git
from selfmend.workspace.store import Entry, Store

T = TypeVar("T")
Files = Mapping[str, Entry]


class _ClashError(Exception):
    pass


def merge(store: Store, base: str, ours: str, theirs: str) -> str:
    sides = [store.tree(snapshot).files for snapshot in (base, ours, theirs)]
    merged, own = _merge_entries(store, *sides), sides[1]
    paths = (path for path in merged.keys() | own.keys() if merged.get(path) != own.get(path))
    return store.edit(ours, {path: merged.get(path) for path in paths})


def _merge_entries(store: Store, base: Files, ours: Files, theirs: Files) -> Files:
    merged, conflicts = {}, set()
    for path in ours.keys() | theirs.keys():
        try:
            if entry := _merge_file(store, base.get(path), ours.get(path), theirs.get(path)):
                merged[path] = entry
        except _ClashError:
            conflicts.add(path)
    conflicts |= merged.keys() & folders_of(merged)
    if conflicts:
        raise ConflictError(sorted(conflicts))
    return merged


def _changed_side(base: T, ours: T, theirs: T) -> T:
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    raise _ClashError


def _merge_file(
    store: Store, base: Entry | None, ours: Entry | None, theirs: Entry | None
) -> Entry | None:
    if not (base and ours and theirs) or LINK in (base[0], ours[0], theirs[0]):
        return _changed_side(base, ours, theirs)
    mode = _changed_side(base[0], ours[0], theirs[0])
    try:
        return mode, _changed_side(base[1], ours[1], theirs[1])
    except _ClashError:
        return mode, _merge_lines(store, ours=ours[1], base=base[1], theirs=theirs[1])


def _merge_lines(store: Store, **sides: str) -> str:
    with tempfile.TemporaryDirectory(prefix="selfmend-") as folder:
        for side, name in sides.items():
            Path(folder, side).write_bytes(store.get(name))
        try:
            return store.put(
                git("merge-file", "-p", *sides, cwd=Path(folder), env=store.as_git_dir)
            )
        except GitError:
            raise _ClashError from None
