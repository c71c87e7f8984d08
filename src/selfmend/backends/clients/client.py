"""What the clients share: a program that takes a prompt and streams JSON events."""

import asyncio
import json
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from selfmend.core.backend import (
    AgentError,
    Backend,
    ConversationLostError,
    OnProgress,
    Progress,
    Reply,
    Request,
)
from selfmend.core.check import Completed
from selfmend.core.conversation import Session
from selfmend.core.errors import UsageError
from selfmend.core.failures import Failure, classify
from selfmend.core.text import clip, encodable, first_line
from selfmend.core.usage import Usage
from selfmend.workspace import process
from selfmend.workspace.agent_launch import Launch, launching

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

    title: str
    how_to_log_in: str

    def __init__(self, request: Request, on_progress: OnProgress) -> None:
        self.request = request
        self.halted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.resumed = _session_to_resume(request)
        self.tool_output = ""
        """The end of what its tools printed, where a write that the sandbox denied would show."""
        self._session: Session | None = None
        """Set once the client has stated the session's total, without which it cannot go on."""
        self._on_progress = on_progress
        self._usage = Usage(calls=1)
        self._text = ""
        self._agent_acted = False
        self._finished = False
        self._error: tuple[str, Failure] | None = None

    def feed(self, line: str) -> None:
        if (event := parse_event(line)) is not None and not self.halted.done():
            self._read(event)

    def reply(self, completed: Completed | None) -> Reply:
        """The outcome, given how the program ended; `None` if it was ended from here."""
        if self._error:
            raise self._agent_error(*self._error)
        if self._finished or self.halted.done() or completed is None:
            self._keep(self._session)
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

    def _tool_printed(self, output: object) -> None:
        self.tool_output = f"{self.tool_output}\n{output}"[-50_000:]

    def _deny(self, name: str, subject: str) -> None:
        self._notice(f"{self.title} was denied {self._describe(name, subject)}")

    def _notice(self, text: str) -> None:
        self._on_progress(Progress("notice", first_line(text, 300)))

    def _spend(self, usage: Usage) -> None:
        if usage != self._usage:
            self._usage = usage
            self._on_progress(Progress("usage", usage=usage))

    def _since_resumed(self, total: Usage) -> Usage:
        """This run's share of a session's total."""
        before = self.resumed.total if self.resumed else Usage()
        pairs = [
            (total.input_tokens, before.input_tokens),
            (total.output_tokens, before.output_tokens),
            (total.cost_usd, before.cost_usd),
        ]
        if any((now or 0) < (then or 0) for now, then in pairs):
            return total  # The client has begun to count anew.
        shares: list[Any] = [now and now - (then or 0) for now, then in pairs]
        return Usage(1, *shares)

    def _halt_if_spent(self) -> None:
        if limit := self.request.limit_spent_by(self._usage):
            self._halt(limit)

    def _reach_limit(self, limit: str) -> None:
        self._finished = True
        self._notice(f"{self.title} stopped at its {limit} limit.")

    def _halt(self, limit: str) -> None:
        """Enforce a limit that the program has no flag for."""
        if not self.halted.done():
            self._reach_limit(limit)
            self.halted.set_result(None)

    def _describe(self, name: str, subject: str) -> str:
        if folder := self.request.folder:
            subject = subject.replace(f"{folder.resolve()}/", "").replace(f"{folder}/", "")
        return first_line(f"{name} {subject.strip()}")

    def _keep(self, session: Session | None) -> None:
        if session and self.request.conversation:
            self.request.conversation.keep(session)

    def _agent_error(self, message: str, failure: Failure) -> AgentError:
        message = f"{self.title} failed: {clip(message, MAX_ERROR_LENGTH)}"
        if failure.kind == "auth":
            message += f"\nCheck its key, or {self.how_to_log_in}."
        if self.resumed and failure.outage:
            self._keep(self._session)
        elif self.resumed and not self._agent_acted:
            # It is gone, damaged or too long. Any other cause will show again in a new one.
            return ConversationLostError(message, self._usage)
        return AgentError(message, failure, self._usage)


def _session_to_resume(request: Request) -> Session | None:
    if not (request.conversation and request.conversation.continues):
        return None
    if session := request.conversation.take():
        return session
    raise ConversationLostError("The last call left no conversation to continue.")


class Client(Backend):
    """The user's own coding program, run once for each request with their login and settings."""

    program: ClassVar[str]
    package: ClassVar[str]
    tested: ClassVar[str]
    """The version that the test suite runs."""
    modes: ClassVar[tuple[str, ...]]
    stream: ClassVar[type[Stream]]

    def __init__(self, model: str | None = None) -> None:
        self.model = model
        self.name = f"{self.program}:{model}" if model else self.program

    @classmethod
    def how_to_install(cls) -> str:
        return f"install it with `npm install -g {cls.package}`, then {cls.stream.how_to_log_in}"

    async def require_setup(self) -> None:
        self._locate()

    async def prepare(self, on_progress: OnProgress) -> None:
        self._locate()

    async def ask(self, request: Request, on_progress: OnProgress) -> Reply:
        self._validate(request)
        stream = self._open_stream(request, on_progress)
        async with launching(request) as launch:
            completed = await self._run(await self.command(stream, launch), launch, stream)
            report_denials(launch, stream, completed)
        return stream.reply(completed)

    @abstractmethod
    async def command(self, stream: Stream, launch: Launch) -> ClientCommand:
        """How to start the program for the stream's request."""

    def _open_stream(self, request: Request, on_progress: OnProgress) -> Stream:
        return self.stream(request, on_progress)

    async def _run(
        self, command: ClientCommand, launch: Launch, stream: Stream
    ) -> Completed | None:
        """Run the program to its end, or return `None` once the stream reaches a limit."""
        running = asyncio.ensure_future(
            process.run(
                launch.command([self._locate(), *command.arguments]),
                cwd=launch.folder,
                env=command.env,
                stdin=command.prompt,
                on_line=stream.feed,
            )
        )
        stream.halted.add_done_callback(lambda _: running.cancel())
        try:
            await asyncio.wait([running])
        finally:
            await end(running)
        return None if running.cancelled() else running.result()

    def _locate(self) -> str:
        return locate(self.program, self.how_to_install())

    def _validate(self, request: Request) -> None:
        mode, turns = request.permissions.mode, request.permissions.max_turns
        if mode is not None and mode not in self.modes:
            modes = ", ".join(self.modes)
            raise UsageError(f"{self.stream.title} has no mode {mode!r}. Use one of: {modes}.")
        if turns is not None and turns < 1:
            raise UsageError(f"A turn limit must be at least 1, not {turns}.")


def locate(program: str, advice: str) -> str:
    # Not on the request's PATH: that leads into the working copy, which agents write.
    if found := shutil.which(program):
        return str(Path(found).absolute())
    raise UsageError(f"`{program}` is not on PATH: {advice}.")


async def end(task: asyncio.Future[Any]) -> None:
    """Cancel a task, and wait until it has ended its program."""
    if task.cancel():
        await asyncio.wait([task])


def report_denials(launch: Launch, stream: Stream, completed: Completed | None) -> None:
    """Let the sandbox tell the user of any write that it denied."""
    launch.saw(f"{stream.tool_output}\n{completed.stderr if completed else ''}")


def as_text(prompt: str) -> str:
    """A prompt that starts with a slash would run one of the program's commands."""
    return f"\n{prompt}" if prompt.startswith("/") else prompt


def parse_event(line: str | bytes) -> dict[str, Any] | None:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return None  # Wrappers and version managers print lines of their own.
    return event if isinstance(event, dict) else None


def is_amount(number: float) -> bool:
    """Whether a number is a plausible cost or count. NaN or a negative would defeat a budget."""
    return 0 <= number < MAX_AMOUNT


def total(counts: Event, *keys: str) -> int:
    """The sum of those token counts that an event states."""
    stated = map(counts.get, keys)
    return sum(count for count in stated if isinstance(count, int) and is_amount(count))


def items(event: Event, key: str) -> list[Any]:
    return found if isinstance(found := event.get(key), list) else []
