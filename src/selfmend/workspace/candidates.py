"""Reads a candidate from a copy: which of an agent's edits count, and why the others do not."""

import os
import stat
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from selfmend.core.text import some_of
from selfmend.workspace.checkout import Checkout
from selfmend.workspace.credentials import is_dotenv
from selfmend.workspace.disk import folder_of, is_folder, is_within, parents
from selfmend.workspace.git import as_records, git, records
from selfmend.workspace.inventory import (
    Inventory,
    is_disposable,
    is_generated,
    literal_rule,
)
from selfmend.workspace.store import Store

LEFT_OUT = "Left out of the change, "
IGNORED = "since git ignores them (source needs a path that no .gitignore rule matches)"
OUTSIDE = "since they lie outside the project's folder and no --allow names them"
CHECKOUT = "since they belong to another checkout, which is no part of the project"
EMPTY_SUBMODULE = "since they lie in a submodule that is not checked out"
PRIVATE = "since the user's ignored and .env files stay as and where they are"
MAX_NAMED = 20
MIN_UNIQUE_BYTES = 16
"""A shorter file may equal an ignored one by chance."""


@dataclass(frozen=True)
class Captured:
    snapshot: str
    remarks: tuple[str, ...]
    """A sentence on each way in which the snapshot is not what the agent left."""


class Screened(NamedTuple):
    snapshot: str
    reasons: Mapping[str, str]
    """Why each path's edit was left out of it."""


Screen = Callable[[str], Screened]


def capture(checkout: Checkout, screen: Screen | None = None) -> Captured:
    """Store what remains of the checkout's files, and the new ones that belong to the project."""
    store, present, selection = checkout.store, checkout.survey(), _FileSelection(checkout)
    files = present.found & checkout.files.keys()
    files |= selection.choose([*present.strays, *checkout.edited_carried(present.found)])
    snapshot, dropped = checkout.record(files), selection.dropped
    if screen:
        snapshot, reasons = _screened(checkout, snapshot, screen)
        for path, reason in reasons.items():
            dropped[reason].append(path)
    remarks = [
        f"{LEFT_OUT}{reason}: {some_of(sorted(paths), MAX_NAMED)}."
        for reason, paths in dropped.items()
    ]
    if exposed := _no_longer_ignored(checkout, snapshot):
        rules = os.fsencode("".join(f"{literal_rule(path)}\n" for path in exposed))
        old = store.read(snapshot, ".gitignore") or b""
        gap = b"\n" if old and not old.endswith(b"\n") else b""
        snapshot = store.write(snapshot, {".gitignore": old + gap + rules})
        names = some_of(exposed, MAX_NAMED)
        remarks.append(f"A rule was added to .gitignore, so that the user's {names} stays ignored.")
    return Captured(snapshot, tuple(remarks))


class _FileSelection:
    """Decides which new and edited files enter a candidate, and notes why the others do not."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._scope, self._top = checkout, checkout.inventory.scope, checkout.top
        self._carried = set(checkout.carried.names)
        self.dropped: defaultdict[str, list[str]] = defaultdict(list)

    def choose(self, paths: list[str]) -> set[str]:
        """The files at or under these paths that the candidate is to have."""
        kept = set()
        while paths := [path for path in paths if not self._is_incidental(path)]:
            ignored = _ignored(self._checkout, self._top, paths)
            inner: list[str] = []
            for path in paths:
                status = os.lstat(self._top / path)
                if stat.S_IFMT(status.st_mode) not in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK):
                    continue
                if path in ignored:
                    if self._scope.is_inside(path) and self._has_files(path):
                        self._drop(path, PRIVATE if is_within(path, self._carried) else IGNORED)
                elif stat.S_ISDIR(status.st_mode) and not (self._top / path / ".git").is_file():
                    inner += (f"{path}/{entry.name}" for entry in (self._top / path).iterdir())
                elif reason := self._objection(path, status):
                    self._drop(path, reason)
                else:
                    kept.add(path)
            paths = inner
        return kept

    def _drop(self, path: str, reason: str) -> None:
        self.dropped[reason].append(self._scope.from_root(path))

    def _has_files(self, path: str) -> bool:
        place = self._top / path
        return not is_folder(place) or any(names for _, _, names in os.walk(place))

    def _is_incidental(self, path: str) -> bool:
        """A cache, an environment or the work of setup, which nobody means as an edit."""
        items = [one for one in (path, *parents(path)) if one in self._carried]
        return (
            is_generated(self._top / path)
            or any(is_generated(self._scope.top / item) for item in items)
            or is_within(path, self._checkout.carried.made)
        )

    def _objection(self, path: str, status: os.stat_result) -> str | None:
        scope, inventory = self._scope, self._checkout.inventory
        if stat.S_ISDIR(status.st_mode):
            return CHECKOUT
        if not scope.is_inside(path):
            return None if scope.opens(path, "..") and not is_dotenv(path) else OUTSIDE
        if is_within(path, inventory.empty_submodules):
            return EMPTY_SUBMODULE
        for checkout in set(parents(path)).intersection(inventory.checkouts):
            return None if scope.opens(path, scope.from_root(checkout)) else CHECKOUT
        if is_dotenv(path) and not scope.opens(path, scope.from_root(path)):
            return PRIVATE
        is_users = is_within(path, self._carried) and os.path.lexists(scope.top / path)
        return PRIVATE if is_users or self._is_moved(path, status) else None

    def _is_moved(self, path: str, status: os.stat_result) -> bool:
        """Whether this is one of the user's ignored files under a new name."""
        if not self._displaced.isdisjoint(path.split("/")):
            return True
        size, file = status.st_size, self._top / path
        same_size = self._by_size.get(size, ()) if stat.S_ISREG(status.st_mode) else ()
        suspects = (
            one for one in same_size if size >= MIN_UNIQUE_BYTES or (size and one.name == file.name)
        )
        return any(one.read_bytes() == file.read_bytes() for one in suspects)

    @cached_property
    def _ignored_items(self) -> list[str]:
        scope, checkout = self._scope, self._checkout
        withheld = set(checkout.inventory.left_out).intersection(checkout.carried.hidden)
        inside = (item for item in self._carried | withheld if scope.is_inside(item))
        return [item for item in inside if not is_generated(scope.top / item)]

    @cached_property
    def _displaced(self) -> set[str]:
        """The names of the ignored items whose folder has gone, perhaps by being renamed."""
        orphans = (
            item for item in self._ignored_items if not is_folder(self._top / folder_of(item))
        )
        return {item.rpartition("/")[2] for item in orphans}

    @cached_property
    def _by_size(self) -> dict[int, list[Path]]:
        files = defaultdict(list)
        for item in self._ignored_items:
            for source in self._checkout.carried.copied.get(item, {}).values():
                if stat.S_ISREG(source.status.st_mode) and os.path.isfile(source.path):  # noqa: PTH113
                    files[source.status.st_size].append(Path(source.path))
        return files


def _ignored(checkout: Checkout, top: Path, paths: Iterable[str]) -> set[str]:
    """Those that the rules in `top`, or the user's other rules, ignore."""
    repository, env = checkout.inventory.repository, checkout.store.as_git_dir
    with tempfile.NamedTemporaryFile(prefix="selfmend-") as rules:
        rules.write(repository.ignore_rules if repository else b"")
        rules.flush()
        command = ("-c", f"core.excludesFile={rules.name}", "check-ignore", "--no-index")
        listed = as_records(f"./{path}" for path in paths)  # A leading colon would be magic.
        found = git(*command, "-z", "--stdin", cwd=top, stdin=listed, env=env, query=True)
    return {path[2:] for path in records(found)}


def _ignored_under(checkout: Checkout, snapshot: str, paths: Collection[str]) -> set[str]:
    """Those that would be ignored if the snapshot's rules were the user's."""
    with tempfile.TemporaryDirectory(prefix="selfmend-") as name:
        for path, content in _rule_files(checkout.store, checkout.inventory, snapshot):
            Path(name, path).parent.mkdir(parents=True, exist_ok=True)
            Path(name, path).write_bytes(content)
        for path in paths:
            if is_folder(checkout.inventory.scope.top / path):
                Path(name, path).mkdir(parents=True, exist_ok=True)
        return _ignored(checkout, Path(name), paths)


def _screened(checkout: Checkout, snapshot: str, screen: Screen) -> Screened:
    """What `screen` leaves, less the new files that only a rule which it left out would admit."""
    snapshot, reasons = screened = screen(snapshot)
    if not any(map(_is_rule_file, reasons)):
        return screened
    store, scope = checkout.store, checkout.inventory.scope
    changes = store.changes(checkout.snapshot, snapshot)
    added = [scope.from_top(change.path) for change in changes if change.kind == "added"]
    ignored = [*map(scope.from_root, _ignored_under(checkout, snapshot, added))]
    # One of them may have been all that remained of a deleted file.
    snapshot, more = screen(store.edit(snapshot, dict.fromkeys(ignored)))
    return Screened(snapshot, {**reasons, **dict.fromkeys(ignored, IGNORED), **more})


def _is_rule_file(path: str) -> bool:
    return path.rpartition("/")[2] == ".gitignore"


def _no_longer_ignored(checkout: Checkout, snapshot: str) -> list[str]:
    """The user's ignored files that could be committed once the snapshot's rules are applied."""
    store, inventory, base = checkout.store, checkout.inventory, checkout.snapshot
    scope = inventory.scope
    changed = (change.path for change in store.changes(base, snapshot))
    rules = [path for path in changed if _is_rule_file(path)]
    if all(scope.opens(scope.from_top(path), path) for path in rules):
        return []

    exposed, files = set[str](), store.tree(snapshot).files
    paths = [path for path in inventory.left_out if scope.is_inside(path)]
    while paths := [path for path in paths if not is_disposable(path.rpartition("/")[2])]:
        before = _ignored_under(checkout, base, paths)
        exposed |= before - _ignored_under(checkout, snapshot, before)
        # A folder that no rule matches may be left out for the sake of what it holds.
        folders = (scope.top / path for path in paths if path not in before)
        inner = (
            one for f in folders if is_folder(f) and not is_generated(f) for one in f.iterdir()
        )
        paths = [one.relative_to(scope.top).as_posix() for one in inner]
    return sorted(path for path in map(scope.from_root, exposed) if path not in files)


def _rule_files(store: Store, inventory: Inventory, snapshot: str) -> Iterator[tuple[str, bytes]]:
    scope = inventory.scope
    for path in inventory.left_out:
        if _is_rule_file(path) and (scope.top / path).is_file():
            yield path, (scope.top / path).read_bytes()
    for path in store.tree(snapshot).files:
        if _is_rule_file(path):
            yield scope.from_top(path), store.read(snapshot, path) or b""
