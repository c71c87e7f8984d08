"""Turns an agent's spec, such as `claude` or `cmd:...`, into its backend."""

import difflib
import re

from selfmend.backends.clients.acp import KNOWN, AcpAgent
from selfmend.backends.clients.claude import Claude
from selfmend.backends.clients.codex import Codex
from selfmend.backends.command import WITH_TOOLS, CommandAgent
from selfmend.backends.function import FunctionAgent
from selfmend.backends.hosted.backend import PROVIDERS, HostedModel
from selfmend.backends.local.backend import LocalModel
from selfmend.core.backend import AgentSpec, Backend
from selfmend.core.errors import UsageError

CLIENTS = ("claude", "codex", *KNOWN)
FORMS = (
    f"{', '.join(CLIENTS)}, local, anthropic:MODEL, openai:MODEL, ollama:MODEL, "
    f"acp:COMMAND, cmd:COMMAND or {WITH_TOOLS}:COMMAND"
)
KINDS = (*CLIENTS, "local", "acp", "cmd", WITH_TOOLS, *PROVIDERS)
MODEL_FAMILIES = {"claude-": "anthropic", "gpt-": "openai", "gemini-": "google"}


def open_backend(spec: AgentSpec) -> Backend:
    """The backend for a spec. Nothing is downloaded, loaded or called before its `prepare`."""
    if callable(spec):
        return FunctionAgent(spec)
    if not isinstance(spec, str):
        raise UsageError(f"An agent is a string or a callable, not {type(spec).__name__}.")
    kind, _, argument = (part.strip() for part in spec.partition(":"))
    match kind:
        case "cmd" | "cmd+tools":
            return CommandAgent(argument, has_tools=kind == WITH_TOOLS)
        case "acp":
            return AcpAgent.of_command(argument)
        case "local":
            return LocalModel(argument or None)
    if kind in CLIENTS:
        return _client(kind, argument or None)
    if kind in PROVIDERS:
        if not argument:
            raise UsageError(f"{kind} needs the name of a model, as in {kind}:MODEL.")
        return HostedModel(kind, argument)
    guess = _intended(spec.strip())
    advice = f"Did you mean {guess!r}?" if guess else f"Use {FORMS}."
    raise UsageError(f"Unknown agent {spec!r}. {advice}")


def _client(kind: str, model: str | None) -> Backend:
    if kind in KNOWN:
        return AcpAgent.known(kind, model)
    return Claude(model) if kind == "claude" else Codex(model)


def brings_its_own(spec: str) -> bool:
    """Whether the spec names a program, model file or server, not one that the user has set up."""
    kind, _, argument = (part.strip() for part in spec.partition(":"))
    names_a_model = kind in (*CLIENTS, *PROVIDERS) and "://" not in argument
    return kind in KINDS and bool(argument) and not names_a_model


def _intended(spec: str) -> str | None:
    kind, colon, argument = spec.partition(":")
    kind = kind.strip().lower()
    if (client := re.sub(r"[- ](?:code|cli)$", "", kind)) in CLIENTS:
        return f"{client}{colon}{argument}"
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
