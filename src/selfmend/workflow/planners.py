"""An agent that writes a plan or a task list, and what such a plan may not decide."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import PurePath

from selfmend.code.edits.reply import split_blocks
from selfmend.core.templates import render
from selfmend.workflow.nodes import Agent

PYTHON = ".py"
LANGUAGES = {PYTHON: "python", ".yaml": "yaml", ".yml": "yaml", ".json": "json", ".toml": "toml"}
MAX_CHARACTERS = 20_000
"""Somebody has to read it all."""
USERS_CLASSES = ("Supervisor", "Subplan", "Judge")
"""Each would choose agents or limits."""
USERS_NAMES = ("middleware", "stop_when", "on_event")
_PLANNERS_KEYWORDS = (
    *("name", "task", "check", "system", "output", "folder", "show_plan"),
    *("read_only", "refactor", "unchecked", "protect", "denied_tools", "stop_when"),
    *("on_start", "on_progress", "on_tool_call", "on_complete", "on_error"),
)
"""Any other keyword of `Agent`, a future one too, could loosen what the user has set."""


@dataclass(eq=False, kw_only=True)
class Planner(Agent):
    """A read-only agent whose reply is a plan. The run's validator is its check."""

    file: str = "script.py"
    """The name of what it writes. The suffix gives the format."""
    commands: tuple[str, ...] = ()
    """What must pass once its plan has run."""
    read_only: bool = True
    interventions: bool | None = False  # A valid plan proves too little to earn one credit.

    @property
    def kind(self) -> str:
        return "Agent"

    def assignment(self, task: str) -> str:
        values = {"language": LANGUAGES[suffix_of(self.file)], "commands": self.commands}
        return render(__package__, "planner.jinja", task=task, **values)


def suffix_of(file: str | PurePath) -> str:
    return PurePath(file).suffix.lower()


def source_in(reply: str, suffix: str = PYTHON) -> str:
    """The longest block in the plan's language, or else the whole reply."""
    language = LANGUAGES[suffix]
    blocks = [block for block in split_blocks(reply) if block.fenced]
    named = [block for block in blocks if block.language in (language, suffix[1:])]
    texts = ["\n".join(block.lines) for block in named or blocks]
    # A reply that was one block has lost its fences already, and may hold others in its strings.
    is_bare = not texts or (suffix == PYTHON and _defines_plan(reply, texts))
    return (reply if is_bare else max(texts, key=len)).strip("\n") + "\n"


def _defines_plan(reply: str, blocks: Iterable[str]) -> bool:
    return "def plan(" in reply and not any("def plan(" in block for block in blocks)


def overreaches(keywords: Iterable[str]) -> Iterator[str]:
    """A sentence for each of these keywords of `Agent` that a planner may not use."""
    known = {field.name for field in fields(Agent)}
    for keyword in keywords:
        if keyword in known and keyword not in _PLANNERS_KEYWORDS:
            yield f"Only the user may set an agent's `{keyword}`. Leave it out."


def keywords_of(agent: Agent) -> Iterator[str]:
    """Those that it was given a value for."""
    for field in fields(Agent):
        if (value := getattr(agent, field.name)) != field.default and value != []:
            yield field.name
