"""Gathers a run's secrets from where they are kept, since the ledger holds none of them."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from selfmend.api.files import read_text
from selfmend.api.home import Home
from selfmend.core.errors import SelfmendError, UsageError
from selfmend.core.secrets import is_ordinary, is_secret
from selfmend.ledger.codec import Codec
from selfmend.workspace.credentials import Variables, is_dotenv, values_in
from selfmend.workspace.inventory import is_left_out
from selfmend.workspace.project import Project
from selfmend.workspace.withheld import secrets_in

MAX_FOLDERS = 10_000


def gather(home: Home, spec: Mapping[str, Any], *given: object) -> None:
    """Call it before the run's journal is read or written. `given` is what the caller has typed."""
    if spec.get("files", True):
        home.redactor.add(_dotenv_secrets(home.root, lambda: _project(home, spec)))
    home.ledger.codec.learn([spec, *given])
    for name in filter(None, (spec.get("file"), "selfmend.toml", "pyproject.toml")):
        with suppress(UsageError):
            home.ledger.codec.learn(read_text(home.root / name))


def require_whole(codec: Codec, spec: Mapping[str, Any]) -> None:
    """Raise `LostSecretError` if a run would start again without a secret that it had."""
    parts = {f"The input {key!r}": value for key, value in spec.get("inputs", {}).items()}
    parts |= {f"The setting {name}": value for name, value in spec["settings"].items()}
    for what, part in (parts | {"The run's task, check or plan": spec}).items():
        codec.whole(part, what)


def _project(home: Home, spec: Mapping[str, Any]) -> Project:
    home.project.allow = spec["settings"].get("allow", ())
    return home.project


def _dotenv_secrets(root: Path, open_project: Callable[[], Project]) -> Variables:
    """As `secrets_in`, but no snapshot is taken unless a .env file leaves a doubt."""
    found = [pair for file in _files_around(root) for pair in values_in(file)]
    found = [(name, value) for name, value in found if value not in str(root)]
    if any(not is_secret(*one) and not is_ordinary(one[1]) for one in found):
        with suppress(SelfmendError, OSError):  # A plan of commands needs no snapshot to work.
            project = open_project()
            return secrets_in(project.inventory(), project.store)
    return [one for one in found if is_secret(*one) or not is_ordinary(one[1])]


def _files_around(root: Path) -> Iterator[Path]:
    """The .env files above the project in its repository, and in its shallowest folders."""
    above = [root, *root.parents]
    top = next((at for at, folder in enumerate(above) if (folder / ".git").exists()), 0)
    for folder in above[1 : top + 1]:
        yield from sorted(path for path in folder.glob("*.env*") if is_dotenv(path.name))
    folders = [root]
    for folder in islice(folders, MAX_FOLDERS):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.is_dir(follow_symlinks=False) and not is_left_out(entry.name):
                    folders.append(Path(entry))
                elif ".env" in entry.name and is_dotenv(entry.name):
                    yield Path(entry)
