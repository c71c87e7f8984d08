"""The files of one copy: a snapshot, and the files that are carried in beside it.

Paths here start at the top of the repository, of which the project may be only a subfolder.
"""

import os
import stat
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from functools import cache
from pathlib import Path

from selfmend.workspace.carried import Carried, Mirror, Original, is_build_cache, is_dependency
from selfmend.workspace.disk import (
    LINK,
    folder_of,
    folders_of,
    is_folder,
    is_within,
    load,
    reclaim,
    remove,
    renew,
    save,
    statuses,
)
from selfmend.workspace.git import GitError
from selfmend.workspace.index import Index
from selfmend.workspace.inventory import Inventory, require_within_limits
from selfmend.workspace.overlay import uncover
from selfmend.workspace.relocation import Relocation
from selfmend.workspace.scans import FolderScan, cached_entries, survey
from selfmend.workspace.store import Entry, Store


class Checkout:
    """One snapshot, laid out in `top`. `slot` holds the caches that speed up the next one."""

    def __init__(
        self,
        store: Store,
        inventory: Inventory,
        snapshot: str,
        carried: Carried,
        *,
        top: Path,
        slot: Path,
        links: Relocation,
    ) -> None:
        self.store, self.inventory, self.snapshot = store, inventory, snapshot
        self.top, self.carried = top, carried
        self._index = Index(store, top, slot / "index")
        self._notes = slot / "attributes"
        """What the files' times and permissions were copied from, and which have lost them."""
        self._mirror = Mirror(top, slot / "copied", links)
        self._given = store.from_above(snapshot, inventory.scope.prefix)
        # Absolute links are moved, so that a write through one stays in the copy.
        self._tree = store.edit(self._given, self._moved_links(self._given, links))
        self.files = store.tree(self._tree).files
        self.own_folders = store.tree(self._tree).folders
        self._sources = dict(self._placed())
        self._folders = self.own_folders | folders_of([f"{inventory.scope.prefix}/."])
        self._folders |= {name for name, source in self._sources.items() if source.is_folder}
        self._around_carried = {
            folder for folder in folders_of(carried.names) if not is_within(folder, self.files)
        }

    def write(self) -> None:
        """Make the folder hold exactly these files, whatever its last user did to it."""
        reclaim(self.top)
        try:
            self._write()
        except (PermissionError, GitError):  # Its last user locked a part of it.
            renew(self.top)
            self._write()

    def survey(self) -> FolderScan:
        reclaim(self.top)
        expected = set(self.carried_files)
        folders = self._folders | self._around_carried
        return survey(self.top, expected | self.files.keys(), folders, cached_entries)

    @property
    def carried_files(self) -> list[str]:
        """The files and links that are copied in beside the snapshot."""
        return [name for name, source in self._sources.items() if not source.is_folder]

    @property
    def own_carried_files(self) -> Iterator[str]:
        """Those that are not among the dependencies."""
        return self.not_installed(self.carried_files)

    def not_installed(self, paths: Iterable[str]) -> Iterator[str]:
        """The paths that lie in no folder of dependencies."""

        @cache
        def is_installed(folder: str) -> bool:
            place = self.inventory.scope.top / folder
            return bool(folder) and (is_installed(folder_of(folder)) or is_dependency(place))

        return (path for path in paths if not is_installed(folder_of(path)))

    def is_rewritten(self, name: str) -> bool:
        """Whether a command has written a file in the place of the user's carried one."""
        with suppress(OSError):
            return not self._mirror.is_untouched(name, os.lstat(f"{self.top}/{name}"))
        return False

    def edited_carried(self, found: Set[str]) -> list[str]:
        """The copied files that a command has changed."""
        carried = statuses(self.top, found & self._sources.keys())
        return [name for name, now in carried if not self._mirror.is_untouched(name, now)]

    def record(self, files: Set[str]) -> str:
        """Store these of the folder's files, and return them as a snapshot."""
        scope, store = self.inventory.scope, self.store

        def approve(changed: list[str]) -> None:
            require_within_limits(scope, files, dict(statuses(self.top, changed)))
            notes = load(self._notes)
            save(self._notes, notes | {"stale": [*notes.get("stale", ()), *changed]})

        tree = self._index.record(files, approve)
        edits = self._moved_links(tree, Relocation({self.top: scope.top}))
        for name in store.tree(self._given).links:
            if store.tree(tree).files.get(name) == self.files[name]:
                edits[name] = store.tree(self._given).files[name]
        return store.from_within(store.edit(tree, edits), scope.prefix)

    def _write(self) -> None:
        for neighbour in set(self.top.parent.iterdir()) - {self.top}:
            remove(neighbour)
        present = self.survey()
        caches = list(filter(self._is_own_cache, present.strays))
        if caches and self._index.had_more_than(self._tree):
            caches = []  # They may have been made from files that this snapshot must not reveal.
        for name in set(present.strays).difference(caches):
            remove(self.top / name)
        notes, basis = load(self._notes), [self.inventory.taken_at, bool(caches)]
        self._notes.unlink(missing_ok=True)  # After a kill, all files get their attributes again.
        written = self._index.check_out(self._tree, present.found)
        stale = [*written, *notes["stale"]] if notes.get("basis") == basis else self.files
        self._copy_attributes(self.files.keys() & stale, times=not caches)
        save(self._notes, {"basis": basis, "stale": []})
        for folder in {self.inventory.scope.prefix, *self._around_carried}:
            (self.top / folder).mkdir(parents=True, exist_ok=True)
        uncover(self.top, self._around_carried)
        self._mirror.update(
            self._sources, dict(statuses(self.top, present.found & self._sources.keys()))
        )

    def _copy_attributes(self, names: Iterable[str], *, times: bool) -> None:
        """Give files the user's permissions and times, by which tools know what to build again.

        A file that differs from the user's is newer than anything that the user has built.
        """
        inventory, changed = self.inventory, []
        edited = {change.path for change in self.store.changes(inventory.tree, self._tree)}
        for name, status in statuses(self.top, names):
            mode, time = inventory.attributes.get(name, (status.st_mode, 0))
            if name in edited:
                time = max(status.st_mtime_ns, inventory.taken_at)
            if (mode, time) == (status.st_mode, status.st_mtime_ns) or self.files[name][0] == LINK:
                continue
            if stat.S_ISREG(mode) and not (mode ^ status.st_mode) & stat.S_IXUSR:
                os.chmod(f"{self.top}/{name}", stat.S_IMODE(mode) | 0o600)  # noqa: PTH101
            if times:
                os.utime(f"{self.top}/{name}", ns=(time, time))
            changed.append(name)
        if changed:
            self._index.refresh(changed)

    def _is_own_cache(self, name: str) -> bool:
        """Whether this is a Cargo cache built in the copy, which is kept to spare a full build."""
        path = self.top / name
        is_cache = path.name == "target" and is_folder(path) and is_build_cache(path)
        return is_cache and name not in self.files and name not in self.carried.names

    def _placed(self) -> Iterator[tuple[str, Original]]:
        """The files to copy, less those whose place the snapshot takes."""
        for name, item in self.carried.copied.items():
            if name in self.own_folders:
                for inner, source in item.items():
                    is_free = source.is_folder or inner not in self.own_folders
                    if is_free and not is_within(inner, self.files):
                        yield inner, source
            elif not is_within(name, self.files):
                yield from item.items()

    def _moved_links(self, tree: str, relocation: Relocation) -> dict[str, Entry | None]:
        store, edits = self.store, dict[str, Entry | None]()
        for name in store.tree(tree).links:
            target = os.fsdecode(store.read(tree, name) or b"")
            if (moved := relocation.path(target)) != target:
                edits[name] = (LINK, store.put(os.fsencode(moved)))
        return edits
