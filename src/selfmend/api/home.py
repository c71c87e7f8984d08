"""A project, and the folder outside it where selfmend keeps its ledger and copies."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from selfmend.core.errors import UsageError
from selfmend.core.secrets import Redactor
from selfmend.ledger.addresses import is_server
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.workspace.credentials import secrets_by_name
from selfmend.workspace.project import Project
from selfmend.workspace.reserve import room_for
from selfmend.workspace.state import home_folder, make_state_folder, state_folder


@dataclass(frozen=True)
class Home:
    root: Path
    folder: Path
    ledger: Ledger
    redactor: Redactor

    @cached_property
    def project(self) -> Project:
        return Project(self.root, self.folder)

    def close(self) -> None:
        if "project" in vars(self):
            self.project.store.close()

    def log(self, reference: str) -> RunLog:
        return RunLog(self.ledger, self.ledger.find(reference).id)


def project_root(directory: str | os.PathLike[str]) -> Path:
    root = Path(directory).expanduser().resolve()
    if not root.is_dir():
        raise UsageError(f"The project {root} is not a folder.")
    return root


@contextmanager
def open_home(
    directory: str | os.PathLike[str], *, on_this_machine: bool = False
) -> Iterator[Home]:
    root, folder = project_root(directory), home_folder()
    state = state_folder(root, folder)
    with room_for(state), _opened(root, folder, state, on_this_machine) as home:
        yield home


@contextmanager
def _opened(root: Path, folder: Path, state: Path, on_this_machine: bool) -> Iterator[Home]:
    try:
        make_state_folder(state, root)
    except OSError as error:
        raise UsageError(
            f"{state} cannot be made: {error.strerror}. Set SELFMEND_HOME to a writable folder."
        ) from error
    redactor, url = Redactor(os.environ), os.environ.get("SELFMEND_DB")
    url = None if on_this_machine and is_server(url) else url
    with closing(Ledger(root, state, redactor, url)) as ledger:
        redactor.add(secrets_by_name(root))
        with closing(Home(root, folder, ledger, redactor)) as home:
            yield home
