"""A Python callable, from prompt to reply, as an agent."""

import functools
import inspect
from collections.abc import Callable

from selfmend.core.backend import AgentError, Backend, OnProgress, Reply, Request, Traits
from selfmend.core.failures import Failure, classify
from selfmend.core.text import clip
from selfmend.workspace.concurrency import in_daemon_thread


class FunctionAgent(Backend):
    traits = Traits(context_tokens=32_000)

    def __init__(self, function: Callable[[str], object]) -> None:
        self._function = function
        self.name = _qualified_name(function)

    async def ask(self, request: Request, on_progress: OnProgress) -> Reply:
        try:
            # Only its result tells whether a callable is async: it may be a lambda or an object.
            reply = await in_daemon_thread(lambda: self._function(request.as_one_text))
            if inspect.isawaitable(reply):
                reply = await reply
        except (Exception, SystemExit) as error:
            message = f"{self.name} raised {type(error).__name__}: {clip(str(error), 1000)}"
            raise AgentError(message, classify(error)) from error
        if not isinstance(reply, str):
            raise AgentError(
                f"{self.name} returned {type(reply).__name__}; an agent must return a str.",
                Failure("malformed_output"),
            )
        return Reply(reply)


def _qualified_name(function: object) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "__qualname__", type(function).__qualname__)
