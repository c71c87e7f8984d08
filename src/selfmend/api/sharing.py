"""Going past one machine: moving a ledger to a server, and working for other machines' runs."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from selfmend.api.home import open_home
from selfmend.core.errors import UsageError
from selfmend.ledger import copying
from selfmend.ledger.ledger import Ledger
from selfmend.tuning.config import Config
from selfmend.tuning.store import Store


@dataclass(frozen=True)
class Copied:
    source: str
    target: str
    project: str
    """What the target calls the project."""
    rows: Mapping[str, int]
    """How many each table gained."""


def copy_ledger(directory: Path, url: str) -> Copied:
    """From the project's SQLite ledger, even if SELFMEND_DB names the server already."""
    if not url.strip():
        raise UsageError("Name the database to copy to, as postgresql://USER@HOST/DATABASE.")
    with open_home(directory, on_this_machine=True) as home:
        source = home.ledger
        if running := [run.id for run in source.recent() if run.status == "running"]:
            raise UsageError(f"Run {running[0]} is still running. Wait for it, or stop it first.")
        with closing(Ledger(home.root, source.folder, home.redactor, url)) as target:
            with Store(Config(project=home.root)).open():
                pass  # This takes in the outcomes that still wait in the inbox.
            return Copied(source.place, target.place, target.project, copying.copy(source, target))
