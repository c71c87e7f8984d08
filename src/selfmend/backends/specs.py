"""From what a user names as an agent to the backend that drives it."""

import difflib

from selfmend.backends.command import CommandAgent
from selfmend.backends.function import FunctionAgent
from selfmend.backends.local.backend import LocalModel
from selfmend.core.backend import AgentSpec, Backend
from selfmend.core.errors import UsageError

FORMS = "claude, codex, local, anthropic:MODEL, openai:MODEL, ollama:MODEL or cmd:COMMAND"
KINDS = ("claude", "codex", "local", "cmd", "anthropic", "openai", "ollama")


def open_backend(spec: AgentSpec) -> Backend:
    """The backend for a spec. Nothing is downloaded, loaded or called before its `prepare`."""
    if callable(spec):
        return FunctionAgent(spec)
    if not isinstance(spec, str):
        raise UsageError(f"An agent is a string or a callable, not {type(spec).__name__}.")
    kind, _, argument = (part.strip() for part in spec.partition(":"))
    match kind:
        case "cmd":
            return CommandAgent(argument)
        case "local":
            return LocalModel(argument or None)
        case "claude":
            from selfmend.backends.claude import Claude

            return Claude(argument or None)
        case "codex":
            from selfmend.backends.codex import Codex

            return Codex(argument or None)
    raise UsageError(f"Unknown agent {spec!r}. {_advice(spec.strip())}")


def _advice(spec: str) -> str:
    kind, colon, argument = spec.partition(":")
    if close := difflib.get_close_matches(kind.lower(), KINDS, n=1):
        return f"Did you mean {close[0] + colon + argument!r}?"
    return f"Use {FORMS}."
