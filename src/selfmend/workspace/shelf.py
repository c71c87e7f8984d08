"""What the setup command has made, kept so that other copies need not run it again."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from selfmend.workspace.concurrency import lock
from selfmend.workspace.disk import remove, renew
from selfmend.workspace.mirror import Mirror, walk
from selfmend.workspace.relocation import Relocation

KEPT = 4
ANY_SLOT = Path("/selfmend-slot")
"""Stands for a copy's own place in the scripts and links that are kept."""


class Shelf:
    """The caller holds its lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)

    def lock(self) -> AbstractAsyncContextManager[None]:
        return lock(self._folder.with_suffix(".lock"))

    def put(self, key: str, prepared: Path) -> None:
        self._copy(prepared, self._folder / key, Relocation({prepared.parent: ANY_SLOT}))
        for old in sorted(self._folder.iterdir(), key=lambda one: -one.stat().st_mtime)[KEPT:]:
            self._discard(old)

    def take(self, key: str, prepared: Path) -> None:
        """Copy what is kept under the key, if anything is."""
        if (kept := self._folder / key).exists():
            kept.touch()
            self._copy(kept, prepared, Relocation({ANY_SLOT: prepared.parent}))

    def _copy(self, source: Path, target: Path, relocation: Relocation) -> None:
        """The target appears whole or not at all."""
        if target.exists():
            self._discard(target)
        renew(draft := self._folder.with_suffix(".draft"))
        (draft / "files").mkdir()
        Mirror(draft / "files", draft / "copied", relocation).update(dict(walk(source, "")), {})
        (draft / "files").rename(target)

    def _discard(self, folder: Path) -> None:
        remove(old := self._folder.with_suffix(".old"))
        remove(folder.rename(old))
