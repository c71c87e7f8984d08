"""Checks what works in this installation, and frees disk space."""

import os
import shutil
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from selfmend.api.home import open_home
from selfmend.api.launch import blocking
from selfmend.api.settings import load_settings
from selfmend.backends.discovery import survey
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.secrets import Redactor
from selfmend.core.text import plural
from selfmend.ledger import objects
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.listing import RunListing, Wanted
from selfmend.ledger.ownership import any_owned
from selfmend.workers.queue import Queue
from selfmend.workspace.copies import prune
from selfmend.workspace.disk import remove
from selfmend.workspace.sandbox import Isolation, choose_sandbox
from selfmend.workspace.state import StateNote, drop_copies, home_folder, noted_states, state_folder
from selfmend.workspace.store import Store


@dataclass(frozen=True)
class ComponentStatus:
    name: str
    usable: bool
    detail: str


@dataclass(frozen=True)
class InstallationReport:
    essentials: tuple[ComponentStatus, ...]
    sandbox: ComponentStatus
    agents: tuple[ComponentStatus, ...]

    @property
    def ready(self) -> bool:
        return all(part.usable for part in self.essentials)


def doctor(directory: Path) -> InstallationReport:
    git = shutil.which("git")
    sandbox = choose_sandbox(Isolation())
    return InstallationReport(
        (
            ComponentStatus("git", bool(git), git or "Install git: snapshots need it."),
            _settings(directory),
            _ledger(directory),
            *_temporal(),
        ),
        ComponentStatus("sandbox", sandbox.active, sandbox.warning or sandbox.summary),
        tuple(ComponentStatus(agent.spec, agent.usable, agent.detail) for agent in survey()),
    )


def collect_garbage(directory: Path, days: float | None) -> tuple[int, int]:
    """Delete idle copies, and runs older than `days`. Returns the runs and bytes that went.

    The project's folder may be gone. Other projects whose folders are gone are cleared too.
    """
    root, folder = directory.expanduser().resolve(), home_folder()
    state = state_folder(root, folder)
    if root.is_dir() or not state.is_dir():
        cleared = [_clear_present(root, days)]
    else:
        cleared = [_clear_absent(root, state, days)]
    for other, note in noted_states(folder):
        if other != state and not os.path.isdir(note.root):  # noqa: PTH112 - Path may raise.
            cleared.append(_clear_absent(note.root, other, None))
    return sum(runs for runs, _ in cleared), sum(freed for _, freed in cleared)


def _clear_present(root: Path, days: float | None) -> tuple[int, int]:
    with open_home(root) as home:
        size = _size(home.ledger.folder)
        deleted = 0 if days is None else _delete_runs(home.ledger, home.project.store, days)
        objects.collect(home.ledger)
        prune(home.project.state)
        home.project.store.collect()
        return deleted, max(0, size - _size(home.ledger.folder))


def _clear_absent(root: Path, state: Path, days: float | None) -> tuple[int, int]:
    """Clears a missing project's state. It may have moved, so its runs are usually kept."""
    if any_owned(state):
        return 0, 0
    note = StateNote.read(state)
    if days is not None and note and not note.is_gone():
        where = f"is now {new}" if (new := note.renamed_to()) else "may be on an unmounted disk"
        raise UsageError(
            f"{root} {where}, so its runs were kept. Name its present folder with --dir, "
            f"or delete {state} if it is gone for good."
        )
    if note and note.is_removed_worktree():
        days = 0
    size = _size(state)
    drop_copies(state)
    if days is None:
        return 0, size - _size(state)
    store, url = Store(state / "store"), os.environ.get("SELFMEND_DB")
    with closing(Ledger(root, state, Redactor(os.environ), url)) as ledger:
        deleted = _delete_runs(ledger, store, days)
    if days:
        store.collect()
    else:
        remove(state)
    return deleted, max(0, size - _size(state))


def _delete_runs(ledger: Ledger, store: Store, days: float) -> int:
    deleted = 0
    for run in ledger.recent():
        old = time.time() - run.started_at > days * 86_400
        if old and run.status != "running" and ledger.is_local(run.id):
            with ledger.own(run.id):
                ledger.delete(run.id)
                store.release(run.id)
            deleted += 1
    return deleted


def _settings(directory: Path) -> ComponentStatus:
    try:
        return ComponentStatus("settings", True, f"limits of {load_settings(directory, {}).limits}")
    except UsageError as error:
        return ComponentStatus("settings", False, str(error))


def _ledger(directory: Path) -> ComponentStatus:
    try:
        with open_home(directory) as home:
            ledger = home.ledger
            ledger.scan()
            runs = plural(RunListing(ledger).count(Wanted()), "run")
            place = f"{ledger.place}, as {ledger.project}" if ledger.shared else ledger.folder
            return ComponentStatus("ledger", True, f"{runs} in {place}")
    except SelfmendError as error:
        return ComponentStatus("ledger", False, str(error))


def _temporal() -> list[ComponentStatus]:
    """The status of the Temporal queue, if one is configured."""
    try:
        if (queue := Queue.from_environment()) is None:
            return []
        from selfmend.workers.temporal.connection import Connection

        workers = blocking(Connection(queue, lambda _: None, max_wait=0).listeners())
    except SelfmendError as error:
        return [ComponentStatus("temporal", False, str(error))]
    advice = "" if workers else ". Start one with `selfmend worker`."
    return [
        ComponentStatus("temporal", workers > 0, f"{plural(workers, 'worker')} on {queue}{advice}")
    ]


def _size(folder: Path) -> int:
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(file.lstat().st_size for file in files if os.path.lexists(file))
