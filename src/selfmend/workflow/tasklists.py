"""Reads a task list in YAML, JSON or TOML, and turns it into a plan."""

import difflib
import json
import re
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn

import yaml

from selfmend.backends.specs import open_backend
from selfmend.checks.command import Command
from selfmend.core.errors import UsageError
from selfmend.core.text import first_line
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.groups import TaskList
from selfmend.workflow.nodes import OWN_SETTINGS, Agent
from selfmend.workflow.plans import Plan
from selfmend.workflow.usercode import PlanError

MAX_TASKS = 2_000
DEFAULT_LIMIT = 4
MAX_DEPTH = 4
MAX_VALUES = 200_000
MAX_REPEATED = 10_000_000
"""The characters that YAML's aliases may add to a file."""
_SWITCHES = ("refactor", "unchecked", "read_only")
_LISTS = ("target", "holdout_files", "protect", "allow", "allowed_tools", "denied_tools")
_COUNTS = ("max_attempts", "max_turns")
_TEXTS = ("timeout", "permission_mode", *(name for name in OWN_SETTINGS if name not in _LISTS))
_KEYS = ("id", "description", "check", "needs", "agent", *_SWITCHES, *_LISTS, *_COUNTS, *_TEXTS)
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_OTHER_WORDS = {"name": "id", "depends_on": "needs", "dependencies": "needs", "after": "needs"}


@dataclass(frozen=True)
class Value:
    """Part of a document, with its line. Every scalar stays text."""

    data: "str | list[Value] | tuple[tuple[Value, Value], ...] | None"
    """A mapping is its pairs, so that a repeated key is not lost."""
    line: int


def read(file: Path, text: str) -> TaskList:
    return _Reader(file).task_list(parse(file, text))


def load(file: Path, text: str) -> Plan:
    tasks = read(file, text)
    return Plan(lambda _: tasks, digest(text), (file,))


class _Reader:
    def __init__(self, file: Path) -> None:
        self._file = str(file)

    def task_list(self, document: Value) -> TaskList:
        top = self._fields(document, ("tasks", "limit"), "The file")
        listed = top.get("tasks", document)
        if not isinstance(listed.data, list) or not 0 < len(listed.data) <= MAX_TASKS:
            self._refuse(listed, f"`tasks` must be a list of 1 to {MAX_TASKS:,} tasks.")
        tasks: dict[str, Agent] = {}
        needs: dict[str, Sequence[Value]] = {}
        for entry in listed.data:
            fields = self._fields(entry, _KEYS, "A task")
            task = self._task(entry, fields)
            if other := tasks.get(task.name):
                self._refuse(fields["id"], f"{task.name!r} is the id on line {other.site[1]} too.")
            tasks[task.name], needs[task.name] = task, self._several(fields.get("needs"))
        return TaskList(list(tasks.values()), self._ordered(needs), self._limit(top.get("limit")))

    def _task(self, entry: Value, fields: dict[str, Value]) -> Agent:
        refactor, unchecked, read_only = (self._switch(fields, key) for key in _SWITCHES)
        needs_check = not (unchecked or read_only)
        for key in ("id", "description", "check") if needs_check else ("id", "description"):
            if key not in fields or fields[key].data is None:
                self._refuse(entry, f"This task has no `{key}`.")
        name, description = self._text(fields["id"]), self._text(fields["description"])
        commands = [self._text(one) for one in self._several(fields.get("check"))]
        agents = [self._agent(one) for one in self._several(fields.get("agent"))]
        options = self._options(fields)
        try:
            check = list(map(Command, commands)) if commands or needs_check else None
            task = Agent(
                name,
                description,
                check=check,
                agent=agents,
                refactor=refactor,
                unchecked=unchecked,
                read_only=read_only,
                **options,
            )
        except UsageError as error:
            self._refuse(
                entry, str(error).replace("Agent's name", "An id").replace("Agent's", "Its")
            )
        task.site = (self._file, fields["id"].line)
        return task

    def _options(self, fields: dict[str, Value]) -> dict[str, Any]:
        options: dict[str, Any] = {}
        for key, value in fields.items():
            if key in _LISTS:
                options[key] = [self._text(one) for one in self._several(value)]
            elif key in (*_COUNTS, *_TEXTS) and value.data is not None:
                text = self._text(value)
                is_count = key in _COUNTS and re.fullmatch(r"\d{1,9}", text)
                options[key] = int(text) if is_count else text
        return options

    def _switch(self, fields: dict[str, Value], key: str) -> bool:
        word = self._text(fields[key]).lower() if key in fields else "false"
        if word not in _TRUTH:
            self._refuse(fields[key], f"`{key}` must be true or false.")
        return _TRUTH[word]

    def _agent(self, value: Value) -> str:
        spec = self._text(value)
        try:
            open_backend(spec)
        except UsageError as error:
            self._refuse(value, str(error))
        return spec

    def _ordered(self, needs: dict[str, Sequence[Value]]) -> dict[str, list[str]]:
        for need in (need for listed in needs.values() for need in listed):
            if (name := self._text(need)) not in needs:
                advice = "Write several as [a, b]." if "," in name else _nearest(name, needs)
                self._refuse(need, f"No task has the id {name!r}. {advice}")
        graph = {name: list(map(self._text, listed)) for name, listed in needs.items()}
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            where = needs[cycle[0]][graph[cycle[0]].index(cycle[1])]
            self._refuse(where, f"These tasks form a cycle: {' needs '.join(cycle)}.")
        return graph

    def _limit(self, value: Value | None) -> int:
        if value and not re.fullmatch(r"[1-9]\d{0,2}", self._text(value)):
            self._refuse(value, "`limit` must be a whole number from 1 to 999.")
        return int(self._text(value)) if value else DEFAULT_LIMIT

    def _fields(self, value: Value, known: Sequence[str], what: str) -> dict[str, Value]:
        if not isinstance(value.data, tuple):
            self._refuse(value, f"{what} must have keys, such as `{known[0]}:`.")
        fields: dict[str, Value] = {}
        for key, item in value.data:
            if (name := self._text(key).lower()) not in known:
                advice = _nearest(_OTHER_WORDS.get(name, name), known)
                self._refuse(key, f"The key {key.data!r} is not known. {advice}")
            if name in fields:
                self._refuse(key, f"The key {name!r} is given twice. Is a `-` missing?")
            fields[name] = item
        return fields

    def _several(self, value: Value | None) -> Sequence[Value]:
        if value is None or value.data is None:
            return ()
        return value.data if isinstance(value.data, list) else (value,)

    def _text(self, value: Value) -> str:
        if not isinstance(value.data, str):
            self._refuse(value, "Text is needed here. Put it in quotes if it starts with [ or {.")
        if not value.data.strip():
            self._refuse(value, "This text is empty.")
        return value.data.strip()

    def _refuse(self, value: Value, problem: str) -> NoReturn:
        raise PlanError((self._file, value.line), problem.strip())


def _nearest(word: str, known: Collection[str]) -> str:
    spellings = {one.lower(): one for one in known}
    if close := difflib.get_close_matches(word.lower(), spellings, n=1):
        return f"Did you mean {spellings[close[0]]!r}?"
    return f"Use one of: {', '.join(list(known)[:30])}."


def parse(file: Path, text: str) -> Value:
    if not text.strip():
        raise PlanError((str(file), 1), "The file is empty. It needs a list of `tasks`.")
    try:
        if file.suffix.lower() == ".toml":
            return _LineFinder(text).value(tomllib.loads(text))
        if file.suffix.lower() == ".json":
            data = json.loads(text, object_pairs_hook=tuple, parse_int=str, parse_float=str)
            return _LineFinder(text).value(data)
        node = yaml.compose(text, yaml.SafeLoader)
        _require_bounded(node, len(text) + MAX_REPEATED)
        return _value(node)
    except json.JSONDecodeError as error:
        raise _invalid(file, text, error.lineno, f"Not valid JSON: {error.msg}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "Indent with plain spaces, and put quotes around text that holds ': '."
        raise _invalid(file, text, line, f"Not valid YAML: {error.problem}", advice) from None
    except RecursionError:
        raise PlanError(None, f"{file} is nested too deeply for a task list.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise PlanError(None, f"{file} cannot be read: {error}") from None


def _invalid(file: Path, text: str, line: int, problem: str, advice: str = "") -> PlanError:
    words = first_line("".join(text.split("\n")[line - 1 : line]), 60)
    return PlanError((str(file), line), f"{problem}, at {words!r}. {advice}".strip())


def _require_bounded(document: yaml.Node | None, max_characters: int) -> None:
    """Aliases can make a small file huge, so this measures it without expanding them."""
    sizes: dict[yaml.Node, tuple[int, int] | None] = {}

    def size(node: yaml.Node) -> tuple[int, int]:
        """Its values and characters."""
        if isinstance(node, yaml.ScalarNode):
            return 1, len(node.value)
        if node in sizes:
            if known := sizes[node]:
                return known
            raise ValueError("an alias refers to the value that it is in. Remove that alias.")
        sizes[node] = None
        inner = chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
        parts = list(map(size, inner))
        values, characters = 1 + sum(p[0] for p in parts), sum(p[1] for p in parts)
        advice = "with its aliases written out. Use fewer, or split the file."
        if values > MAX_VALUES:
            raise ValueError(f"it holds more than {MAX_VALUES:,} values, {advice}")
        if characters > max_characters:
            raise ValueError(f"it grows by more than {MAX_REPEATED:,} characters {advice}")
        sizes[node] = values, characters
        return values, characters

    if document:
        size(document)


def _value(node: yaml.Node | None, depth: int = 0) -> Value:
    line = node.start_mark.line + 1 if node else 1
    if node is None or node.tag.endswith(":null") or depth > MAX_DEPTH:
        return Value(None, line)
    if not re.fullmatch(r"tag:yaml.org,2002:\w{1,20}", node.tag):
        raise yaml.MarkedYAMLError(problem="unknown tag", problem_mark=node.start_mark)
    if isinstance(node, yaml.SequenceNode):
        return Value([_value(item, depth + 1) for item in node.value], line)
    if isinstance(node, yaml.MappingNode):
        return Value(tuple((_value(key), _value(one, depth + 1)) for key, one in node.value), line)
    # YAML takes the `!` of a shell's `! grep x` for a tag, which would turn the check round.
    source = node.start_mark.buffer or ""
    negated = source.startswith("! ", node.start_mark.pointer) and not getattr(node, "style", "")
    return Value(f"! {node.value}" if negated else node.value, line)


class _LineFinder:
    """JSON's and TOML's parsers tell no lines, so each key is sought after the last."""

    def __init__(self, text: str) -> None:
        self._text, self._at, self._line = text, 0, 1

    def value(self, data: Any) -> Value:
        line = self._line
        if isinstance(data, list):
            return Value(list(map(self.value, data)), line)
        if isinstance(data, dict | tuple):
            items = data.items() if isinstance(data, dict) else data
            pairs = tuple((self._key(key), self.value(item)) for key, item in items)
            return Value(pairs, pairs[0][0].line if pairs else line)
        return Value(data if data is None or isinstance(data, str) else str(data).lower(), line)

    def _key(self, key: str) -> Value:
        name = re.escape(key)
        spelt = re.compile(
            rf"""(?<!\\)"{name}"\s*[:=]|(?:^|[\[{{,])[ \t]*{name}\s*[=\]]""", re.MULTILINE
        )
        if found := spelt.search(self._text, self._at):
            self._line += self._text.count("\n", self._at, found.end())
            self._at = found.end()
        return Value(key, self._line)
