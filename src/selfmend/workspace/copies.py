"""A pool of working copies, outside the project. Reusing one is far quicker than making one."""

import itertools
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import NamedTuple

from selfmend.workspace.concurrency import in_thread, try_lock
from selfmend.workspace.dependencies import Dependencies
from selfmend.workspace.disk import explained, load, remove, save
from selfmend.workspace.layer import Layer
from selfmend.workspace.project import Project
from selfmend.workspace.sandbox import Sandbox
from selfmend.workspace.store import check_path
from selfmend.workspace.workdirs import NO_ROOM, Folder, WorkingCopy

__all__ = ["WorkingCopy", "blank", "lease", "prune"]

KEPT_COPIES = 4
Hidden = Callable[[str], bool]


class _Idle(NamedTuple):
    """What this process knows of a copy that it has let go."""

    files: Dependencies
    layer: Layer
    terms: tuple[Project, int, Hidden | None]
    mark: bytes
    """It is left in the copy, and any other holder replaces it."""


_idle: dict[Path, _Idle] = {}


@asynccontextmanager
async def lease(
    project: Project,
    sandbox: Sandbox,
    *,
    setup: str | None = None,
    fresh: bool = False,
    hidden: Hidden | None = None,
) -> AsyncIterator[WorkingCopy]:
    """A copy that nobody else holds, in any process. A `fresh` one starts from nothing.

    Ignored files are carried into it, but for those whose paths `hidden` accepts.
    """
    with _free_slot(project, "fresh" if fresh else "pooled") as (slot, number):
        kept = not fresh and number < KEPT_COPIES
        try:
            with explained("make a working copy", NO_ROOM):
                if fresh:
                    await in_thread(remove, slot)  # Its last holder may have been killed.
                held = await in_thread(_take, slot, project, hidden, kept)
            yield WorkingCopy(project, sandbox, held.files, setup)
            if kept:
                _idle[slot] = held
                for oldest in list(_idle)[:-KEPT_COPIES]:
                    _idle.pop(oldest, None)
        finally:
            if not kept:
                await in_thread(_discard, slot)


def _take(slot: Path, project: Project, hidden: Hidden | None, kept: bool) -> _Idle:
    terms, last = (project, project.epoch, hidden), _idle.pop(slot, None)
    if last and load(slot / "holder").get("mark") != last.mark:
        last = None
    if last and last.terms == terms:
        return last
    slot.mkdir(exist_ok=True)
    save(slot / "holder", {"mark": (mark := os.urandom(16))})
    layer = last.layer if last else Layer(slot, watched=kept)
    files = Dependencies(project, slot, layer, hidden or (lambda _: False), watched=kept)
    return _Idle(files, layer, terms, mark)


def prune(project: Project) -> int:
    """Delete the copies that nobody holds, and say how many there were."""
    count = 0
    for lock in project.state.glob("copies/*.lock"):
        with try_lock(lock) as held:
            if held and lock.with_suffix("").exists():
                _discard(lock.with_suffix(""))
                count += 1
    return count


@asynccontextmanager
async def blank(sandbox: Sandbox, files: Mapping[str, str]) -> AsyncIterator[Folder]:
    """A temporary folder that holds `files`, for a task without a project."""
    top = Path(tempfile.mkdtemp(prefix="selfmend-")).resolve()
    try:
        state = [Path(home) for home in [os.environ.get("SELFMEND_HOME")] if home]
        folder = Folder(sandbox, top / "work", top / "scratch", hidden=state)
        folder.path.mkdir()
        folder.scratch.mkdir()
        for name, text in files.items():
            path = folder.path / check_path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode(errors="replace"))
        yield folder
    finally:
        await in_thread(remove, top)


@contextmanager
def _free_slot(project: Project, kind: str) -> Iterator[tuple[Path, int]]:
    pool = project.state / "copies"
    pool.mkdir(exist_ok=True)
    familiar = [number for number in range(KEPT_COPIES) if pool / f"{kind}-{number}" in _idle]
    for number in itertools.chain(familiar, itertools.count()):
        with try_lock(pool / f"{kind}-{number}.lock") as held:
            if held:
                yield pool / f"{kind}-{number}", number
                return


def _discard(slot: Path) -> None:
    """The notes go first: after a crash they must not vouch for files that are gone."""
    for notes in ("holder", "prepared/notes", "git/held"):
        remove(slot / notes)
    remove(slot)
