"""A pool of working copies, outside the project. Reusing one is far quicker than making one."""

import itertools
import os
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path

from selfmend.workspace.concurrency import in_thread, try_lock
from selfmend.workspace.disk import explained, remove
from selfmend.workspace.project import Project
from selfmend.workspace.sandbox import Sandbox
from selfmend.workspace.store import check_path
from selfmend.workspace.surroundings import Hidden
from selfmend.workspace.workdirs import NO_ROOM, Folder, WorkingCopy

__all__ = ["Hidden", "WorkingCopy", "blank", "lease", "prune"]

KEPT_COPIES = 4


@asynccontextmanager
async def lease(
    project: Project,
    sandbox: Sandbox,
    *,
    setup: str | None = None,
    fresh: bool = False,
    hidden: Hidden | None = None,
) -> AsyncIterator[WorkingCopy]:
    """A copy that nobody else holds, in any process. A `fresh` one starts from nothing."""
    with _free_slot(project, "fresh" if fresh else "pooled") as (slot, number):
        try:
            with explained("make a working copy", NO_ROOM):
                if fresh:
                    await in_thread(remove, slot)  # Its last holder may have been killed.
                slot.mkdir(exist_ok=True)
                await in_thread(project.inventory)
            # Setup runs a candidate's code, so a fresh copy does not trust what another's built.
            owner = slot if fresh and not project.is_stand_in else project.state
            yield WorkingCopy(
                project, sandbox, slot, setup=setup, setups=owner / "setups", hidden=hidden
            )
        finally:
            if fresh or number >= KEPT_COPIES:
                await in_thread(remove, slot)


def prune(state: Path) -> int:
    """Delete the copies that nobody holds in a project's state, and say how many there were."""
    with ExitStack() as stack:
        locks = list(state.glob("copies/*.lock"))
        idle = [lock.with_suffix("") for lock in locks if stack.enter_context(try_lock(lock))]
        slots = [slot for slot in idle if slot.exists()]
        shared = [*state.glob("setups/*/notes"), state / "setups", state / "history"]
        for path in [*slots, *(shared if len(idle) == len(locks) else ())]:
            remove(path)
    return len(slots)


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
    for number in itertools.count():
        with try_lock(pool / f"{kind}-{number}.lock") as held:
            if held:
                yield pool / f"{kind}-{number}", number
                return
