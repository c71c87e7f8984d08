"""What a copy takes from the user's folder beside the snapshot, and whether by copy or by mount.

That is ignored files, dependencies, other checkouts, and the repository around a subfolder.
"""

import fcntl
import os
import shutil
import stat
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from selfmend.workspace.disk import LIBC, Signature, is_within, load, remove, save, signature
from selfmend.workspace.inventory import DEPENDENCIES, Scope, is_disposable
from selfmend.workspace.overlay import can_write_through
from selfmend.workspace.relocation import Relocation
from selfmend.workspace.venvs import is_environment

FICLONE = 0x40049409


class Original(NamedTuple):
    path: str
    status: os.stat_result

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)


Originals = dict[str, Original]
"""By the relative path that each is to have. A folder comes before what it holds."""


def walk(top: Path, name: str, skipped: Collection[str] = ()) -> Iterator[tuple[str, Original]]:
    """All that can be copied of `top`, which is to be called `name`."""
    pending = [(name, str(top))]
    while pending:
        name, path = pending.pop()
        with suppress(FileNotFoundError, PermissionError):
            source = Original(path, os.lstat(path))
            if source.is_folder:
                # A .git file would lead git from the copy back to the user's repository.
                inner = [n for n in os.listdir(path) if n != ".git" and n not in skipped]  # noqa: PTH208
                pending += ((f"{name}/{n}" if name else n, f"{path}/{n}") for n in inner)
            elif stat.S_IFMT(source.status.st_mode) not in (stat.S_IFREG, stat.S_IFLNK):
                continue
            if name:
                yield name, source


class Size(NamedTuple):
    files: int
    bytes: int


SMALL, ALL_SMALL = Size(200, 2**20), Size(2_000, 16 * 2**20)
"""What is copied although it could be mounted, so that prompts and file tools see it."""
IGNORED, AROUND = Size(5_000, 64 * 2**20), Size(50_000, 512 * 2**20)
"""The most that is copied for want of a mount, of one item in the project and one outside it."""
ALL_COPIED = Size(200_000, 2 * 2**30)


@dataclass(frozen=True)
class Carried:
    """Topmost files and folders, by their paths from the top of the repository."""

    copied: dict[str, Originals] = field(default_factory=dict)
    mounted: set[str] = field(default_factory=set)
    """Shown through an overlay."""
    bulky: list[str] = field(default_factory=list)
    """Too big to copy, with no overlay to be had."""
    hidden: Collection[str] = ()
    """Paths that must not show, though they may lie within the others."""
    made: Collection[str] = ()
    """What the setup command left. Those that are not among `copied` are mounted."""

    @property
    def names(self) -> set[str]:
        return {*self.copied, *self.mounted, *self.bulky, *self.made}


def is_dependency(path: Path) -> bool:
    return path.name in DEPENDENCIES or is_environment(path)


def is_build_cache(path: Path) -> bool:
    return path.is_dir() and any(path.glob("CACHEDIR.TAG")) and not is_dependency(path)


def is_small(path: Path) -> bool:
    return _Quota(SMALL).admits(path, SMALL)


def gather(
    scope: Scope, names: Iterable[str], hidden: Collection[str], can_mount: Callable[[], bool]
) -> Carried:
    carried, top = Carried(hidden=hidden), scope.top
    small, rest = _Quota(ALL_SMALL), _Quota(ALL_COPIED)
    for name in sorted(names, key=lambda name: (not scope.is_inside(name), name.count("/"))):
        path, sources = top / name, None
        if is_disposable(path.name) or is_within(name, hidden):
            continue
        if path.is_symlink() and is_dependency(path) and not can_mount():
            sources = dict(walk(path.resolve(), name))
        elif path.name == ".gitignore" or path.is_symlink() or small.admits(path, SMALL):
            sources = dict(walk(path, name))
        elif _is_mountable(path, top) and can_mount():
            carried.mounted.add(name)
        elif is_dependency(path):
            sources = dict(walk(path, name))
        elif is_build_cache(path):
            continue
        elif rest.admits(path, IGNORED if scope.is_inside(name) else AROUND, DEPENDENCIES):
            sources = dict(walk(path, name))
        else:
            carried.bulky.append(name)
        if sources:
            carried.copied[name] = {
                inner: source
                for inner, source in sources.items()
                if not (hidden and is_within(inner, hidden))
            }
    return carried


def _is_mountable(path: Path, top: Path) -> bool:
    """An overlay does not reach into another file system that is mounted below it."""
    try:
        status = path.lstat()
    except FileNotFoundError:
        return False
    return status.st_dev == top.stat().st_dev and can_write_through(status)


class _Quota:
    """How much may still be copied."""

    def __init__(self, total: Size) -> None:
        self._left = total

    def admits(self, path: Path, most: Size, uncounted: Collection[str] = ()) -> bool:
        """Charge `path` to the quota, if it fits within both that and `most`."""
        limit, files, size = Size(*map(min, most, self._left)), 0, 0
        for _, source in walk(path, path.name, skipped=uncounted):
            files, size = files + 1, size + (0 if source.is_folder else source.status.st_size)
            if files > limit.files or size > limit.bytes:
                return False
        self._left = Size(self._left.files - files, self._left.bytes - size)
        return True


class Mirror:
    """Copies carried files into `folder`, skipping those that `notes` shows to be up to date."""

    def __init__(self, folder: Path, notes: Path, relocation: Relocation) -> None:
        """`relocation` is for the targets of links."""
        self._folder = folder
        self._notes = notes
        self._relocation = relocation
        self._copied: dict[str, tuple[Signature, Signature]] = load(notes)

    def update(self, sources: Originals, found: Mapping[str, os.stat_result]) -> None:
        """`found` is what a survey found of these files. Its strays must be gone."""
        copied = {}
        for name, source in sources.items():
            if source.is_folder:
                with suppress(FileExistsError):
                    os.mkdir(f"{self._folder}/{name}")  # noqa: PTH102
                continue
            target = f"{self._folder}/{name}"
            if name in found:
                state = (signature(source.status), signature(found[name]))
                if self._copied.get(name) == state:
                    copied[name] = state
                    continue
                remove(Path(target))
            with suppress(FileNotFoundError):  # The user is at work too.
                if not os.access(source.path, os.R_OK, follow_symlinks=False):
                    continue
                self._copy(name, source, Path(target))
                copied[name] = (signature(source.status), signature(os.lstat(target)))
        if copied != self._copied:
            self._copied = copied
            save(self._notes, copied)

    def is_untouched(self, name: str, status: os.stat_result) -> bool:
        """Whether a file is still as `update` left it."""
        return name in self._copied and self._copied[name][1] == signature(status)

    def _copy(self, name: str, source: Original, target: Path) -> None:
        if stat.S_ISLNK(source.status.st_mode):
            link = os.readlink(source.path)  # noqa: PTH115
            if os.path.normpath(Path(name).parent / link).startswith("../"):
                link = os.path.normpath(Path(source.path).parent / link)
            target.symlink_to(self._relocation.path(link))
            return
        _clone(source.path, target)
        target.chmod(stat.S_IMODE(source.status.st_mode))
        # The same time keeps the dependencies' bytecode valid.
        os.utime(target, ns=(source.status.st_mtime_ns, source.status.st_mtime_ns))


def _clone(source: str, target: Path) -> None:
    """Share the data where the file system can (APFS, Btrfs, XFS). Never a hard link."""
    if sys.platform == "darwin":
        if LIBC.clonefile(os.fsencode(source), os.fsencode(target), 0) == 0:
            return
    elif Path(source).stat().st_size > 2**14:
        with Path(source).open("rb") as old, target.open("wb") as new, suppress(OSError):
            fcntl.ioctl(new, FICLONE, old.fileno())
            return
    shutil.copyfile(source, target)
