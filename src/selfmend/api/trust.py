"""What a project's settings file may do only once the user has trusted its text.

The file comes with the repository, so its author may be anyone.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from selfmend.core.errors import UsageError
from selfmend.core.settings import Settings
from selfmend.core.text import clip
from selfmend.workspace.disk import explained, write_whole
from selfmend.workspace.mounts import opened_by
from selfmend.workspace.state import home_folder, make_state_folder, state_folder

RECORD = "trusted"
"""In the project's state folder: the digest of the one text that is trusted."""


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    table: Mapping[str, Any]
    text: str
    """What trust is given to: the whole file, or only our table of a file that others share."""

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(f"{self.path.name}\n{self.text}".encode()).hexdigest().encode()

    def is_trusted(self) -> bool:
        if os.environ.get("SELFMEND_TRUST", "").strip().lower() in ("1", "true", "yes"):
            return True
        with suppress(OSError):
            return _record(self.path.parent).read_bytes() == self.digest
        return False


@dataclass(frozen=True)
class Privilege:
    """A setting that needs trust."""

    key: str
    value: Any
    effect: str

    def __str__(self) -> str:
        return f"{self.key} = {json.dumps(self.value)}: {self.effect}"


def privileges(settings: Settings, keys: Iterable[str], root: Path) -> list[Privilege]:
    """Those of `keys` whose values reach beyond the sandbox."""
    values = ((key, getattr(settings, key)) for key in keys if key in RULES)
    return [
        Privilege(key, value, effect)
        for key, value in values
        if value and (effect := RULES[key](value, root))
    ]


def refusal(file: SettingsFile, wanted: Sequence[Privilege]) -> UsageError:
    changed = _record(file.path.parent).exists()
    state = "has changed since you trusted it" if changed else "is not trusted"
    lines = "".join(f"  {clip(str(one), 400)}\n" for one in wanted)
    return UsageError(
        f"{file.path} {state}, and these settings reach beyond the sandbox:\n{lines}"
        "Read the file, and if you agree, run `selfmend trust` in its folder. "
        "In CI, set SELFMEND_TRUST=1. A flag or variable that replaces a setting needs no trust."
    )


def remember(file: SettingsFile) -> None:
    root = file.path.parent
    with explained("record your trust", "Set SELFMEND_HOME to a writable folder."):
        make_state_folder((record := _record(root)).parent, root)
        write_whole(record, file.digest)


def forget(root: Path) -> None:
    _record(root).unlink(missing_ok=True)


def _record(root: Path) -> Path:
    return state_folder(root, home_folder()) / RECORD


Rule = Callable[[Any, Path], str | None]
"""Given a setting's value and the project: what it does beyond the sandbox, if anything."""


def _widening(effect: str) -> Rule:
    return lambda entries, _: None if all(one.startswith("!") for one in entries) else effect


def _agents(specs: str | Sequence[str], _root: Path) -> str | None:
    from selfmend.backends.specs import brings_its_own  # Late: it loads the backends.

    named = any(map(brings_its_own, [specs] if isinstance(specs, str) else specs))
    return "names a program, model file or server that is given your code" if named else None


def _named_paths(command: str, root: Path, *, is_holdout: bool = False) -> str | None:
    paths = ", ".join(map(str, opened_by(command, [root], is_holdout=is_holdout)))
    return f"lets checks read {paths}" if paths else None


RULES: Mapping[str, Rule] = {
    "sandbox": lambda mode, _: "turns the sandbox off" if mode == "off" else None,
    "sandbox_network": lambda *_: "gives checks your network",
    "sandbox_env": _widening("gives checks these variables of yours"),
    "sandbox_read": _widening("lets checks and agents read these paths"),
    "sandbox_write": _widening("lets checks and agents change these paths"),
    "setup": lambda *_: "runs with your network and your package indexes' credentials",
    "commit": lambda *_: "runs your git hooks on an agent's code",
    "notify": lambda *_: "runs this command outside the sandbox",
    "permission_mode": lambda *_: "decides what a client may do without asking",
    "allowed_tools": lambda *_: "lets a client use these tools without asking",
    "agent": _agents,
    "judge": _agents,
    "check": _named_paths,
    "holdout": partial(_named_paths, is_holdout=True),
}
