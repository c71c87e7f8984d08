"""Overlay mounts, by which a command sees large folders of the user's that were never copied.

The upper layer, which takes all writes, is a folder of the copy's. So a command can change or
delete what it sees, the original is untouched, and emptying that folder undoes it all.
"""

import os
import stat
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from selfmend.workspace.disk import folders_of, is_folder, is_within, remove, renew

LAUNCHER = Path(__file__).with_name("overlay_launcher.py")
OPAQUE = "user.overlay.opaque"


@dataclass(frozen=True)
class Overlay:
    target: Path
    upper: Path
    lowers: Sequence[Path]
    """Where two hold the same path, the earlier wins."""


def launcher(overlays: Sequence[Overlay], work: Path) -> tuple[str, ...]:
    """The arguments to put before a command's. `work` is for the kernel, on the uppers' disk."""
    if not overlays:
        return ()
    mounts = (part for one in overlays for part in (one.target, one.upper, *one.lowers, "--"))
    return tuple(map(str, (sys.executable, "-I", "-S", LAUNCHER, work, *mounts, "--")))


@lru_cache(maxsize=16)
def can_overlay(lowers: tuple[Path, ...], state: Path) -> bool:
    """Whether this system lets each folder be mounted under an upper layer in `state`."""
    if sys.platform != "linux":
        return False
    trial = Path(tempfile.mkdtemp(prefix="overlay-", dir=state))
    try:
        uppers = [Path(tempfile.mkdtemp(dir=trial)) for _ in lowers]
        _whiteout(trial / "whiteout")
        os.setxattr(trial, "user.selfmend", b"")
        overlays = [Overlay(up, up, [low]) for up, low in zip(uppers, lowers, strict=True)]
        command = [*launcher(overlays, trial), "/bin/sh", "-c", ":"]
        subprocess.run(command, cwd="/", capture_output=True, check=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return False
    finally:
        remove(trial)
    return True


def can_write_through(status: os.stat_result) -> bool:
    """A user namespace knows only our own user and group, and cannot copy up others' files."""
    return os.geteuid() == 0 or (status.st_uid, status.st_gid) == (os.geteuid(), os.getegid())


def make_mask(mask: Path, source: Path, shown: Collection[str], hidden: Iterable[str]) -> None:
    """Fill `mask` so that, laid over `source`, it lets only `shown` through, less `hidden`."""
    renew(mask)
    ways = folders_of(shown)
    for folder in ["", *sorted(ways)]:
        (mask / folder).mkdir(exist_ok=True)
        with suppress(FileNotFoundError, NotADirectoryError):
            for entry in (source / folder).iterdir():
                path = f"{folder}/{entry.name}" if folder else entry.name
                if path not in shown and path not in ways:
                    _whiteout(f"{mask}/{path}")
    for path in sorted(hidden):
        if is_within(path, shown) and os.path.lexists(source / path):
            with suppress(FileExistsError, NotADirectoryError):  # A folder above it is hidden.
                (mask / path).parent.mkdir(parents=True, exist_ok=True)
                _whiteout(mask / path)


def uncover(upper: Path, folders: Iterable[str]) -> None:
    """Let the lower layers through again where a command has deleted a folder and made it anew."""
    if sys.platform == "linux":
        for folder in filter(is_folder, map(upper.joinpath, folders)):
            with suppress(OSError):
                os.removexattr(folder, OPAQUE)


def _whiteout(path: Path | str) -> None:
    os.mknod(path, stat.S_IFCHR, 0)
