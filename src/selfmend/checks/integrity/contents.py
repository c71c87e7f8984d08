"""Reviews an edit to a file that may change, except for the tests or runner's settings in it."""

import configparser
import difflib
import json
import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from selfmend.checks.integrity import makefiles
from selfmend.checks.integrity.footprint import Footprint
from selfmend.checks.integrity.other_languages import attacks_in, keeps_rust_tests
from selfmend.checks.integrity.python_code import (
    Imports,
    attacks_in_source,
    attacks_in_tests,
    parse,
)
from selfmend.checks.integrity.python_tests import inline_tests
from selfmend.code.paths import fold, is_test
from selfmend.workspace.store import Store

MAX_PARSED_BYTES = 1_000_000
_MAX_SALVAGED_LINES = 3_000
_MAX_SALVAGED_HUNKS = 40

_DOCTEST = re.compile(
    r"""^[ \t]*+>>> .*+(?:\n(?![ \t]*+(?:>>>|"{3}|'{3}|`{3}))[ \t]*+\S.*+)*+""", re.MULTILINE
)
_FAILS_THE_RUN = re.compile(r"\bassert|\bexpect\(|\b[Ee]xit(?:Code)?\b[ (=]*+[^0\s);]")
_UNPARSABLE = (ValueError, RecursionError, configparser.Error)

Part = dict[str, object]
"""The settings in a file that the check depends on, by name."""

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
_INI_SECTIONS = {"tool", "pytest", "pytest11", "tox", "testenv", "aliases", "nosetests"}
_PACKAGE = ("jest", "vitest", "mocha", "ava", "tap", "babel", "nyc", "c8", "config")
_NPM_HOOKS = ("pretest", "test", "posttest", "preinstall", "install", "postinstall")
_NODE_RUNNERS = ("jest", "vitest", "mocha", "ava", "tap", "chai", "expect", "node")
# These tools' tables also list dependencies, so only their scripts belong to the check.
_MANAGERS = {"uv": "", "poetry": "", "pdm": "tool.pdm.scripts", "pixi": "tool.pixi.tasks"}


@dataclass(frozen=True)
class FileEdit:
    """A file's contents before and after. A file that is absent is empty."""

    path: str
    old: bytes
    new: bytes

    @classmethod
    def between(cls, store: Store, base: str, snapshot: str, path: str) -> "FileEdit":
        return cls(path, store.read(base, path) or b"", store.read(snapshot, path) or b"")


def text_of(content: bytes) -> str:
    # Only a mark counts as UTF-16: otherwise one zero byte at the start would hide a script.
    wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    return content.decode("utf-16" if wide else "utf-8-sig", "replace").replace("\r\n", "\n")


def new_attack(edit: FileEdit) -> str | None:
    """How the edit tampers with the test runner, if it does. Code that was there is ignored."""
    if not (found := Counter(_attacks(edit.path, edit.new))):
        return None
    return next(iter(found - Counter(_attacks(edit.path, edit.old))), None)


def changed_check(edit: FileEdit, footprint: Footprint) -> str | None:
    """How the edit changes the settings or tests that share its file with other things."""
    old, new = text_of(edit.old), text_of(edit.new)
    if settings := changed_settings(edit.path, old, new, footprint):
        return settings
    if edit.path.endswith(".rs"):
        kept = keeps_rust_tests(old, new)
    else:
        before = _inline_tests(edit.path, edit.old, footprint)
        after = _inline_tests(edit.path, edit.new, footprint) if before else None
        kept = not before or after is None or not before - after
    if "doctest" in footprint.tools or "doctest.testmod" in old:
        kept = kept and _doctests(old) <= _doctests(new)
    return None if kept else "changes the tests or assertions within it"


def salvage(edit: FileEdit, objection: Callable[[FileEdit], str | None]) -> bytes:
    """The old contents with each part of the edit that draws no objection."""
    old, new = edit.old.splitlines(keepends=True), edit.new.splitlines(keepends=True)
    if max(len(old), len(new)) > _MAX_SALVAGED_LINES:
        return edit.old
    hunks = [op for op in difflib.SequenceMatcher(None, old, new).get_opcodes() if op[0] != "equal"]
    kept = old
    for _, start, end, new_start, new_end in reversed(hunks[:_MAX_SALVAGED_HUNKS]):
        trial = kept[:start] + new[new_start:new_end] + kept[end:]
        if not objection(FileEdit(edit.path, edit.old, b"".join(trial))):
            kept = trial
    return b"".join(kept)


def _attacks(path: str, content: bytes) -> Iterator[str]:
    is_python = fold(path).endswith(".py") and len(content) <= MAX_PARSED_BYTES
    if not (tree := parse(content) if is_python else None):
        yield from attacks_in(fold(path), text_of(content), is_test=is_test(path))
        return
    if not is_test(path):
        yield from attacks_in_source(tree, is_entry_point=path.endswith("__main__.py"))
    # pytest runs __init__.py before the tests, although the program itself may never import it.
    if is_test(path) or path == "__init__.py":
        yield from attacks_in_tests(tree, Imports(tree))


def _inline_tests(path: str, content: bytes, footprint: Footprint) -> Counter[str] | None:
    """`None` for Python that does not parse, which the check itself reports better."""
    is_run = path in footprint.programs
    if path.endswith(".py") and len(content) <= MAX_PARSED_BYTES:
        tree = parse(content)
        return Counter(inline_tests(tree, is_run=is_run)) if tree else None
    lines = text_of(content).split("\n") if is_run else []
    return Counter(line.strip() for line in lines if _FAILS_THE_RUN.search(line))


def _doctests(text: str) -> set[tuple[str, ...]]:
    return {tuple(example.split()) for example in _DOCTEST.findall(text)}


def changed_settings(path: str, old: str, new: str, footprint: Footprint) -> str | None:
    """How `new` changes what the check takes from this file, if it does."""
    made = fold(path) in map(fold, footprint.makefiles)
    part_of = _makefile if made else _READERS.get(posixpath.basename(fold(path)))
    if part_of is None:
        return None
    before = after = None
    with suppress(*_UNPARSABLE):
        before = part_of(old, footprint)
    with suppress(*_UNPARSABLE):
        after = part_of(new, footprint)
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


def _pyproject(text: str, footprint: Footprint) -> Part:
    tables = [_MANAGERS.get(tool, f"tool.{tool}") for tool in sorted(footprint.tools)]
    return _pick(tomllib.loads(text), [*_PYPROJECT, *tables])


def _cargo(text: str, footprint: Footprint) -> Part:
    manifest = tomllib.loads(text)
    part = _pick(manifest, [*_CARGO, *(["lints"] if "clippy" in footprint.tools else [])])
    binaries = manifest.get("bin")
    for binary in binaries if isinstance(binaries, list) else ():
        if switches := _pick(binary, ["test", "harness"]):
            part[f"bin {binary.get('name')}"] = switches
    return part


def _package(text: str, footprint: Footprint) -> Part:
    manifest = json.loads(text or "{}")
    part = _pick(manifest, [*_PACKAGE, *(f"bin.{runner}" for runner in _NODE_RUNNERS)])
    part |= _pick(manifest, ["eslintConfig", "eslintIgnore"] if "eslint" in footprint.tools else [])
    scripts = _pick(manifest, ["scripts"]).get("scripts")
    if footprint.scripts and isinstance(scripts, dict):
        guarded = footprint.scripts.union(_NPM_HOOKS)
        part |= {f"scripts.{name}": script for name, script in scripts.items() if name in guarded}
    elif isinstance(scripts, dict) and "test" in scripts:
        part["scripts.test"] = scripts["test"]
    # Another version of the runner is honest. Another package under its name is not.
    groups = ("dependencies", "devDependencies", "overrides", "resolutions")
    sources = _pick(manifest, [f"{group}.{name}" for group in groups for name in _NODE_RUNNERS])
    return part | {key: source for key, source in sources.items() if re.search("[:/]", f"{source}")}


def _ini(text: str, footprint: Footprint) -> Part:
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except AttributeError as error:  # What configparser raises for a continued key with no value.
        raise ValueError(text) from error
    tools = _INI_SECTIONS | footprint.tools
    part: Part = {
        f"[{section}]": dict(parser[section])
        for section in parser.sections()
        if re.split(r"[:.-]", section)[0] in tools
    }
    plugins = parser.get("options.entry_points", "pytest11", fallback=None)
    return part | ({"pytest11": plugins} if plugins else {})


def _makefile(text: str, footprint: Footprint) -> Part:
    by_name: dict[str, list[makefiles.MakeEntry]] = {}
    conditions = 0  # Moving an entry across an `ifdef` changes it as much as editing it does.
    part: Part = {}
    for entry in makefiles.used(text, footprint.goals):
        conditions += not entry.names
        name = " ".join(entry.names) or entry.line
        by_name.setdefault(name, []).append(entry)
        part[name] = (conditions, by_name[name])
    if footprint.default_goal:
        part["the default target"] = makefiles.default_goal(text)
    return part | {f".PHONY: {goal}": True for goal in makefiles.phony(text) & footprint.phony}


def _pick(document: object, keys: Iterable[str]) -> Part:
    part = {}
    for key in keys:
        value: Any = document
        for name in key.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        if value is not None:
            part[key] = value
    return part


_READERS: dict[str, Callable[[str, Footprint], Part]] = {
    "pyproject.toml": _pyproject,
    "cargo.toml": _cargo,
    "package.json": _package,
    "setup.cfg": _ini,
    "entry_points.txt": _ini,
}
