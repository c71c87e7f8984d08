"""Turns a coding client's event stream into progress, and then a reply or an error."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from selfmend.core.backend import AgentError, OnProgress, Progress, Reply, Request
from selfmend.core.check import Completed
from selfmend.core.failures import Failure, classify
from selfmend.core.text import clip, encodable, first_line
from selfmend.core.usage import Usage

Event = Mapping[str, Any]
MAX_ERROR_LENGTH = 2000
MAX_AMOUNT = 10**12


class Stream(ABC):
    """One run of a client. Subclasses match events by shape, so unknown ones pass unheeded."""

    title: ClassVar[str]
    how_to_log_in: ClassVar[str]

    def __init__(self, request: Request, on_progress: OnProgress) -> None:
        self.request = request
        self.halted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._on_progress = on_progress
        self._usage = Usage(calls=1)
        self._text = ""
        self._agent_acted = False
        self._finished = False
        self._error: tuple[str, Failure] | None = None

    def feed(self, line: str) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            return  # Wrappers and version managers print lines of their own.
        if isinstance(event, dict) and not self.halted.done():
            self._read(event)

    def reply(self, completed: Completed | None) -> Reply:
        """The outcome, given how the program ended; `None` if a limit halted it."""
        if self._error:
            raise self._agent_error(*self._error)
        if self._finished or self.halted.done() or completed is None:
            return Reply(encodable(self._text), self._usage)
        stderr = completed.stderr.strip()
        # Once the agent acts, the program's log may quote what it read.
        failure = Failure("other") if self._agent_acted else classify(stderr)
        message = f"It exited with code {completed.exit_code} and no result. {stderr}"
        raise self._agent_error(message.strip(), failure)

    @abstractmethod
    def _read(self, event: Event) -> None: ...

    def _say(self, text: str) -> None:
        self._agent_acted = True
        if text.strip():
            self._text = text
            self._on_progress(Progress("text", encodable(text)))

    def _use_tool(self, name: str, subject: str = "") -> None:
        self._agent_acted = True
        self._on_progress(Progress("tool", self._describe(name, subject)))

    def _deny(self, name: str, subject: str) -> None:
        self._notice(f"{self.title} was denied {self._describe(name, subject)}")

    def _notice(self, text: str) -> None:
        self._on_progress(Progress("notice", first_line(text, 300)))

    def _spend(self, usage: Usage) -> None:
        if usage != self._usage:
            self._usage = usage
            self._on_progress(Progress("usage", usage=usage))

    def _reach(self, limit: str) -> None:
        self._finished = True
        self._notice(f"{self.title} stopped at its {limit} limit.")

    def _halt(self, limit: str) -> None:
        """Enforce a limit that the program has no flag for."""
        self._reach(limit)
        self.halted.set_result(None)

    def _describe(self, name: str, subject: str) -> str:
        if folder := self.request.folder:
            subject = subject.replace(f"{folder.resolve()}/", "").replace(f"{folder}/", "")
        return first_line(f"{name} {subject.strip()}")

    def _agent_error(self, message: str, failure: Failure) -> AgentError:
        message = f"{self.title} failed: {clip(message, MAX_ERROR_LENGTH)}"
        if failure.kind == "auth":
            message += f"\nCheck its key, or {self.how_to_log_in}."
        return AgentError(message, failure, self._usage)


def is_amount(number: float) -> bool:
    """Whether a number is a plausible cost or count. NaN or a negative would defeat a budget."""
    return 0 <= number < MAX_AMOUNT


def total(counts: Event, *keys: str) -> int:
    """The sum of those token counts that an event states."""
    stated = map(counts.get, keys)
    return sum(count for count in stated if isinstance(count, int) and is_amount(count))
