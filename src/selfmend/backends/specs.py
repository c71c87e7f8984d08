"""Turns an agent's spec, such as `claude` or `cmd:...`, into its backend."""

import difflib

from selfmend.backends.command import CommandAgent
from selfmend.backends.function import FunctionAgent
from selfmend.backends.hosted.backend import PROVIDERS, HostedModel
from selfmend.backends.local.backend import LocalModel
from selfmend.core.backend import AgentSpec, Backend
from selfmend.core.errors import UsageError

FORMS = "claude, codex, local, anthropic:MODEL, openai:MODEL, ollama:MODEL or cmd:COMMAND"
KINDS = ("claude", "codex", "local", "cmd", *PROVIDERS)
MODEL_FAMILIES = {"claude-": "anthropic", "gpt-": "openai", "gemini-": "google"}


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
            from selfmend.backends.clients.claude import Claude

            return Claude(argument or None)
        case "codex":
            from selfmend.backends.clients.codex import Codex

            return Codex(argument or None)
    if kind in PROVIDERS:
        if not argument:
            raise UsageError(f"{kind} needs the name of a model, as in {kind}:MODEL.")
        return HostedModel(kind, argument)
    guess = _intended(spec.strip())
    advice = f"Did you mean {guess!r}?" if guess else f"Use {FORMS}."
    raise UsageError(f"Unknown agent {spec!r}. {advice}")


def brings_its_own(spec: str) -> bool:
    """Whether the spec names a program, model file or server, not one that the user has set up."""
    kind, _, argument = (part.strip() for part in spec.partition(":"))
    names_a_model = kind in ("claude", "codex", *PROVIDERS) and "://" not in argument
    return kind in KINDS and bool(argument) and not names_a_model


def _intended(spec: str) -> str | None:
    kind, colon, argument = spec.partition(":")
    kind = kind.strip().lower()
    if kind in ("claude-code", "claude code"):
        return f"claude{colon}{argument}"
    if kind.endswith(".gguf"):
        return f"local:{spec}"
    for prefix, provider in MODEL_FAMILIES.items():
        if kind.startswith(prefix):
            return f"{provider}:{spec}"
    provider, slash, model = spec.partition("/")
    if slash and provider in PROVIDERS:
        return f"{provider}:{model}"
    if close := difflib.get_close_matches(kind, KINDS, n=1, cutoff=0.65):
        return f"{close[0]}{colon}{argument}"
    return f"cmd:{spec}" if " " in kind or kind.startswith(("./", "/")) else None
