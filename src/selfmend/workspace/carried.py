"""What a copy takes from the project beside the snapshot: dependencies and ignored files."""

import fnmatch
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from selfmend.workspace.disk import is_within
from selfmend.workspace.listing import DEPENDENCIES, DISPOSABLE
from selfmend.workspace.mirror import Sources, walk
from selfmend.workspace.venvs import is_environment

MAX_ITEM_FILES = 5_000
MAX_ITEM_BYTES = 64 * 2**20
MAX_BYTES = 512 * 2**20
is_disposable = re.compile("|".join(map(fnmatch.translate, DISPOSABLE))).match


@dataclass(frozen=True)
class Carried:
    items: dict[str, Sources] = field(default_factory=dict)
    """Each topmost file or folder that the snapshot leaves out, with all that it holds."""
    bulky: list[str] = field(default_factory=list)
    """Those that are too big to copy."""


def is_dependency(path: Path) -> bool:
    return path.name in DEPENDENCIES or is_environment(path)


def is_build_cache(path: Path) -> bool:
    return path.is_dir() and any(path.glob("CACHEDIR.TAG")) and not is_dependency(path)


def gather(root: Path, left_out: Iterable[str], hidden: Callable[[str], bool]) -> Carried:
    carried = Carried()
    room = MAX_BYTES
    for name in left_out:
        path = root / name
        if is_disposable(path.name) or is_build_cache(path) or hidden(name):
            continue
        if is_dependency(path):
            carried.items[name] = dict(walk(path.resolve(), name))
        elif (sources := _small(path, name, min(room, MAX_ITEM_BYTES))) is None:
            carried.bulky.append(name)
        else:
            room -= sum(source.status.st_size for source in sources.values())
            concealed = set(filter(hidden, sources))
            carried.items[name] = {
                inner: source
                for inner, source in sources.items()
                if not is_within(inner, concealed)
            }
    return carried


def _small(path: Path, name: str, room: int) -> Sources | None:
    sources = {}
    for inner, source in walk(path, name, skipped=DISPOSABLE):
        sources[inner] = source
        room -= source.status.st_size
        if room < 0 or len(sources) > MAX_ITEM_FILES:
            return None
    return sources
