"""Carries a change from the files that it was made on to others, such as those of a commit."""

from collections.abc import Collection
from difflib import SequenceMatcher

from selfmend.core.errors import ConflictError
from selfmend.workspace.store import Store

MAX_LINES = 20_000
Hunk = tuple[int, int, tuple[bytes, ...]]
"""The lines from one index to another, and what replaces them."""


def carried(store: Store, before: str, after: str, onto: str) -> str:
    """`onto` with the change, or `ConflictError` where the change needs lines that it lacks.

    Git's merge also refuses changes that merely touch, and a fix often lies right beside the line
    that the user is working on.
    """
    return _carried(store, before, after, onto, None)


def beside(store: Store, before: str, after: str, onto: str, shared: Collection[str]) -> str:
    """`onto` with one task's change, where other tasks have changed the `shared` files.

    In those, lines that both add at one place, as in a changelog, are all kept. In any other file,
    git's merge alone decides.
    """
    return _carried(store, before, after, onto, shared)


def _carried(
    store: Store, before: str, after: str, onto: str, shared: Collection[str] | None
) -> str:
    try:
        return store.merge(before, onto, after)
    except ConflictError as conflict:
        paths = conflict.paths
    texts = {
        path: _merged(
            *(store.read(one, path) for one in (before, onto, after)), keep_both=bool(shared)
        )
        for path in paths
        if shared is None or path in shared
    }
    if entangled := [path for path in paths if texts.get(path) is None]:
        raise ConflictError(entangled)
    return store.write(store.merge(before, onto, store.overlay(after, before, paths)), texts)


def _merged(
    base: bytes | None, ours: bytes | None, theirs: bytes | None, *, keep_both: bool
) -> bytes | None:
    if base is None or ours is None or theirs is None or b"\0" in base + ours + theirs:
        return None
    if len(lines := base.splitlines(keepends=True)) > MAX_LINES:
        return None
    merged: list[bytes] = []
    last = (-1, 0)
    hunks = dict.fromkeys([*_hunks(lines, ours), *_hunks(lines, theirs)])
    for start, end, new in sorted(hunks, key=lambda hunk: hunk[:2]):
        if start < last[1] or ((start, end) == last and not keep_both):
            return None
        merged += [*lines[last[1] : start], *new]
        last = (start, end)
    merged += lines[last[1] :]
    return b"".join(merged) if all(line.endswith(b"\n") for line in merged[:-1]) else None


def _hunks(lines: list[bytes], changed: bytes) -> list[Hunk]:
    new = changed.splitlines(keepends=True)
    steps = SequenceMatcher(None, lines, new).get_opcodes()
    return [(i, j, tuple(new[k:m])) for how, i, j, k, m in steps if how != "equal"]
