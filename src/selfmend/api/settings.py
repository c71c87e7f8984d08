"""Finds a run's settings: the caller's, then the environment's, then the project's."""

import difflib
import hashlib
import json
import os
import tomllib
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from selfmend.api import trust
from selfmend.api.files import as_text, read_bytes
from selfmend.api.home import project_root
from selfmend.api.trust import Privilege, SettingsFile
from selfmend.core.errors import MissingCheckError, UsageError
from selfmend.core.settings import Settings
from selfmend.core.text import clip
from selfmend.ledger.log import RunLog

Sourced = dict[str, tuple[Any, str]]
"""Each setting's value, with the place to name if it is wrong."""
FOLLOWED = ("agent", "max_attempts", "notify")
"""A resume takes these from the project's file or the environment, if they have changed there."""
OR_SET_CHECK = "Or set `check` in selfmend.toml, which `selfmend init` writes."
GRANTS = ("sandbox_env", "sandbox_read", "sandbox_write")
"""Lists that a flag adds to. A run names the one flag that it lacks, not those that it has."""
_CONFIGURED = "configured"
Read = Callable[[Path], bytes | None]
"""Gives a file's content, if there is such a file."""


@dataclass(frozen=True)
class TrustReport:
    file: str | None
    trusted: bool
    grants: tuple[Privilege, ...]
    """What the file does beyond the sandbox, while it is trusted."""


def load_settings(
    root: Path, given: Mapping[str, Any], *, read: Read | None = None, but: Collection[str] = ()
) -> Settings:
    """Refuses what the project's file asks for beyond the sandbox, unless its text is trusted.

    `read` gets that file from elsewhere than the disk. The settings in `but` keep their defaults.
    """
    file = project_file(root, read)
    projects, users = (
        {name: value for name, value in sourced.items() if name not in but}
        for sourced in (_from_file(file), _from_user(given))
    )
    settings = _validated(_joined(projects, users, GRANTS if file and file.is_trusted() else ()))
    wanted = trust.privileges(settings, (key for key in projects if key not in users), root)
    if file and wanted and not file.is_trusted():
        raise trust.refusal(file, wanted)
    return settings


def configured(root: Path, names: Collection[str]) -> list[str]:
    """Those of these settings that the project's file or the environment turns on."""
    sourced = {**_from_file(project_file(root)), **_from_environment()}
    settings = _validated({name: sourced[name] for name in names if name in sourced})
    return [name for name in names if getattr(settings, name)]


def require_check(settings: Settings, root: Path, hint: str = OR_SET_CHECK) -> str:
    """For a verb that needs one. The error proposes the project's own test commands."""
    if settings.check is None:
        from selfmend.checks.discovery import proposed_checks  # Late: most verbs run no check.

        raise MissingCheckError(proposed_checks(root), hint)
    return settings.check


def as_flags(given: Mapping[str, Any]) -> list[str]:
    """The command-line words that give these settings."""
    flags = []
    for name, value in given.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            flags.append(f"--{flag}" if value else f"--no-{flag}")
        elif value is not None:
            flags += [f"--{flag}={one}" for one in (value if isinstance(value, list) else [value])]
    return flags


def harmless_settings(root: Path) -> Settings:
    """For work that runs nothing: every setting that could need trust is at its default."""
    settings = _validated({**_from_file(project_file(root)), **_from_environment()})
    return Settings(**settings.model_dump(exclude_unset=True, exclude=set(trust.RULES)))


def machine_settings(given: Mapping[str, Any]) -> Settings:
    """The caller's and the environment's, with no project's."""
    return _validated(_from_user(given))


def set_trust(directory: Path, *, trusted: bool) -> TrustReport:
    """Trusts the project's settings file as it is now, or takes that back."""
    root = project_root(directory)
    if not trusted:
        trust.forget(root)
        return TrustReport(None, False, ())
    if (file := project_file(root)) is None:
        raise UsageError(
            f"{root} has nothing to trust: no selfmend.toml, nor [tool.selfmend] in pyproject.toml."
        )
    sourced = _from_file(file)
    grants = trust.privileges(_validated(sourced), sourced, root)
    trust.remember(file)
    return TrustReport(str(file.path), True, tuple(grants))


def amend_settings(spec: Mapping[str, Any], given: Mapping[str, Any]) -> Settings:
    """A run's own settings with the caller's changes. Files and variables no longer count."""
    chosen, usual = spec.get("chosen", ()), Settings().model_dump(mode="json")
    # One that was left to its default stays so, since tuning may replace only those.
    kept = {
        name: (value, f"The run's {name}")
        for name, value in spec["settings"].items()
        if name in chosen or value != usual.get(name)
    }
    # Only `allow` lifts a protection.
    return _validated(_joined(kept, _from_caller(given), ("protect", *GRANTS)))


def note_configured(log: RunLog) -> None:
    """Record what the file and the environment say now, for `changed_settings`."""
    known = log.journal.get(_CONFIGURED, dict)
    now = (known or {}) | {key: mark for key, (_, mark) in _configured(log.ledger.root).items()}
    if now != known:
        log.journal.put(_CONFIGURED, now)


def changed_settings(log: RunLog, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `FOLLOWED` that the user has changed since the run last started, and not `given`.

    The file needs the same trust for them as it does when a run starts.
    """
    if (known := log.journal.get(_CONFIGURED, dict)) is None:
        return {}
    root = log.ledger.root
    changed = {name for key, (name, mark) in _configured(root).items() if known.get(key) != mark}
    if not (changed := changed - _from_caller(given).keys()):
        return {}
    settings = load_settings(root, {}, but=Settings.model_fields.keys() - changed)
    return {name: getattr(settings, name) for name in sorted(changed)}


def _configured(root: Path) -> dict[str, tuple[str, str]]:
    """The name and a digest of each followed setting, by the place that sets it."""
    places = {"variable": _from_environment()}
    with suppress(UsageError):  # A run keeps going if its file is broken.
        places["file"] = _from_file(project_file(root))
    return {
        f"{place} {name}": (name, hashlib.sha256(ascii(sourced[name][0]).encode()).hexdigest()[:16])
        for place, sourced in places.items()
        for name in FOLLOWED
        if name in sourced
    }


def _joined(earlier: Sourced, later: Sourced, lists: Collection[str]) -> Sourced:
    """The later settings replace the earlier, but add to these lists. `!X` replaces `X`."""
    joined = {**earlier, **later}
    for name in earlier.keys() & later.keys() & set(lists):
        old, new = (getattr(_validated({name: one[name]}), name) for one in (earlier, later))
        named = {entry.removeprefix("!") for entry in new}
        kept = (entry for entry in old if entry.removeprefix("!") not in named)
        joined[name] = ((*kept, *new), later[name][1])
    return joined


def _from_user(given: Mapping[str, Any]) -> Sourced:
    return _joined(_from_environment(), _from_caller(given), GRANTS)


def _from_caller(given: Mapping[str, Any]) -> Sourced:
    return {
        name: (value, f"The setting {name} (--{name.replace('_', '-')})")
        for name, value in given.items()
        if value is not None
    }


def _from_environment() -> Sourced:
    found: Sourced = {}
    for name in Settings.model_fields:
        variable = f"SELFMEND_{name.upper()}"
        if value := os.environ.get(variable):
            found[name] = (value, variable)
            if value.startswith('["'):
                with suppress(ValueError):
                    found[name] = (json.loads(value), variable)
    return found


def _from_file(file: SettingsFile | None) -> Sourced:
    if file is None:
        return {}
    return {
        key.lower().replace("-", "_"): (value, f"{key} in {file.path}")
        for key, value in file.table.items()
    }


def project_file(root: Path, read: Read | None = None) -> SettingsFile | None:
    for path in (root / "selfmend.toml", root / "pyproject.toml"):
        data = (read or _from_disk)(path)
        if data is not None and (file := _parsed(path, data)):
            return file
    return None


def _from_disk(path: Path) -> bytes | None:
    return read_bytes(path) if path.is_file() else None


def _parsed(path: Path, data: bytes) -> SettingsFile | None:
    shared = path.name == "pyproject.toml"
    # A broken pyproject.toml that holds none of our settings may be the very thing to fix.
    if shared and b"selfmend" not in data.replace(b"\0", b""):
        return None
    try:
        document = tomllib.loads(text := as_text(data, path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from error
    match document:
        case {"tool": {"selfmend": dict(table)}}:
            return SettingsFile(path, table, ascii(table) if shared else text)
        case {"selfmend": dict(table)} if not shared:
            return SettingsFile(path, table, text)
    return None if shared else SettingsFile(path, document, text)


def _validated(sourced: Sourced) -> Settings:
    if sourced.get("branch"):  # A branch takes the place of the user's files.
        sourced = {**sourced, "apply": (False, "")}
    try:
        return Settings(**{name: value for name, (value, _) in sourced.items()})
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        value, place = sourced[name]
        if fault["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name, Settings.model_fields, n=1)
            advice = f"Did you mean {close[0]}?" if close else "docs/settings.md lists them."
            raise UsageError(f"{place} is not known. {advice}") from None
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise UsageError(f"{place} cannot be {clip(repr(value), 80)}: {reason}.") from None
