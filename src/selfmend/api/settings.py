"""Finds a run's settings: the caller's, then the environment's, then the project's."""

import difflib
import json
import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from selfmend.api.files import read_text
from selfmend.core.errors import UsageError
from selfmend.core.settings import Settings
from selfmend.core.text import clip

Sourced = dict[str, tuple[Any, str]]
"""Each setting's value, with the place to name if it is wrong."""


def load_settings(root: Path, given: Mapping[str, Any]) -> Settings:
    return _validated({**_from_project(root), **_from_environment(), **_from_caller(given)})


def amend_settings(pinned: Mapping[str, Any], given: Mapping[str, Any]) -> Settings:
    """A run's pinned settings with the caller's changes. Files and variables are not read."""
    kept = {name: (value, f"The run's {name}") for name, value in pinned.items()}
    return _validated({**kept, **_from_caller(given)})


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


def _from_project(root: Path) -> Sourced:
    for path in (root / "selfmend.toml", root / "pyproject.toml"):
        table = _table(path) if path.is_file() else None
        if table is not None:
            return {
                key.lower().replace("-", "_"): (value, f"{key} in {path}")
                for key, value in table.items()
            }
    return {}


def _table(path: Path) -> dict[str, Any] | None:
    shared = path.name == "pyproject.toml"
    # A broken pyproject.toml that holds none of our settings may be the very thing to fix.
    if shared and b"selfmend" not in path.read_bytes().replace(b"\0", b""):
        return None
    try:
        document = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from error
    match document:
        case {"tool": {"selfmend": dict(table)}}:
            return table
        case {"selfmend": dict(table)} if not shared:
            return table
    return None if shared else document


def _validated(sourced: Sourced) -> Settings:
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
