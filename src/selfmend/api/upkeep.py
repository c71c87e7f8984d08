"""Looking after the installation: what works here, and giving back disk space."""

import os
import shutil
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from selfmend.api.driving import blocking
from selfmend.api.home import open_home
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
from selfmend.workspace.sandbox import Isolation, Sandbox
from selfmend.workspace.state import Note, drop_copies, home_folder, noted_states, state_folder
from selfmend.workspace.store import Store


@dataclass(frozen=True)
class Diagnosis:
    name: str
    usable: bool
    detail: str


@dataclass(frozen=True)
class Health:
    essentials: tuple[Diagnosis, ...]
    sandbox: Diagnosis
    agents: tuple[Diagnosis, ...]

    @property
    def ready(self) -> bool:
        return all(part.usable for part in self.essentials)


def doctor(directory: Path) -> Health:
    git = shutil.which("git")
    sandbox = Sandbox.choose(Isolation())
    return Health(
        (
            Diagnosis("git", bool(git), git or "Install git: snapshots need it."),
            _settings(directory),
            _ledger(directory),
            *_temporal(),
        ),
        Diagnosis("sandbox", sandbox.active, sandbox.warning or sandbox.summary),
        tuple(Diagnosis(agent.spec, agent.usable, agent.detail) for agent in survey()),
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
    """The project may only have moved, so its runs go only if git or the user says so."""
    if any_owned(state):
        return 0, 0
    note = Note.read(state)
    if days is not None and note and not note.is_gone():
        where = f"is now {new}" if (new := note.renamed_to()) else "may be on an unmounted disk"
        raise UsageError(
            f"{root} {where}, so its runs were kept. Name its present folder with --dir, "
            f"or delete {state} if it is gone for good."
        )
    if note and note.is_removed_worktree():
        days = 0
    if days is None:
        size = _size(state)
        drop_copies(state)
        return 0, size - _size(state)
    size, store = _size(state), Store(state / "store")
    drop_copies(state)
    url = os.environ.get("SELFMEND_DB")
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


def _settings(directory: Path) -> Diagnosis:
    try:
        return Diagnosis("settings", True, f"limits of {load_settings(directory, {}).limits}")
    except UsageError as error:
        return Diagnosis("settings", False, str(error))


def _ledger(directory: Path) -> Diagnosis:
    try:
        with open_home(directory) as home:
            ledger = home.ledger
            ledger.scan()
            runs = plural(RunListing(ledger).count(Wanted()), "run")
            place = f"{ledger.place}, as {ledger.project}" if ledger.shared else ledger.folder
            return Diagnosis("ledger", True, f"{runs} in {place}")
    except SelfmendError as error:
        return Diagnosis("ledger", False, str(error))


def _temporal() -> list[Diagnosis]:
    """Nothing, unless it is set."""
    try:
        if (queue := Queue.from_environment()) is None:
            return []
        from selfmend.workers.temporal.connection import Connection

        workers = blocking(Connection(queue, lambda _: None, max_wait=0).listeners())
    except SelfmendError as error:
        return [Diagnosis("temporal", False, str(error))]
    advice = "" if workers else ". Start one with `selfmend worker`."
    return [Diagnosis("temporal", workers > 0, f"{plural(workers, 'worker')} on {queue}{advice}")]


def _size(folder: Path) -> int:
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(file.lstat().st_size for file in files if os.path.lexists(file))
