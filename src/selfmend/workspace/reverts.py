"""Takes earlier moves back out of files that the user may have worked on since.

Git's merge refuses edits that merely touch, and edits that overlap because one is a part of the
other. Neither stands in the way of an undo, so such files are merged again here.
"""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from selfmend.core.errors import ConflictError
from selfmend.workspace.disk import LINK, explained
from selfmend.workspace.moves import holds, on_disk
from selfmend.workspace.store import Store

Step = tuple[str, str]
"""The snapshots before and after a change."""
MAX_EXACT_LINES = 2_000
"""In a longer file, common lines do not anchor a comparison, which would take too long."""


def with_unlisted(store: Store, root: Path, snapshot: str, steps: Iterable[Step]) -> str:
    """The folder's snapshot, plus the files that these steps change and that it leaves out.

    A file that has been ignored since would otherwise look deleted.
    """
    for before, after in steps:
        listed, old, new = (store.tree(one).files for one in (snapshot, before, after))
        paths = [one.path for one in store.changes(before, after) if one.path not in listed]
        with explained("read the project", "Make it readable and try again."):
            found = {path: file for path in paths if (file := on_disk(root, path))}
        for side in (before, after):
            same = [path for path, file in found.items() if holds(store, side, path, file)]
            snapshot = store.overlay(snapshot, side, same)
            found = {path: found[path] for path in found.keys() - same}
        edited = {path: data for path, (mode, data) in found.items() if mode != LINK}
        snapshot = store.overlay(snapshot, before, edited.keys() & old.keys())  # For their modes.
        snapshot = store.overlay(snapshot, after, edited.keys() & new.keys())
        snapshot = store.write(snapshot, edited)
    return snapshot


def revert(store: Store, current: str, steps: Sequence[Step]) -> str:
    """`current` without these steps, of which the oldest comes first; or `ConflictError`.

    A file that one step cannot be taken out of is tried again together with the step before,
    since the user may have gone back past both.
    """
    stuck: list[str] = []
    base = target = current
    for before, after in reversed(steps):
        now, later, old, new = (store.tree(one).files for one in (current, target, before, after))
        # Joining two steps must not take back what the user did between them.
        if any(later.get(p) != new.get(p) and now.get(p) != old.get(p) for p in stuck):
            break
        base, target = store.overlay(after, base, stuck), before
        merged, stuck = _merge(store, base, current, target)
        current, stuck = _without_moved(store, (target, base), current, merged, stuck)
    if stuck:
        raise ConflictError(stuck)
    return current


def _merge(store: Store, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
    """The merge, and the paths that conflict, which are left as in `ours`."""
    try:
        return store.merge(base, ours, theirs), []
    except ConflictError as conflict:
        refused = conflict.paths
    merged, stuck = store.merge(base, ours, store.overlay(theirs, base, refused)), []
    for path in refused:
        sides = (base, ours, theirs)
        entries = [store.tree(side).files.get(path) for side in sides]
        modes = [entry[0] if entry else None for entry in entries]
        was, mine, wanted = (store.read(side, path) for side in sides)
        if LINK in modes or any(path in store.tree(side).folders for side in (ours, theirs)):
            stuck.append(path)
        elif mine == wanted or (mine is None and was == wanted):
            continue  # No more than the executable bit was at odds.
        elif mine == was:
            merged = store.overlay(merged, theirs, [path])
        elif None in modes or (data := merge_text(was or b"", mine or b"", wanted or b"")) is None:
            stuck.append(path)
        else:
            with_mode = store.overlay(merged, theirs if modes[0] == modes[1] else ours, [path])
            merged = store.write(with_mode, {path: data})
    return merged, stuck


def _without_moved(
    store: Store, step: Step, current: str, merged: str, stuck: list[str]
) -> tuple[str, list[str]]:
    """Take out the step's new lines that have changed places since, as when imports are sorted.

    A merge keeps them as somebody else's, or conflicts.
    """
    edited = {one.path for one in store.changes(step[1], current) if one.kind == "modified"}
    for path in (one.path for one in store.changes(*step) if one.kind == "modified"):
        if path not in edited:
            continue
        before, after, now, left = (store.read(s, path) or b"" for s in (*step, current, merged))
        if b"\0" in before + after + now or (rest := _cut_added(before, after, now, left)) == left:
            continue
        is_whole = len(now) - len(rest) == len(after) - len(before)
        if path not in stuck or (is_whole and _cut_added(before, after, after, after) == before):
            merged, stuck = store.write(merged, {path: rest}), [p for p in stuck if p != path]
    return merged, stuck


def _cut_added(before: bytes, after: bytes, current: bytes, merged: bytes) -> bytes:
    """Only a whole block goes, and only if it has never been there twice."""
    newline = _newline(merged)
    old, new, now, left = (_lines(side, newline) for side in (before, after, current, merged))
    if not (stayed := {*new}.intersection(left).difference(old)):
        return merged
    *earlier, text = (b"".join([b"\n", *lines]) for lines in (old, new, now, left))
    for hunk in _hunks(old, new, ours=False):
        if hunk.start == hunk.end and any(line.strip() for line in stayed.intersection(hunk.lines)):
            block = b"\n" + b"".join(hunk.lines).strip(b"\r\n") + newline
            if [side.count(block) for side in earlier] == [0, 1, 1]:
                text = text.replace(block, b"\n", 1)
    return text[1:] if merged.endswith(b"\n") else text[1:].removesuffix(newline)


class _Hunk(NamedTuple):
    """Lines that take the place of the base's, from `start` up to `end`."""

    start: int
    end: int
    lines: list[bytes]
    ours: bool


def merge_text(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sides' edits, or `None` if they change the same lines in different ways."""
    sides = (base, ours, theirs)
    if any(b"\0" in side for side in sides):
        return None
    newline = _newline(ours)
    if newline != _newline(base):  # An editor or a checkout has converted the file.
        base, theirs = (s.replace(b"\r\n", b"\n").replace(b"\n", newline) for s in (base, theirs))
    old, mine, wanted = (_lines(side, newline) for side in (base, ours, theirs))
    hunks = sorted([*_hunks(old, mine, ours=True), *_hunks(old, wanted, ours=False)])
    merged, done = [], 0
    for group in _overlapping(hunks):
        if (chosen := _reconciled(group)) is None:
            return None
        for hunk in chosen:
            merged += old[done : hunk.start] + hunk.lines
            done = hunk.end
    text = b"".join(merged + old[done:])
    was_open, is_open, wanted_open = (not side.endswith(b"\n") and bool(side) for side in sides)
    ends_open = wanted_open if is_open == was_open else is_open
    return text.removesuffix(newline) if ends_open else text


def _newline(text: bytes) -> bytes:
    return b"\r\n" if 2 * text.count(b"\r\n") > text.count(b"\n") else b"\n"


def _lines(text: bytes, newline: bytes) -> list[bytes]:
    """The last is ended too, so that a line added after it does not count as an edit of it."""
    ended = text if not text or text.endswith(b"\n") else text + newline
    return ended.splitlines(keepends=True)


def _hunks(old: list[bytes], new: list[bytes], *, ours: bool) -> Iterator[_Hunk]:
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > MAX_EXACT_LINES)
    for kind, start, end, first, last in matcher.get_opcodes():
        if kind == "replace" and end - start == last - first:
            for at, line in enumerate(new[first:last], start):
                yield _Hunk(at, at + 1, [line], ours)
        elif kind != "equal":
            yield _Hunk(start, end, new[first:last], ours)


def _overlapping(hunks: Sequence[_Hunk]) -> list[list[_Hunk]]:
    """Sorted hunks, in groups that share lines of the base or insert at one place."""
    groups: list[list[_Hunk]] = []
    reach = 0
    for hunk in hunks:
        if groups and (hunk.start < reach or hunk[:2] == groups[-1][-1][:2]):
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
        reach = max(reach, hunk.end)
    return groups


def _reconciled(group: Sequence[_Hunk]) -> Sequence[_Hunk] | None:
    """The hunks of the side that does all that the other does, if there is one."""
    ours, theirs = ([hunk for hunk in group if hunk.ours is side] for side in (True, False))
    if _is_part(ours, theirs):
        return theirs
    # To rewrite a line that the other side only removes is not to remove it.
    restores = any(line.strip() for hunk in theirs for line in hunk.lines)
    rewrites = any(hunk.lines for hunk in ours)
    return ours if not theirs or (_is_part(theirs, ours) and (restores or not rewrites)) else None


def _is_part(part: Sequence[_Hunk], whole: Sequence[_Hunk]) -> bool:
    """Whether `whole` removes all the lines that `part` does, and adds all that it adds."""
    removed = {at for hunk in whole for at in range(hunk.start, hunk.end)}
    added = (line for hunk in whole for line in hunk.lines)
    return all(
        removed.issuperset(range(hunk.start, hunk.end)) and all(one in added for one in hunk.lines)
        for hunk in part
    )
