"""The Protocol for anything that can answer a prompt, and what it is given and returns."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from selfmend.core.confinement import Access, Confinement
from selfmend.core.conversation import Conversation
from selfmend.core.errors import SelfmendError
from selfmend.core.failures import Failure
from selfmend.core.usage import Usage

AgentSpec = str | Callable[[str], str | Awaitable[str]]
Role = Literal["solve", "tests", "judge", "triage", "plan", "diagnose", "analyze", "rewrite"]


@dataclass(frozen=True)
class Traits:
    """What the loop must know about an agent to prompt it and bill it."""

    context_tokens: int
    """The room for a prompt and its reply together."""
    explores: bool = False
    """It reads and edits files in the request's folder with tools of its own."""
    small: bool = False
    """It does best with a short prompt, one unit of code and a prefilled reply."""
    finishes_lines: bool = False
    """It takes `Request.line_starts`."""
    priced: bool = False
    """Its replies state their cost."""
    runs_in_folder: bool = False
    """It is a program that may edit the request's folder, though it is shown the code too."""
    converses: bool = False
    """It can go on with an earlier request's conversation."""


@dataclass(frozen=True)
class Permissions:
    """Bounds on an agent that uses tools. An agent without tools ignores them."""

    max_turns: int | None = None
    mode: str | None = None
    allowed_tools: tuple[str, ...] = ()
    denied_tools: tuple[str, ...] = ()


@dataclass(frozen=True)
class Request:
    prompt: str
    role: Role = "solve"
    system: str = ""
    folder: Path | None = None
    """The working copy. Without one, the agent gets no access to the project's files."""
    env: Mapping[str, str] | None = None
    """Variables that make an agent's own commands use the working copy."""
    launcher: tuple[str, ...] = ()
    """Arguments to put before a program's own, so that it sees the copy's dependencies."""
    reach: Mapping[Path, Access] = field(default_factory=dict, repr=False)
    """What a program needs to read and write in order to work in `folder`."""
    confinement: Callable[[], Awaitable[Confinement | None]] | None = field(
        default=None, repr=False, compare=False
    )
    """Called for an agent that is a program. The run sets it, after any middleware."""
    ignored: frozenset[str] = field(default=frozenset(), repr=False)
    """The absolute paths of the copy's files that git ignores. Their text is not for a model."""
    prefill: str = ""
    """The start of the reply, for `small` agents. The reply's text includes it."""
    line_starts: tuple[str, ...] = ()
    """Prefills, each continued by itself to the end of its last line. Those lines are the reply."""
    stop: tuple[str, ...] = ()
    """Text that ends a `small` agent's reply. The reply's text leaves it out."""
    schema: Mapping[str, Any] | None = None
    """A JSON schema for the reply. A hint: the prompt states it too, and the caller validates."""
    temperature: float | None = None
    seed: int | None = None
    max_output_tokens: int | None = None
    max_cost: float | None = None
    """What is left of the budget, for agents that make several model calls per request."""
    max_tokens: int | None = None
    permissions: Permissions = Permissions()
    project: Path | None = None
    """The user's own folder, of which `folder` is a copy. A client keeps its trust by that path."""
    conversation: Conversation | None = field(default=None, compare=False, repr=False)
    """For an agent that `converses`. Without one, it stores no session."""
    lacks_edit: Callable[[], Awaitable[bool]] | None = field(
        default=None, compare=False, repr=False
    )
    """Whether `folder` is still unchanged. Unset, the task may be done without an edit."""
    transcript: tuple[object, ...] = field(default=(), repr=False)
    """The `transcript` of the outage that interrupted this request, from which to go on."""

    @property
    def as_one_text(self) -> str:
        """For an agent that takes no system prompt of its own."""
        return "\n\n".join(filter(None, [self.system, self.prompt]))

    def limit_spent_by(self, usage: Usage) -> Literal["cost", "token"] | None:
        if usage.cost_usd and self.max_cost is not None and usage.cost_usd >= self.max_cost:
            return "cost"
        if usage.tokens and self.max_tokens is not None and usage.tokens >= self.max_tokens:
            return "token"
        return None


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage = Usage(calls=1)
    cut_off: bool = False
    """The text ended at a length limit rather than where the model chose to end it."""
    call: int | None = field(default=None, compare=False)
    """Its number among the run's calls. The run sets it, not the agent."""


@dataclass(frozen=True)
class Progress:
    """What an agent reports while it works."""

    kind: Literal["text", "tool", "notice", "download", "usage"]
    text: str = ""
    done: int = 0
    total: int = 0
    """With `done`, the bytes of a `download`."""
    usage: Usage | None = None
    """For `usage`: all that this request has consumed so far, so that a kill forgets nothing."""


OnProgress = Callable[[Progress], None]
Ask = Callable[[Request], Awaitable[Reply]]
Middleware = Callable[[str, Request, Ask], Awaitable[Reply]]
"""Wraps each call that a node, named by its path, makes to an agent."""


class AgentError(SelfmendError):
    """The agent itself failed. Never raised for text that it merely read or printed."""

    def __init__(self, message: str, failure: Failure, usage: Usage = Usage(calls=1)) -> None:
        super().__init__(message)
        self.failure = failure
        self.usage = usage
        self.call: int | None = None
        self.transcript: tuple[object, ...] = ()
        """The messages so far, in the agent's own form, so that a retry need not pay for them."""


class ConversationLostError(AgentError):
    """The client could not continue a conversation. The whole prompt starts a new one."""

    def __init__(self, message: str, usage: Usage = Usage(calls=1)) -> None:
        super().__init__(message, Failure("session_reset"), usage)


class Backend(Protocol):
    """An agent. The caller owns retries and timeouts; cancelling `ask` must end its work."""

    name: str
    traits: Traits

    async def require_setup(self) -> None:
        """Raise `UsageError` for a missing key or package. It downloads nothing."""
        return

    async def prepare(self, on_progress: OnProgress) -> None:
        """Download and load what `ask` needs. Free of charge and safe to repeat."""
        return

    async def ask(self, request: Request, on_progress: OnProgress) -> Reply:
        """Answer one request, or raise `AgentError`."""

    async def close(self) -> None:
        """Release what `prepare` loaded."""
        return
