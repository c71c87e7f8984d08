"""Reads a Makefile, to find the rules and variables that given targets depend on."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

NAMES = ("GNUmakefile", "makefile", "Makefile")

_ASSIGNMENT = re.compile(r"(?:(?:override|define)\s++)*+([^\s:=?+!]++)\s*+(?:[:?+!]{0,3}=|$)")
_RULE = re.compile(r"([^:=]++):")
_DIRECTIVE = re.compile(r"(?:[-s]?include|(?:un)?export|undefine|ifn?eq|ifn?def|else|endif)\b")
_REFERENCE = re.compile(r"\$[({]([\w.-]+)")
_WORD = re.compile(r"[\w./-]+")
_ALWAYS_USED = frozenset(
    {"SHELL", ".SHELLFLAGS", "MAKE", "MAKEFLAGS", "GNUMAKEFLAGS", "PATH", ".RECIPEPREFIX"}
    | {".DEFAULT_GOAL", ".DEFAULT", ".IGNORE", ".ONESHELL", "%", "PYTHONPATH"}
)


@dataclass(frozen=True)
class MakeEntry:
    """A rule, a variable or, with no names, a directive that may affect anything."""

    names: tuple[str, ...]
    line: str
    recipe: tuple[str, ...] = ()
    is_rule: bool = False


def entries(text: str) -> list[MakeEntry]:
    found: list[MakeEntry] = []
    defining = False
    for line in text.replace("\r\n", "\n").replace("\\\n", " ").split("\n"):
        content = line.strip()
        if not content or content.startswith("#"):
            continue
        if found and (defining or (line.startswith("\t") and not _is_variable(found[-1]))):
            found[-1] = replace(found[-1], recipe=(*found[-1].recipe, content))
            defining = defining and content != "endef"
        else:
            found.append(_entry(content))
            defining = content.startswith("define ")
    return found


def default_goal(text: str) -> str:
    if chosen := re.search(r"^\.DEFAULT_GOAL\s*:?=\s*(\S+)", text, re.MULTILINE):
        return chosen[1]
    targets = (name for entry in entries(text) if entry.is_rule for name in entry.names)
    return next((name for name in targets if name[0] != "." and "%" not in name), "")


def used(text: str, goals: Collection[str]) -> list[MakeEntry]:
    """The entries that `make` consults for these goals, in the file's order."""
    every = entries(text)
    by_name: dict[str, list[MakeEntry]] = {}
    for entry in every:
        for name in entry.names or ("",):
            by_name.setdefault(name, []).append(entry)
    reached: set[MakeEntry] = set()
    waiting = ["", *goals, *_ALWAYS_USED]
    while waiting:
        for entry in by_name.pop(waiting.pop(), []):
            reached.add(entry)
            waiting += _WORD.findall(entry.line)
            for line in entry.recipe:
                waiting += (_WORD if "make" in line.lower() else _REFERENCE).findall(line)
    return [entry for entry in every if entry in reached]


def commands(text: str, goals: Collection[str]) -> list[str]:
    """The recipe lines for these goals, with plain variables filled in."""
    found = used(text, goals)
    values = {"MAKE": "make"} | {
        entry.names[0]: entry.line.partition("=")[2].strip()
        for entry in found
        if _is_variable(entry)
    }
    lines = [line for entry in found for line in entry.recipe]
    lines += [entry.line.partition(";")[2] for entry in found if entry.is_rule]
    for _ in range(3):
        lines = [
            re.sub(r"\$[({](\w+)[)}]", lambda name: values.get(name[1], ""), line[:10_000])
            for line in lines
        ]
    return [line.lstrip("@-+ ") for line in lines if line]


def phony(text: str) -> set[str]:
    lines = (entry.line for entry in entries(text) if entry.names == (".PHONY",))
    return {name for line in lines for name in line.partition(":")[2].split()}


def _entry(line: str) -> MakeEntry:
    if _DIRECTIVE.match(line):
        return MakeEntry((), line)
    if variable := _ASSIGNMENT.match(line):
        return MakeEntry((variable[1],), line)
    if (rule := _RULE.match(line)) and not line.startswith("$"):
        return MakeEntry(tuple(rule[1].split()), line, is_rule=True)
    return MakeEntry((), line)


def _is_variable(entry: MakeEntry) -> bool:
    return bool(entry.names) and not entry.is_rule
