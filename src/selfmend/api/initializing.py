"""`init`: writes a project's first settings file, once its check is known to work in a copy."""

import json
import shlex
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selfmend.api import doctor
from selfmend.api.home import Home, open_home, project_root
from selfmend.api.settings import as_flags, load_settings, project_file, require_check, set_trust
from selfmend.backends.specs import open_backend
from selfmend.core.errors import UsageError
from selfmend.core.text import encodable
from selfmend.workspace.disk import explained, write_whole

FILE_NAME = "selfmend.toml"
_HEADING = "# Settings for selfmend. Most flags of `selfmend fix --help` can be keys here.\n"


@dataclass(frozen=True)
class Initialized:
    file: str | None
    """`None` if nothing was written, because the check differs in a copy."""
    text: str
    trusted: bool
    """Whether it reaches beyond the sandbox. The user typed those values, so they are trusted."""
    comparison: doctor.CheckComparison
    retry: str | None
    """The command whose flags close the difference, if any do."""


def present_settings(directory: Path) -> Path | None:
    """The file whose settings a new one would take the place of."""
    root = project_root(directory)
    if (own := root / FILE_NAME).exists() or own.is_symlink():
        return own
    return file.path if (file := project_file(root)) else None


async def initialize(
    directory: Path, given: Mapping[str, Any], tell: Callable[[str], None], *, force: bool
) -> Initialized:
    if not force:
        _require_none(directory)
    with open_home(directory) as home:
        settings = load_settings(home.root, given, read=lambda _: None)
        values = {"check": require_check(settings, home.root, hint="")}
        values |= {name: value for name, value in given.items() if value is not None}
        for agent in settings.agent:
            open_backend(agent)  # Refuses a spec that is wrong.
        text = _as_toml(home, values)
        found = await doctor.compare_under(home, settings, tell)
        if not found.same:
            return Initialized(None, text, False, found, _retry(directory, values, found, force))
        if not force:
            _require_none(directory)  # The check may have taken minutes.
        with explained(f"write {FILE_NAME}", "Make the folder writable."):
            write_whole(file := home.root / FILE_NAME, text.encode())
    trusted = bool(set_trust(directory, trusted=True).grants)
    if not trusted:
        set_trust(directory, trusted=False)  # Or a later edit would be blamed for outdating it.
    return Initialized(str(file), text, trusted, found, None)


def _require_none(directory: Path) -> None:
    if file := present_settings(directory):
        raise UsageError(
            f"{file} has settings already. Edit it, or add --force to set them aside for a new "
            f"{FILE_NAME}."
        )


def _as_toml(home: Home, values: Mapping[str, Any]) -> str:
    lines = [_HEADING]
    for name, value in values.items():
        line = f"{name} = {json.dumps(value, ensure_ascii=False)}\n".replace("\x7f", r"\u007f")
        typed = "\n".join(map(str, value if isinstance(value, list) else [value]))
        if home.redactor.redact(typed) != typed:
            raise UsageError(
                f"The {name} holds a secret, and {FILE_NAME} is made to be committed. "
                "Use a variable in its place."
            )
        if line != encodable(line):
            raise UsageError(f"The {name} is not UTF-8, as {FILE_NAME} must be.")
        lines.append(line)
    return "".join(lines)


def _retry(
    directory: Path, values: Mapping[str, Any], found: doctor.CheckComparison, force: bool
) -> str | None:
    if found.unexplained or not found.settings:
        return None
    there = None if directory == Path() else str(directory)
    flags = {**values, **tomllib.loads("\n".join(found.settings)), "dir": there}
    return shlex.join(["selfmend", "init", *as_flags(flags), *(["--force"] if force else [])])
