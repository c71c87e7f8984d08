"""Where a run was started, so that it finds the same programs when it is resumed from elsewhere."""

import os
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

from selfmend.api.settings import FOLLOWED
from selfmend.core.secrets import is_lost
from selfmend.ledger.log import RunLog

SEARCH_PATHS = ("PATH", "VIRTUAL_ENV", "PYTHONPATH")


def described() -> dict[str, Any]:
    """This process's folder and search paths, for a run's spec."""
    caller: dict[str, Any] = {"variables": {name: os.environ.get(name) for name in SEARCH_PATHS}}
    with suppress(OSError):  # The folder may have been deleted.
        caller["folder"] = str(Path.cwd())
    return {"caller": caller}


@contextmanager
def restored(log: RunLog, given: Mapping[str, Any], *, detached: bool) -> Iterator[None]:
    """Works in the folder where the run's agent was named, since its paths are relative to that.

    A `detached` process has a server's variables, which say nothing of what the user wants for
    this run. It gets the search paths of the last terminal, for good.
    """
    caller = log.record().spec.get("caller", {})
    folders = [] if given.get("agent") else [caller.get("folder", "")]
    if detached:
        folders.append(log.ledger.root)
        settings = dict.fromkeys(f"SELFMEND_{name.upper()}" for name in FOLLOWED)
        for name, value in (settings | caller.get("variables", {})).items():
            if value is None:
                os.environ.pop(name, None)
            elif not is_lost(value):
                os.environ[name] = value
    if folder := next(filter(os.path.isdir, folders), None):
        with chdir(folder):
            yield
    else:
        yield
