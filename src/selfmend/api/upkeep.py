"""Checks what works in this installation, and frees disk space."""

import os
import shutil
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from selfmend.api import waiting
from selfmend.api.edits import holds_a_pass
from selfmend.api.home import open_home
from selfmend.api.launch import blocking
from selfmend.api.results import questions_of
from selfmend.api.settings import load_settings
from selfmend.backends.discovery import survey
from selfmend.bench.session import sweep
from selfmend.core.ending import WAITING
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.secrets import Redactor
from selfmend.core.text import plural
from selfmend.delivery import writes
from selfmend.ledger import objects
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.listing import RunListing, Wanted
from selfmend.ledger.log import RunLog
from selfmend.ledger.ownership import any_owned
from selfmend.workers.queue import Queue
from selfmend.workspace import mechanisms
from selfmend.workspace.copies import prune
from selfmend.workspace.disk import remove
from selfmend.workspace.reserve import room_for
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
    return InstallationReport(
        (
            ComponentStatus("git", bool(git), git or "Install git: snapshots need it."),
            _settings(directory),
            _ledger(directory),
            *_temporal(),
        ),
        _sandbox(),
        tuple(ComponentStatus(agent.spec, agent.usable, agent.detail) for agent in survey()),
    )


def _sandbox() -> ComponentStatus:
    try:
        sandbox = choose_sandbox(Isolation())
    except UsageError as error:
        return ComponentStatus("sandbox", False, str(error))
    reason = mechanisms.obstacle("bubblewrap")
    advice = f". Checks could be isolated further, but {reason}." if reason else ""
    return ComponentStatus("sandbox", True, sandbox.summary + advice)


class Collected(NamedTuple):
    deleted_runs: int = 0
    freed_bytes: int = 0
    kept_runs: tuple[str, ...] = ()
    """The ids of those that were old enough to go, and that the user still has a use for."""


def collect_garbage(directory: Path, days: float | None, *, force: bool = False) -> Collected:
    """Delete idle copies, and runs older than `days`; with `force`, even those still needed.

    The project's folder may be gone. Other projects whose folders are gone are cleared too.
    """
    root, folder = directory.expanduser().resolve(), home_folder()
    state = state_folder(root, folder)
    others = [
        _clear_absent(note.root, other, None, force=False)
        for other, note in noted_states(folder)
        if other != state and not os.path.isdir(note.root)  # noqa: PTH112 - Path may raise.
    ]
    clear = _clear_present if root.is_dir() or not state.is_dir() else _clear_absent
    own = clear(root, state, days, force=force)
    return own._replace(
        deleted_runs=sum(one.deleted_runs for one in (own, *others)),
        freed_bytes=sum(one.freed_bytes for one in (own, *others)),
    )


def _clear_present(root: Path, state: Path, days: float | None, *, force: bool) -> Collected:
    size, runs = _size(state), Collected()
    prune(state)  # First, since it needs no room, and makes some for the ledger.
    with open_home(root) as home:
        if days is not None:
            runs = _delete_runs(home.ledger, home.project.store, days, force=force)
        home.project.store.collect()
        objects.collect(home.ledger)
    waiting.drop_ended_dismissals(root)
    return runs._replace(freed_bytes=max(0, size - _size(state)))


def _clear_absent(root: Path, state: Path, days: float | None, *, force: bool) -> Collected:
    """Clears a missing project's state. It may have moved, so its runs are usually kept."""
    if any_owned(state):
        return Collected()
    note = StateNote.read(state)
    if days is not None and note and not note.is_gone():
        where = f"is now {new}" if (new := note.renamed_to()) else "may be on an unmounted disk"
        raise UsageError(
            f"{root} {where}, so its runs were kept. Name its present folder with --dir, "
            f"or delete {state} if it is gone for good."
        )
    if note and note.is_removed_worktree():
        days = 0
    size, runs = _size(state), Collected()
    drop_copies(state)
    if days is not None:
        url = os.environ.get("SELFMEND_DB")
        with room_for(state), closing(Ledger(root, state, Redactor(os.environ), url)) as ledger:
            runs = _delete_runs(ledger, store := Store(state / "store"), days, force=force)
        if days or runs.kept_runs:
            store.collect()
        else:
            remove(state)
    return runs._replace(freed_bytes=max(0, size - _size(state)))


def _delete_runs(ledger: Ledger, store: Store, days: float, *, force: bool) -> Collected:
    deleted, kept = 0, []
    for run in ledger.recent():
        old = time.time() - run.started_at > days * 86_400
        if old and run.status != "running" and ledger.is_local(run.id):
            with ledger.own(run.id):
                if not force and _is_needed(RunLog(ledger, run.id)):
                    kept.append(run.id)
                    continue
                ledger.delete(run.id)
                store.release(run.id)
            deleted += 1
    sweep(ledger)
    return Collected(deleted, kept_runs=tuple(kept))


def _is_needed(log: RunLog) -> bool:
    """Whether the run waits, has half written an edit, or holds a pass that was never applied."""
    if log.record().status in WAITING or questions_of(log):
        return True
    return any(not write.done for write in writes.since_undo(log)) or holds_a_pass(log)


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
