"""The modes and owners of what a move writes. Snapshots know only the executable bit."""

import hashlib
import os
import re
import stat
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from selfmend.workspace.disk import EXECUTABLE, LINK, folders_of, parents
from selfmend.workspace.store import Store

GROUP, OTHERS = 0o070, 0o007
_ACL = "system.posix_acl_access"
_OF_CONTENT = ("security.capability", "security.ima", "security.evm")
"""They vouch for a file's bytes, so an edit ends them."""


class Access(NamedTuple):
    mode: int
    owner: int
    group: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Access":
        return cls(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)

    def without(self, bits: int) -> "Access":
        return self._replace(mode=self.mode & ~bits)

    def give_to(self, target: Path) -> None:
        """Set the mode, and as much of the ownership as this user may."""
        with suppress(OSError):
            os.chown(target, -1, self.group)
            os.chown(target, self.owner, -1)
        target.chmod(self.mode)


Record = Mapping[str, Access]
"""What is known of some files and folders. Its keys are digests, which redaction leaves alone."""


def copy_attributes(old: Path, new: Path) -> None:
    """Give a file the ACL and extended attributes of the one that it replaces, on Linux."""
    if sys.platform != "linux":
        return
    mode = stat.S_IMODE(new.stat().st_mode)
    new.chmod(mode | stat.S_IWUSR)  # Only a writable file takes attributes.
    with suppress(OSError):
        os.removexattr(new, _ACL)  # One that it got from its folder.
    with suppress(OSError):  # Not every file system has them.
        for name in os.listxattr(old):
            if name not in _OF_CONTENT:
                with suppress(PermissionError):
                    os.setxattr(new, name, os.getxattr(old, name))
    new.chmod(mode)


class AccessPlan:
    """Decides the access of each file and folder that a move writes, before it writes any.

    A path gets what an earlier move recorded for it, or else what it has now, or else what the
    path that it was renamed from has. It is never more open than that source.
    """

    def __init__(self, store: Store, root: Path, before: str, after: str, known: Record) -> None:
        self._store, self._root, self._known = store, root, known
        self._before, self._after = before, after
        self._old, self._new = store.tree(before).files, store.tree(after).files
        self._paths = [change.path for change in store.changes(before, after)]
        self._now = self._look()
        self._sources = self._file_sources()
        self._folder_sources = self._renamed_folders()
        self._files = {path: self._decide(path) for path in self._paths if path in self._new}

    def of_file(self, path: str) -> Access | None:
        """`None` stands for what any new file gets."""
        return self._files[path]

    def of_folder(self, folder: str) -> Access | None:
        name = f"{folder}/"
        remembered = self._known.get(_key(name))
        return self._now.get(name) or self._inherit(remembered, self._folder_sources[name])

    def predates_its_files(self, folder: str) -> bool:
        """Whether the user had the folder before a move put the first file in it."""
        return _key(f"{folder}/", "unlisted") in self._known

    def planned(self) -> Record:
        """What to record before the move: enough to finish it after a crash, or to undo it."""
        listed = self._store.tree(self._before).folders
        record = {_key(name): access for name, access in self._now.items()}
        for path in self._paths:
            if path in self._now and path in self._old:
                record[_key(path, *self._old[path])] = self._now[path]
            if access := self._files.get(path):
                record[_key(path, *self._new[path])] = access
        for folder in folders_of(self._paths):
            if access := self.of_folder(folder):
                record[_key(f"{folder}/")] = access
                if f"{folder}/" in self._now and folder not in listed:
                    record[_key(f"{folder}/", "unlisted")] = access
        return record

    def outcome(self) -> Record:
        """What to record after the move, so that a later one can tell what the user changed."""
        return {**self.planned(), **{_key(name): now for name, now in self._look().items()}}

    def _look(self) -> dict[str, Access]:
        """The files that the move touches, and their folders, whose names end in a slash."""
        found = {}
        for name in [*self._paths, *(f"{folder}/" for folder in folders_of(self._paths))]:
            with suppress(OSError):
                status = (self._root / name).lstat()
                if (stat.S_ISDIR if name.endswith("/") else stat.S_ISREG)(status.st_mode):
                    found[name] = Access.of(status)
        return found

    def _decide(self, path: str) -> Access | None:
        own, last = self._now.get(path), self._known.get(_key(path))
        remembered = self._known.get(_key(path, *self._new[path]), None if own else last)
        if own and last and own != last:
            remembered = None  # The user has changed it since.
        sources = self._sources[path]
        access = self._inherit(remembered, sources, own)
        if access is None:
            return None
        if not (remembered or own):
            access = access.without(stat.S_ISUID | stat.S_ISGID)
        if not remembered:
            for source in sources:
                access = access.without(self._shut_out(source) & ~self._shut_out(path))
        was, wanted = self._old.get(path, ("",))[0], self._new[path][0]
        if (own and was == wanted) or (wanted == EXECUTABLE) == bool(access.mode & stat.S_IXUSR):
            return access
        if wanted == EXECUTABLE:
            return access._replace(mode=access.mode | (access.mode & 0o444) >> 2)
        return access.without(0o111)

    def _inherit(
        self, remembered: Access | None, sources: Sequence[str], own: Access | None = None
    ) -> Access | None:
        if remembered:  # It allows for all but what the user has changed since.
            sources = [one for one in sources if self._now[one] != self._known.get(_key(one))]
        access = remembered or own
        for source in map(self._now.__getitem__, sources):
            access = (access or source).without(~source.mode & (GROUP | OTHERS))
        return access

    def _shut_out(self, path: str) -> int:
        """The bits of the classes of user that the folders above a path keep out."""
        modes = [access.mode for access in map(self.of_folder, parents(path)) if access]
        return sum(who for who in (GROUP, OTHERS) if any(not m & who & 0o111 for m in modes))

    def _file_sources(self) -> Mapping[str, list[str]]:
        """For each file that is written, those that its content may have come from."""
        sources: dict[str, list[str]] = defaultdict(list)
        replaced = [path for path in self._paths if path in self._old and path in self._now]
        written = [path for path in self._paths if self._new.get(path, (LINK,))[0] != LINK]
        by_content = defaultdict(list)
        for path in replaced:
            by_content[self._old[path][1]].append(path)
        for path in written:
            same = [one for one in by_content[self._new[path][1]] if one != path]
            sources[path] = [one for one in same if Path(one).name == Path(path).name] or same
        moved = {one for same in sources.values() for one in same}
        added = [path for path in written if path not in self._now and not sources[path]]

        @cache
        def words(snapshot: str, path: str) -> set[bytes]:
            return set(re.findall(rb"\w+", self._store.read(snapshot, path) or b""))

        for old in filter(self._is_private, replaced):
            if added and old not in moved:
                had = words(self._before, old)
                alike = [new for new in added if 2 * len(had & words(self._after, new)) > len(had)]
                # A file that is gone, and that none resembles, may have become any of them.
                for new in alike or ([] if old in self._new else added):
                    sources[new].append(old)
        return sources

    def _is_private(self, path: str) -> bool:
        above = (self._now.get(f"{folder}/") for folder in parents(path))
        hidden = any(folder and not folder.mode & stat.S_IXOTH for folder in above)
        return hidden or not self._now[path].mode & stat.S_IROTH

    def _renamed_folders(self) -> Mapping[str, list[str]]:
        """For each folder, those whose files it takes over."""
        found: dict[str, list[str]] = defaultdict(list)
        for path, sources in self._sources.items():
            for source in sources:
                for new, old in zip(_apart(path, source), _apart(source, path), strict=False):
                    if old in self._now and old not in found[new]:
                        found[new].append(old)
        return found


def _apart(path: str, other: str) -> Iterable[str]:
    """The folders above `path` that are not above `other`, innermost first."""
    return (f"{folder}/" for folder in parents(path) if not other.startswith(f"{folder}/"))


def _key(*parts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:16]
