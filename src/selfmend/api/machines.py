"""Copies a ledger to a database server, and runs a worker for other machines' jobs."""

import asyncio
import os
import signal
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selfmend.api.home import open_home
from selfmend.api.settings import machine_settings
from selfmend.core.errors import UsageError
from selfmend.core.secrets import Redactor
from selfmend.ledger import copies
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.privacy import make_private_folder
from selfmend.tuning.config import Config
from selfmend.tuning.store import OutcomeStore
from selfmend.workers.queue import Queue
from selfmend.workers.worker import Worker
from selfmend.workspace.process import reusing_guardians
from selfmend.workspace.sandbox import Isolation, choose_sandbox
from selfmend.workspace.state import home_folder, make_home_folder


@dataclass(frozen=True)
class Copied:
    source: str
    target: str
    project: str
    """What the target calls the project."""
    rows: Mapping[str, int]
    """How many each table gained."""


def copy_ledger(directory: Path, url: str) -> Copied:
    """Copies the project's SQLite ledger to `url`, even if SELFMEND_DB names that already."""
    if not url.strip():
        raise UsageError("Name the database to copy to, as postgresql://USER@HOST/DATABASE.")
    with open_home(directory, on_this_machine=True) as home:
        source = home.ledger
        if running := [run.id for run in source.recent() if run.status == "running"]:
            raise UsageError(f"Run {running[0]} is still running. Wait for it, or stop it first.")
        with closing(Ledger(home.root, source.folder, home.redactor, url)) as target:
            with OutcomeStore(Config(project=home.root)).open():
                pass  # This takes in the outcomes that still wait in the inbox.
            return Copied(source.place, target.place, target.project, copies.copy(source, target))


async def work(slots: int, given: Mapping[str, Any], tell: Callable[[str], None]) -> int:
    """Take jobs from the queue until a signal says to stop. Returns how many were ended.

    The sandbox's settings, in `given` or the environment, are the most that a job may have.
    """
    if (queue := Queue.from_environment()) is None:
        raise UsageError("A worker needs SELFMEND_TEMPORAL=HOST:PORT, and SELFMEND_DB.")
    from selfmend.workers.temporal.listener import serve

    limit = Isolation.of(machine_settings(given))
    choose_sandbox(limit)  # Having none would fail every job.
    home, redactor = home_folder(), Redactor(os.environ)
    make_home_folder(home)
    make_private_folder(folder := home / "worker")
    with closing(Ledger(folder, folder, redactor, os.environ["SELFMEND_DB"])) as ledger:
        worker = Worker(ledger, home, redactor, lambda text: tell(redactor.redact(text)), limit)
        with reusing_guardians(), suppress(asyncio.CancelledError):
            serving = asyncio.create_task(serve(queue, slots, worker))
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
            await serving
        return worker.reported
