"""Gathers a run's secrets from where they are kept, since the ledger holds none of them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from selfmend.api.files import read_text
from selfmend.api.home import Home
from selfmend.core.errors import UsageError
from selfmend.ledger.codec import Codec
from selfmend.workspace.dotenv_files import secrets_of
from selfmend.workspace.project import Project


def gather(home: Home, spec: Mapping[str, Any], *given: object) -> None:
    """Call it before the run's journal is read or written. `given` is what the caller has typed."""
    if spec.get("files", True):
        home.redactor.add(secrets_of(home.root, lambda: _project(home, spec)))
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
