"""The seam between a plan and whatever carries out its agents' tasks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from pydantic import TypeAdapter

from selfmend.core.backend import AgentSpec, Permissions
from selfmend.core.check import Check
from selfmend.core.ending import Ending


@dataclass(frozen=True)
class Job:
    """One task for an agent. What it leaves unset comes from the run's settings."""

    node: str
    task: str
    check: Check | None = None
    agents: tuple[AgentSpec, ...] = ()
    revision: str = ""
    """Under the same revision a job carries on where it stopped; under another it starts over."""
    files: bool = True
    """It works on the project. Otherwise it is text in, text out."""
    standalone: bool = False
    """It is the whole run: its check must fail at first, and a conflict is the user's to settle."""
    folder: str = ""
    """Where the agent and the check start, relative to the project."""
    system: str = ""
    output: TypeAdapter[Any] | None = None
    """What the reply must validate as."""
    permissions: Permissions = Permissions()
    protect: tuple[str, ...] = ()
    agent_timeout: float | None = None
    max_attempts: int | None = None
    answers: tuple[str, ...] = ()
    """What a person has said, oldest first, each time that the job ended as `human_needed`."""
    others: Mapping[str, str] = field(default_factory=dict)
    """The plan's unfinished tasks that could go before this one: their words, by path."""
    intercepted: bool = False
    """Its calls pass through the plan's own code: middleware, or stop conditions."""


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    output: Any = None
    """The chosen attempt's reply, as JSON where the job has an output type."""
    waits_for: str | None = None
    """One of the job's `others`. Once that has finished, the job is to be executed again."""


class Executor(Protocol):
    async def execute(self, job: Job) -> Outcome:
        """Attempt the job until it ends, and apply a verified result to the project.

        It may be cancelled or killed anywhere and called again. It raises `Halt` to end the run.
        """
