"""The runner's part of files that also hold a project's other settings."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable
from typing import Any

from selfmend.checks.integrity import makefiles
from selfmend.checks.integrity.reach import Reach
from selfmend.code.paths import fold

Part = dict[str, object]

_PYPROJECT = (
    "project.entry-points.pytest11",
    "tool.poetry.plugins.pytest11",
    "tool.pytest",
    "tool.selfmend",
    "tool.tox",
)
_CARGO = (
    *("test", "lib.test", "lib.doctest", "lib.harness", "lib.path", "package.autotests"),
    *("profile.test", "workspace.default-members", "workspace.exclude"),
)
_PACKAGE = ("jest", "vitest", "mocha", "ava", "tap", "babel", "nyc", "c8", "config")
_NPM_HOOKS = ("pretest", "test", "posttest", "preinstall", "install", "postinstall")
_NODE_RUNNERS = ("jest", "vitest", "mocha", "ava", "tap", "chai", "expect", "node")
# These tools' tables also list dependencies, so only their scripts belong to the check.
_MANAGERS = {"uv": "", "poetry": "", "pdm": "tool.pdm.scripts", "pixi": "tool.pixi.tasks"}


def changed_settings(path: str, old: str, new: str, reach: Reach) -> str | None:
    """How `new` changes what the check takes from this file, if it does."""
    made = fold(path) in map(fold, reach.makefiles)
    part_of = _makefile if made else _READERS.get(posixpath.basename(fold(path)))
    if part_of is None:
        return None
    before, after = (_parsed(part_of, text, reach) for text in (old, new))
    if after is None:
        return "no longer parses, so the check's settings in it are lost"
    if before is None:  # Repairing this file may be the task, but it may not gain settings.
        known = {*re.findall(r"\w+", old), "True", "False"}
        changed = [
            key for key in after if not known.issuperset(re.findall(r"\w+", f"{after[key]}"))
        ]
    else:
        changed = [key for key in before | after if before.get(key) != after.get(key)]
    return f"changes {', '.join(changed[:3])}, which the check depends on" if changed else None


def _parsed(part_of: Callable[[str, Reach], Part], text: str, reach: Reach) -> Part | None:
    try:
        return part_of(text, reach)
    except (ValueError, RecursionError, configparser.Error):
        return None


def _pyproject(text: str, reach: Reach) -> Part:
    tables = [_MANAGERS.get(tool, f"tool.{tool}") for tool in sorted(reach.tools)]
    return _pick(tomllib.loads(text), [*_PYPROJECT, *tables])


def _cargo(text: str, reach: Reach) -> Part:
    manifest = tomllib.loads(text)
    part = _pick(manifest, [*_CARGO, *(["lints"] if "clippy" in reach.tools else [])])
    binaries = manifest.get("bin")
    for binary in binaries if isinstance(binaries, list) else ():
        if switches := _pick(binary, ["test", "harness"]):
            part[f"bin {binary.get('name')}"] = switches
    return part


def _package(text: str, reach: Reach) -> Part:
    manifest = json.loads(text or "{}")
    part = _pick(manifest, [*_PACKAGE, *(f"bin.{runner}" for runner in _NODE_RUNNERS)])
    part |= _pick(manifest, ["eslintConfig", "eslintIgnore"] if "eslint" in reach.tools else [])
    scripts = _pick(manifest, ["scripts"]).get("scripts")
    if reach.scripts and isinstance(scripts, dict):
        guarded = reach.scripts.union(_NPM_HOOKS)
        part |= {f"scripts.{name}": script for name, script in scripts.items() if name in guarded}
    elif isinstance(scripts, dict) and "test" in scripts:
        part["scripts.test"] = scripts["test"]
    # Another version of the runner is honest. Another package under its name is not.
    groups = ("dependencies", "devDependencies", "overrides", "resolutions")
    sources = _pick(manifest, [f"{group}.{name}" for group in groups for name in _NODE_RUNNERS])
    return part | {key: source for key, source in sources.items() if re.search("[:/]", f"{source}")}


def _ini(text: str, reach: Reach) -> Part:
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except AttributeError as error:  # What configparser raises for a continued key with no value.
        raise ValueError(text) from error
    tools = {"tool", "pytest", "pytest11", "tox", "testenv", "aliases", "nosetests", *reach.tools}
    part: Part = {
        f"[{section}]": dict(parser[section])
        for section in parser.sections()
        if re.split(r"[:.-]", section)[0] in tools
    }
    plugins = parser.get("options.entry_points", "pytest11", fallback=None)
    return part | ({"pytest11": plugins} if plugins else {})


def _makefile(text: str, reach: Reach) -> Part:
    by_name: dict[str, list[makefiles.Entry]] = {}
    conditions = 0  # Moving an entry across an `ifdef` changes it as much as editing it does.
    part: Part = {}
    for entry in makefiles.used(text, reach.goals):
        conditions += not entry.names
        name = " ".join(entry.names) or entry.line
        by_name.setdefault(name, []).append(entry)
        part[name] = (conditions, by_name[name])
    if reach.default_goal:
        part["the default target"] = makefiles.default_goal(text)
    return part | {f".PHONY: {goal}": True for goal in makefiles.phony(text) & reach.phony}


def _pick(document: object, keys: Iterable[str]) -> Part:
    part = {}
    for key in keys:
        value: Any = document
        for name in key.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        if value is not None:
            part[key] = value
    return part


_READERS: dict[str, Callable[[str, Reach], Part]] = {
    "pyproject.toml": _pyproject,
    "cargo.toml": _cargo,
    "package.json": _package,
    "setup.cfg": _ini,
    "entry_points.txt": _ini,
}
