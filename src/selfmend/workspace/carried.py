"""What a copy takes from the user's folder beside the snapshot, and whether by copy or by mount.

That is ignored files, dependencies, other checkouts, and the repository around a subfolder.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from selfmend.workspace.disk import is_within
from selfmend.workspace.inventory import Scope
from selfmend.workspace.listing import DEPENDENCIES, is_disposable
from selfmend.workspace.mirror import Sources, walk
from selfmend.workspace.overlay import can_write_through
from selfmend.workspace.venvs import is_environment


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

    copied: dict[str, Sources] = field(default_factory=dict)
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
    return _Allowance(SMALL).takes(path, SMALL)


def gather(
    scope: Scope, names: Iterable[str], hidden: Collection[str], can_mount: Callable[[], bool]
) -> Carried:
    carried, top = Carried(hidden=hidden), scope.top
    small, rest = _Allowance(ALL_SMALL), _Allowance(ALL_COPIED)
    for name in sorted(names, key=lambda name: (not scope.is_inside(name), name.count("/"))):
        path, sources = top / name, None
        if is_disposable(path.name) or is_within(name, hidden):
            continue
        if path.is_symlink() and is_dependency(path) and not can_mount():
            sources = dict(walk(path.resolve(), name))
        elif path.name == ".gitignore" or path.is_symlink() or small.takes(path, SMALL):
            sources = dict(walk(path, name))
        elif _is_mountable(path, top) and can_mount():
            carried.mounted.add(name)
        elif is_dependency(path):
            sources = dict(walk(path, name))
        elif is_build_cache(path):
            continue
        elif rest.takes(path, IGNORED if scope.is_inside(name) else AROUND, DEPENDENCIES):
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


class _Allowance:
    """How much may still be copied."""

    def __init__(self, total: Size) -> None:
        self._left = total

    def takes(self, path: Path, most: Size, uncounted: Collection[str] = ()) -> bool:
        files = size = 0
        for _, source in walk(path, path.name, skipped=uncounted):
            files, size = files + 1, size + (0 if source.is_folder else source.status.st_size)
            if files > min(most.files, self._left.files) or size > min(
                most.bytes, self._left.bytes
            ):
                return False
        self._left = Size(self._left.files - files, self._left.bytes - size)
        return True
