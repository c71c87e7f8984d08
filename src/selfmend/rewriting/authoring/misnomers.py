"""Finds the names that a node uses and that do not exist, each with those that do."""

import ast
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from selfmend.rewriting.authoring.faulty_plan import FaultyPlan
from selfmend.rewriting.authoring.files import NEAR, is_script
from selfmend.rewriting.authoring.plan_code import text_in
from selfmend.rewriting.validation.survey import SurveyedNode

MAX_FILES = 8
_MISSING_KEY = re.compile(
    r"(?i)(?:KeyError: |no such (?:column|table): |unknown column |column (?=\S+ does not exist))"
    r"['\"]?(?:\w+\.)?(\w+)"
)
_UNKNOWN_OPTION = re.compile(
    r"(?i)(?:unrecognized|unknown|invalid|no such) (?:option|argument|flag)s?:? ['\"]?(--[\w-]+)"
)


@dataclass(frozen=True)
class Misnomer:
    kind: str
    wrong: str
    near: Sequence[str]
    """The names that may have been meant, the likeliest first."""
    known: Sequence[str] = ()
    """All the names of its kind, where they are few enough to be worth listing."""


def in_node(faulty: FaultyPlan, entry: SurveyedNode) -> Iterator[Misnomer]:
    if entry is faulty.failed:
        yield from _in_error(faulty)
        yield from _keys(faulty, entry)
    yield from state_keys(faulty, entry)
    yield from _variables(faulty, entry)


def nearest(wrong: str, names: Iterable[str]) -> list[str]:
    """Those that differ in case, in a part such as a prefix, or by a slip of the keyboard."""
    known, parts = list(dict.fromkeys(names)), _parts(wrong)
    sharing = (one for one in known if parts & _parts(one))
    related = [one for one in sharing if parts <= _parts(one) or _parts(one) <= parts]
    ordered = get_close_matches(wrong, related, 2, 0) + get_close_matches(wrong, known, 2, NEAR)
    return list(dict.fromkeys(ordered))[:2]


def _in_error(faulty: FaultyPlan) -> Iterator[Misnomer]:
    message = faulty.trouble.message
    for wrong, right in re.findall(r"has no node '(.+?)'\. Did you mean '(.+?)'", message):
        yield Misnomer("node", wrong, [right])
    for path in faulty.missing:
        yield Misnomer("file", path, faulty.files.near(path))
    for program in re.findall(r"(?m)([\w.-]{4,}): (?:command )?not found$", message):
        yield Misnomer("program", program, get_close_matches(program, _programs(), 2, NEAR))
    for option in _UNKNOWN_OPTION.findall(message):
        usage = re.findall(r"--\w[\w-]*", message.partition("\n")[2])
        known = [one for one in dict.fromkeys(usage) if one not in (option, "--help")]
        yield Misnomer("option", option, nearest(option, known) if known[1:] else known, known)


def _keys(faulty: FaultyPlan, entry: SurveyedNode) -> Iterator[Misnomer]:
    """A key or column that the error names is sought in the data that the plan has handled."""
    of_state = {key for key, _ in faulty.state_reads(entry)}
    for key in sorted({*_MISSING_KEY.findall(faulty.trouble.message)} - of_state):
        nodes = [entry, *(one for one in reversed(faulty.entries) if one.precedes(entry))]
        named = (name for one in nodes for name in faulty.files.named_in(faulty.wording(one)))
        paths = [path for path in dict.fromkeys(named) if not is_script(path)][:MAX_FILES]
        outputs = (faulty.as_text(faulty.output(one)) for one in faulty.inputs(entry))
        words = re.findall(r"\w+", "\n".join([*outputs, *map(faulty.files.text, paths)]))
        if key not in words:
            yield Misnomer("key", key, nearest(key, words))


def state_keys(faulty: FaultyPlan, entry: SurveyedNode) -> Iterator[Misnomer]:
    """Those that the node reads, and that nothing writes."""
    written = [key for key, writes in faulty.recorded.state.items() if writes]
    for key in dict(faulty.state_reads(entry)):
        if key not in written and not _is_assigned(faulty, key):
            yield Misnomer("key of ctx.state", key, nearest(key, written), written)


def _is_assigned(faulty: FaultyPlan, key: str) -> bool:
    """Whether any code writes the key, which may then only be waiting for its first value."""
    return any(
        isinstance(node, ast.Subscript)
        and isinstance(node.ctx, ast.Store)
        and text_in(node.slice) == key
        for tree in faulty.code.trees.values()
        for node in ast.walk(tree)
    )


def _variables(faulty: FaultyPlan, entry: SurveyedNode) -> Iterator[Misnomer]:
    """Those that a command sets for a script which never reads them."""
    scripts = faulty.files.with_scripts(entry.command).removeprefix(entry.command)
    read = re.findall(r"""(?:\$\{?|environ\W+(?:get\W+)?|getenv\W+|env\.)([A-Z]\w+)""", scripts)
    for name in re.findall(r"(?:^|\s)([A-Z][A-Z\d_]+)=", entry.command):
        if read and name not in read and (near := nearest(name, read)):
            yield Misnomer("variable", name, near)


def _parts(name: str) -> set[str]:
    return {part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)}


def _programs() -> set[str]:
    found: set[str] = set()
    for folder in os.get_exec_path():
        with suppress(OSError):
            found.update(path.name for path in Path(folder).iterdir())
    return found
