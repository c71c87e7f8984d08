"""What a plan is made of. Nodes are inert records: making one runs nothing."""

import inspect
import reprlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from pydantic import ValidationError

from selfmend.checks.combined import all_commands_of, as_check
from selfmend.core.backend import AgentSpec, Middleware
from selfmend.core.check import Check
from selfmend.core.durations import parse_duration
from selfmend.core.errors import UsageError
from selfmend.core.settings import Settings

if TYPE_CHECKING:
    from selfmend.workflow.context import Context

MAX_NAME = 200
OWN_PROOF = ("holdout", "holdout_files", "protect", "allow", "tests_first", "judge")
OWN_SETTINGS = (*OWN_PROOF, "interventions", "experts", "triage", "temperature")
"""An agent's keywords that are the settings of the same name."""
Hook: TypeAlias = Callable[["Context"], Any]
Text: TypeAlias = str | Callable[["Context"], str]
Checks: TypeAlias = Check | Sequence[Check]
Agents: TypeAlias = AgentSpec | Sequence[AgentSpec] | None
Duration: TypeAlias = float | str | None
Child: TypeAlias = "Node | Sequence[Child] | Callable[[Context], Child] | None"


def several(value: Any) -> tuple[Any, ...]:
    """A tuple of the values, whether none, one or a list was given."""
    return tuple(value) if isinstance(value, list | tuple) else () if value is None else (value,)


def seconds(duration: Duration) -> float | None:
    return parse_duration(duration) if isinstance(duration, str) else duration


class Node:
    name: str
    site: tuple[str, int]
    """The file and line that made it."""

    def __new__(cls, *given: object, **keywords: object) -> Self:
        wanted: tuple[str, ...] = getattr(cls, "__match_args__", ())
        if len(given) == 1 and len(wanted) > 1 and wanted[1] not in keywords:
            raise UsageError(f"{cls.__name__} takes a name, and then its {wanted[1]}.")
        node, caller = super().__new__(cls), sys._getframe(1)
        node.site = (caller.f_code.co_filename, caller.f_lineno)
        return node

    @property
    def kind(self) -> str:
        return type(self).__name__

    @property
    def subject(self) -> object:
        """Its main argument: the command, function, question or task."""
        return ""

    @property
    def definition(self) -> object:
        """What its fingerprint is made from. Limits and callbacks are left out."""
        return self.subject

    def _require(self, argument: str, fits: object, wanted: str) -> None:
        if not fits:
            given = reprlib.repr(getattr(self, argument))
            raise UsageError(f"{self.kind}'s {argument} must be {wanted}, not {given}.")

    def _require_name(self) -> None:
        name = self.name
        if isinstance(name, Node | list | tuple):
            raise UsageError(f"{self.kind} takes a name first: {self.kind}('name', ...).")
        plain = isinstance(name, str) and name.isprintable() and not set(name) & set("/[]")
        fits = plain and name.strip() and len(name) <= MAX_NAME
        self._require("name", fits, f"up to {MAX_NAME} characters of text without /, [ or ]")

    def _require_text(self, argument: str) -> None:
        text = getattr(self, argument)
        fits = callable(text) or (isinstance(text, str) and text.strip())
        self._require(argument, fits, "text or a `lambda ctx:`")

    def _require_functions(self, *arguments: str) -> None:
        for argument in arguments:
            value = getattr(self, argument)
            self._require(argument, value is None or callable(value), "a function")

    def _require_switches(self, *arguments: str) -> None:
        for argument in arguments:
            self._require(argument, isinstance(getattr(self, argument), bool), "True or False")

    def _require_counts(self, *arguments: str) -> None:
        for argument in arguments:
            value = getattr(self, argument)
            fits = value is None or (isinstance(value, int) and value > 0)
            self._require(argument, fits, "a whole number above 0")

    def _require_duration(self, argument: str) -> None:
        try:
            length = seconds(getattr(self, argument))
            fits = length is None or length > 0
        except (TypeError, ValueError):
            fits = False
        self._require(argument, fits, 'seconds, or text such as "20m"')


@dataclass(eq=False)
class Shell(Node):
    """A command in the project's folder. Its output is what it prints."""

    name: str
    command: Text
    _: KW_ONLY
    repeatable: bool = False
    timeout: Duration = None

    def __post_init__(self) -> None:
        self._require_name()
        self._require_text("command")
        self._require_duration("timeout")

    @property
    def subject(self) -> object:
        return self.command


@dataclass(eq=False)
class Call(Node):
    """A function of `ctx`, sync or async. Its output is what it returns."""

    name: str
    function: Hook
    _: KW_ONLY
    repeatable: bool = False
    timeout: Duration = None

    def __post_init__(self) -> None:
        self._require_name()
        self._require("function", callable(self.function), "a function of ctx")
        self._require_duration("timeout")

    @property
    def subject(self) -> object:
        return self.function


@dataclass(eq=False)
class Human(Node):
    """Waits for `selfmend answer`. Its output is the answer."""

    name: str
    question: Text

    def __post_init__(self) -> None:
        self._require_name()
        self._require_text("question")

    @property
    def subject(self) -> object:
        return self.question


class Approve(Human):
    """Waits for yes or no. A no fails the run."""


@dataclass(eq=False)
class Agent(Node):
    """A task for an agent, done in a copy of the project and applied once it is verified."""

    name: str
    task: Text
    _: KW_ONLY
    check: Checks | Callable[["Context"], Checks] | None = None
    agent: Agents = None
    system: Text = ""
    output: Any = None
    folder: Text = ""
    show_plan: bool = False
    timeout: Duration = None
    max_attempts: int | None = None
    max_turns: int | None = None
    permission_mode: str | None = None
    allowed_tools: str | Sequence[str] = ()
    denied_tools: str | Sequence[str] = ()
    stop_when: Hook | Sequence[Hook] = ()
    middleware: Middleware | Sequence[Middleware] = ()
    refactor: bool = False
    unchecked: bool = False
    target: str | Sequence[str] = ()
    holdout: str | None = None
    holdout_files: str | Sequence[str] = ()
    protect: str | Sequence[str] = ()
    allow: str | Sequence[str] = ()
    tests_first: bool | None = None
    judge: str | None = None
    interventions: bool | None = None
    experts: int | None = None
    triage: bool | None = None
    temperature: float | None = None
    read_only: bool = False
    on_start: Hook | None = None
    on_progress: Callable[[str], object] | None = None
    on_tool_call: Callable[[str], object] | None = None
    on_complete: Callable[..., Any] | None = None
    on_error: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        self._require_name()
        self._require_text("task")
        self._require_counts("max_attempts", "max_turns")
        self._require_switches("refactor", "unchecked", "read_only")
        self._require_functions("on_start", "on_complete", "on_error")
        for argument in ("on_progress", "on_tool_call"):
            self._require_functions(argument)
            is_async = inspect.iscoroutinefunction(getattr(self, argument))
            self._require(argument, not is_async, "a function that is not async")
        if self.refactor and (self.unchecked or self.check is None):
            raise UsageError("A refactor needs a check, and cannot be `unchecked`.")
        self._require_duration("timeout")
        for argument in ("allowed_tools", "denied_tools", "target"):
            texts = (isinstance(one, str) for one in several(getattr(self, argument)))
            self._require(argument, all(texts), "text or a list of texts")
        for argument in ("stop_when", "middleware"):
            functions = map(callable, several(getattr(self, argument)))
            self._require(argument, all(functions), "a function or a list of them")
        if self.check is not None and not callable(self.check):
            self.check = as_check(self.check)
            self.require_passable(self.check)
        self._take_settings()

    def require_passable(self, check: Check | None) -> None:
        """A command judges the files, which a read-only agent cannot change."""
        if self.read_only and (all_commands_of(check) or self.refactor or self.holdout):
            raise UsageError(
                "A `read_only` agent changes no file, so no command can check its work. "
                "Leave the command out, or check the reply with `output`, a Function or a Judge."
            )

    def _take_settings(self) -> None:
        """Read the keywords that are settings as the run's own are read."""
        given = {name: getattr(self, name) for name in OWN_SETTINGS}
        if not (given := {name: one for name, one in given.items() if one not in (None, ())}):
            return
        try:
            settings = Settings(**given)
        except ValidationError as error:
            name, why = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
            why = why.replace("Input should", "it should")
            raise UsageError(
                f"Agent's {name} cannot be {reprlib.repr(given[name])}: {why}."
            ) from None
        vars(self).update({name: getattr(settings, name) for name in given})
        for name in ("holdout", "judge", "tests_first"):
            if getattr(self, name) and self.check is None:
                raise UsageError(f"`{name}` needs a check.")
        if self.holdout_files and not self.holdout:
            raise UsageError("`holdout_files` needs a `holdout` beside it.")

    @property
    def subject(self) -> object:
        return self.task

    @property
    def definition(self) -> object:
        """Only the arguments that were given, so that a new keyword changes no fingerprint."""
        names = ("task", "check", "agent", "system", "output", "folder", "target", *OWN_PROOF)
        given = {name: getattr(self, name) for name in names} | {
            "read_only": self.read_only or None
        }
        return {name: value for name, value in given.items() if value not in (None, "", [], ())}


@dataclass(eq=False)
class Subplan(Node):
    """A model plans the task, a person approves that, and it is carried out.

    The plan is a list of steps for agents, or with `script`, Python that returns nodes.
    """

    name: str
    task: Text
    _: KW_ONLY
    check: Checks | None = None
    planner: AgentSpec | None = None
    agent: Agents = None
    require_approval: bool = True
    unchecked: bool = False
    script: bool = False

    def __post_init__(self) -> None:
        self._require_name()
        self._require_switches("unchecked", "script", "require_approval")
        self._require_text("task")
        if self.check is not None:
            self.check = as_check(self.check)

    @property
    def definition(self) -> object:
        return (self.task, "script") if self.script else self.task

    @property
    def subject(self) -> object:
        return self.task
