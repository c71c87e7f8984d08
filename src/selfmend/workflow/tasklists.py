"""Turns a list of tasks with `needs` into a plan."""

import difflib
import re
from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NoReturn

from selfmend.backends.specs import open_backend
from selfmend.checks.command import Command
from selfmend.core.errors import UsageError
from selfmend.workflow.documents import Value, parse
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.groups import TaskList
from selfmend.workflow.nodes import Agent
from selfmend.workflow.plans import Plan
from selfmend.workflow.usercode import PlanError

MAX_TASKS = 2_000
DEFAULT_LIMIT = 4
_REQUIRED = ("id", "description", "check")
_KEYS = (*_REQUIRED, "needs", "agent")
_OTHER_WORDS = {"name": "id", "depends_on": "needs", "dependencies": "needs", "after": "needs"}


def load(file: Path, text: str) -> Plan:
    tasks = _Reader(file).task_list(parse(file, text))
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
        for key in _REQUIRED:
            if key not in fields or fields[key].data is None:
                self._refuse(entry, f"This task has no `{key}`.")
        name, description = self._text(fields["id"]), self._text(fields["description"])
        commands = [self._text(one) for one in self._several(fields["check"])]
        agents = [self._agent(one) for one in self._several(fields.get("agent"))]
        try:
            task = Agent(name, description, check=list(map(Command, commands)), agent=agents)
        except UsageError as error:
            self._refuse(entry, str(error).replace("Agent's name", "An id"))
        task.site = (self._file, fields["id"].line)
        return task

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
    return f"Use one of: {', '.join(list(known)[:20])}."
