"""Looking after the installation: what works here, and giving back disk space."""

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from selfmend.api.driving import blocking
from selfmend.api.home import open_home
from selfmend.api.settings import load_settings
from selfmend.backends.discovery import survey
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.text import plural
from selfmend.ledger import objects
from selfmend.ledger.listing import Listing, Wanted
from selfmend.workers.queue import Queue
from selfmend.workspace.copies import prune
from selfmend.workspace.sandbox import Isolation, Sandbox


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
    """Delete idle copies, and runs older than `days`. Returns the runs and bytes that went."""
    with open_home(directory) as home:
        size, deleted = _size(home.ledger.folder), 0
        for run in home.ledger.recent() if days is not None else ():
            old = time.time() - run.started_at > (days or 0) * 86_400
            if old and run.status != "running" and home.ledger.is_local(run.id):
                with home.ledger.own(run.id):
                    home.ledger.delete(run.id)
                    home.project.store.release(run.id)
                deleted += 1
        objects.collect(home.ledger)
        prune(home.project.state)
        home.project.store.collect()
        return deleted, max(0, size - _size(home.ledger.folder))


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
            runs = plural(Listing(ledger).count(Wanted()), "run")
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
