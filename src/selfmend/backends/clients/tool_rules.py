"""Applies allowed and denied tools, written as for Claude Code, to an ACP agent's tool calls."""

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from os.path import normpath, relpath
from pathlib import Path

from selfmend.backends.clients.client import Event, items
from selfmend.core.backend import Permissions

EDITS = ("edit", "delete", "move")
KINDS = {
    "bash": ("execute",),
    "edit": EDITS,
    "write": EDITS,
    "grep": ("search",),
    "glob": ("search",),
    "webfetch": ("fetch",),
    "websearch": ("fetch",),
}
"""The protocol's kinds of tool, by the names that rules have for them."""
PATH_KEYS = ("filePath", "filepath", "file_path", "path")
BETWEEN_COMMANDS = re.compile(r"[;|\n`()]|(?<![<>])&|\$(?=\()")


@dataclass(frozen=True)
class ToolCall:
    name: str = ""
    kind: str = "other"
    subjects: tuple[str, ...] = ()
    """Its command, its URL or its paths."""

    def updated(self, update: Event, folder: Path) -> "ToolCall":
        """With what an event adds. An agent's first title for a call is often the tool's name."""
        name = update.get("name") or self.name or update.get("title") or ""
        call = replace(self, name=str(name), kind=str(update.get("kind") or self.kind))
        given = update.get("rawInput")
        given = given if isinstance(given, dict) else {}
        if subject := given.get("command") or given.get("url"):
            text = " ".join(map(str, subject)) if isinstance(subject, list) else str(subject)
            return replace(call, subjects=(text,))
        places = [one.get("path") for one in items(update, "locations") if isinstance(one, dict)]
        paths = (one for one in [*places, *map(given.get, PATH_KEYS)] if isinstance(one, str))
        relative = tuple(dict.fromkeys(relpath(normpath(folder / one), folder) for one in paths))
        return replace(call, subjects=relative) if relative and call.kind != "execute" else call

    @property
    def parts(self) -> list[str]:
        """What a rule's pattern is tried on: each path, or each command of a compound one."""
        if self.kind != "execute":
            return list(self.subjects)
        commands = (one for line in self.subjects for one in BETWEEN_COMMANDS.split(line))
        return [one.strip() for one in commands if one.strip()]


def breaks(permissions: Permissions, call: ToolCall) -> bool:
    """Whether the lists forbid the call. One that hides its subject matches only a denial."""
    parts, denied = call.parts, _patterns(permissions.denied_tools, call)
    if denied and (not parts or any(_matches(denied, one) for one in [*parts, *call.subjects])):
        return True
    if not permissions.allowed_tools or call.kind == "think":
        return False
    allowed = _patterns(permissions.allowed_tools, call)
    return not ("*" in allowed or (parts and all(_matches(allowed, one) for one in parts)))


def _patterns(rules: tuple[str, ...], call: ToolCall) -> list[str]:
    """The pattern of each rule that is about the call's tool."""
    found = []
    for rule in rules:
        name, _, pattern = rule.partition("(")
        name = name.strip().lower()
        if call.kind in KINDS.get(name, (name,)) or fnmatchcase(call.name.lower(), name):
            found.append(re.sub(r":\*$", " *", pattern.removesuffix(")").strip()) or "*")
    return found


def _matches(patterns: list[str], subject: str) -> bool:
    subject = subject.removeprefix("./")
    forms = (form for one in patterns for form in (one, one.removesuffix(" *")))
    return any(fnmatchcase(subject, form.removeprefix("./")) for form in forms)
