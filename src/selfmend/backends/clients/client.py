"""What Claude Code and Codex share: a program that takes a prompt and streams JSON events."""

import asyncio
import json
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from selfmend.core.backend import AgentError, Backend, OnProgress, Progress, Reply, Request
from selfmend.core.check import Completed
from selfmend.core.errors import UsageError
from selfmend.core.failures import Failure, classify
from selfmend.core.text import clip, encodable, first_line
from selfmend.core.usage import Usage
from selfmend.workspace import process

Event = Mapping[str, Any]
MAX_ERROR_LENGTH = 2000
MAX_AMOUNT = 10**12


@dataclass(frozen=True)
class ClientCommand:
    arguments: Sequence[str]
    env: Mapping[str, str]
    prompt: str


class Stream(ABC):
    """One run of a client. Subclasses match events by shape, and ignore unknown ones."""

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

    def _reach_limit(self, limit: str) -> None:
        self._finished = True
        self._notice(f"{self.title} stopped at its {limit} limit.")

    def _halt(self, limit: str) -> None:
        """Enforce a limit that the program has no flag for."""
        self._reach_limit(limit)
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


class Client(Backend):
    """The user's own coding program, run once for each request with their login and settings."""

    program: ClassVar[str]
    package: ClassVar[str]
    modes: ClassVar[tuple[str, ...]]
    stream: ClassVar[type[Stream]]

    def __init__(self, model: str | None = None) -> None:
        self.model = model
        self.name = f"{self.program}:{model}" if model else self.program

    @classmethod
    def how_to_install(cls) -> str:
        return f"install it with `npm install -g {cls.package}`, then {cls.stream.how_to_log_in}"

    async def prepare(self, on_progress: OnProgress) -> None:
        self._locate()

    async def ask(self, request: Request, on_progress: OnProgress) -> Reply:
        self._validate(request)
        stream = self.stream(request, on_progress)
        with tempfile.TemporaryDirectory(prefix="selfmend-", ignore_cleanup_errors=True) as name:
            scratch = Path(name)
            (empty := scratch / "empty").mkdir()
            folder = request.folder or empty
            env = {**os.environ, **(request.env or {}), "PWD": str(folder)}
            launch = self.launch(request, env, scratch)
            completed = await self._run(request.launcher, launch, folder, stream)
        return stream.reply(completed)

    @abstractmethod
    def launch(self, request: Request, env: Mapping[str, str], scratch: Path) -> ClientCommand:
        """How to start the program. Files that its arguments name go in `scratch`."""

    async def _run(
        self, launcher: Sequence[str], launch: ClientCommand, folder: Path, stream: Stream
    ) -> Completed | None:
        """Run the program to its end, or return `None` once the stream reaches a limit."""
        running = asyncio.ensure_future(
            process.run(
                [*launcher, self._locate(), *launch.arguments],
                cwd=folder,
                env=launch.env,
                stdin=launch.prompt,
                on_line=stream.feed,
            )
        )
        stream.halted.add_done_callback(lambda _: running.cancel())
        try:
            await asyncio.wait([running])
        finally:
            if running.cancel():  # The caller gave up, and must not go on before the program ends.
                await asyncio.wait([running])
        return None if running.cancelled() else running.result()

    def _locate(self) -> str:
        # Not the request's PATH: that leads into the working copy, which agents write.
        if found := shutil.which(self.program):
            return str(Path(found).absolute())
        raise UsageError(f"`{self.program}` is not on PATH: {self.how_to_install()}.")

    def _validate(self, request: Request) -> None:
        mode, turns = request.permissions.mode, request.permissions.max_turns
        if mode is not None and mode not in self.modes:
            modes = ", ".join(self.modes)
            raise UsageError(f"{self.stream.title} has no mode {mode!r}. Use one of: {modes}.")
        if turns is not None and turns < 1:
            raise UsageError(f"A turn limit must be at least 1, not {turns}.")


def is_amount(number: float) -> bool:
    """Whether a number is a plausible cost or count. NaN or a negative would defeat a budget."""
    return 0 <= number < MAX_AMOUNT


def total(counts: Event, *keys: str) -> int:
    """The sum of those token counts that an event states."""
    stated = map(counts.get, keys)
    return sum(count for count in stated if isinstance(count, int) and is_amount(count))
