"""Keeps what the setup command built, so that it need not run again for each reset or copy."""

import os
import secrets
import time
from collections.abc import Iterable, Iterator, Set
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from selfmend.workspace.carried import Carried, Originals, is_small, walk
from selfmend.workspace.concurrency import lock
from selfmend.workspace.disk import folders_of, is_within, load, remove, save

KEPT = 4
IN_USE_SECONDS = 3600


@dataclass(frozen=True)
class Setup:
    """What one run of the command left. Nothing writes here afterwards."""

    folder: Path
    """It is laid out like the slot of a copy."""
    made: tuple[str, ...]
    """The topmost paths that it made or changed in the copy itself."""
    slot: Path
    """Where it ran. Outside the sandbox, the scripts that it wrote name that place."""

    def added_to(self, carried: Carried, top: str, *, can_mount: bool) -> Carried:
        """`top` is the copy's path within a slot."""
        copied = {name: item for name, item in carried.copied.items() if name not in self.made}
        hiding = {*carried.hidden, *folders_of(carried.hidden)}
        for name in self.made:
            path = self.folder / top / name
            if name in hiding and not (can_mount and name in carried.mounted):
                # Setup had the files that this copy must not, and a folder is kept whole.
                shown = _sources(path, name).items()
                copied[name] = {k: one for k, one in shown if not is_within(k, carried.hidden)}
            elif not can_mount or (name not in carried.mounted and is_small(path)):
                copied[name] = _sources(path, name)
        bulky = [name for name in carried.bulky if name not in self.made]
        return replace(carried, copied=copied, bulky=bulky, made=self.made)


class SetupCache:
    """Keeps what `--setup` built, so that other working copies can reuse it.

    Hold `lock()` from a `find` that fails until `add`, so that setup runs only once.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)

    def lock(self) -> AbstractAsyncContextManager[None]:
        return lock(self._folder.with_suffix(".lock"))

    def find(self, key: str, in_view: Set[str]) -> Setup | None:
        """A setup for `key` that saw no file beyond `in_view`, and so cannot reveal one."""
        for folder in self._folder.glob(f"{key}-*"):
            if (notes := load(folder / "notes")) and notes["in_view"] <= in_view:
                os.utime(folder)
                return Setup(folder, notes["made"], Path(notes["slot"]))
        return None

    def add(
        self, key: str, in_view: Set[str], slot: Path, made: Iterable[str], paths: Iterable[Path]
    ) -> Setup:
        """Move `paths`, which hold all that was made, out of the slot."""
        setup = Setup(self._folder / f"{key}-{secrets.token_hex(4)}", tuple(made), slot)
        setup.folder.mkdir()
        for path in paths:
            kept = setup.folder / path.relative_to(slot)
            kept.parent.mkdir(parents=True, exist_ok=True)
            path.rename(kept)
        notes = {"in_view": set(in_view), "made": setup.made, "slot": str(slot)}
        save(setup.folder / "notes", notes)
        for folder in self._unused():
            remove(folder / "notes")  # After a crash, they must not vouch for files that are gone.
            remove(folder)
        return setup

    def _unused(self) -> Iterator[Path]:
        with suppress(FileNotFoundError):
            used = sorted((one.stat().st_mtime, one) for one in self._folder.iterdir())
            yield from (one for at, one in used[:-KEPT] if at < time.time() - IN_USE_SECONDS)


@lru_cache(maxsize=256)
def _sources(path: Path, name: str) -> Originals:
    return dict(walk(path, name))
