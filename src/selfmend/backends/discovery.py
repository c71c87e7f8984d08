"""Which agents this user has. Looks only at PATH, variables and files: nothing is run or sent."""

import importlib.util
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from selfmend.backends.clients import codex_files
from selfmend.backends.clients.acp import KNOWN, AcpProgram
from selfmend.backends.clients.claude import Claude
from selfmend.backends.clients.client import Client
from selfmend.backends.clients.codex import Codex
from selfmend.core.errors import UsageError

ANTHROPIC_DEFAULT = "anthropic:claude-sonnet-5-5"
OPENAI_DEFAULT = "openai:gpt-6.2-sol"
OLLAMA_SERVICE_MODELS = Path("/usr/share/ollama/.ollama/models")

CLAUDE_VARIABLES = (
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
)


@dataclass(frozen=True)
class Availability:
    spec: str
    usable: bool
    detail: str
    """Why it is usable, or how to get it."""


def survey() -> list[Availability]:
    """Every kind of agent that can be found unaided. A client says how it was tested."""
    tested = {"claude": Claude.tested, "codex": Codex.tested}
    tested |= {name: program.tested for name, program in KNOWN.items()}

    def noted(agent: Availability) -> Availability:
        if (version := tested.get(agent.spec)) is None:
            return agent
        note = f"tested with {version}" if version else "not tested with the real program"
        return replace(agent, detail=f"{agent.detail} ({note})")

    # These are never chosen: whether one has a login, and who would get the code, cannot be seen.
    others = [_acp(name, program) for name, program in KNOWN.items()]
    return [*map(noted, [*_candidates(), *others])]


def _candidates() -> list[Availability]:
    """The most capable first."""
    return [
        _client(Claude, claude_login()),
        _client(Codex, codex_login()),
        _api(ANTHROPIC_DEFAULT, "ANTHROPIC_API_KEY"),
        _api(OPENAI_DEFAULT, "OPENAI_API_KEY"),
        _ollama(),
        _local(),
    ]


def choose() -> Availability:
    agents = _candidates()
    for agent in agents:
        if agent.usable:
            return agent
    ways = "".join(f"\n  {agent.spec}: {agent.detail}" for agent in agents)
    raise UsageError(f"No agent was found. Name one with --agent, or set up one of these:{ways}")


def _client(client: type[Client], login: str | None) -> Availability:
    spec, title = client.program, client.stream.title
    if not shutil.which(client.program):
        detail = f"{title} is not on PATH; {client.how_to_install()}"
        return Availability(spec, False, detail)
    if not login:
        detail = f"{title} has no login; {client.stream.how_to_log_in}"
        return Availability(spec, False, detail)
    return Availability(spec, True, f"{title} is installed and {login}")


def _acp(name: str, program: AcpProgram) -> Availability:
    if shutil.which(program.argv[0]):
        detail = f"{program.title} is installed; name it with --agent {name}"
        return Availability(name, True, detail)
    detail = f"{program.title} is not on PATH; {program.how_to_install}"
    return Availability(name, False, detail)


def _api(spec: str, variable: str) -> Availability:
    if os.environ.get(variable, "").strip():
        return Availability(spec, True, f"{variable} is set")
    return Availability(spec, False, f"set {variable}")


def _ollama() -> Availability:
    if not shutil.which("ollama"):
        return Availability("ollama:MODEL", False, "install Ollama and run `ollama pull MODEL`")
    # A model made for code comes first, then the one that was pulled last.
    ranked = [("code" in name, pulled, name) for name, pulled in _ollama_models()]
    if not ranked:
        return Availability("ollama:MODEL", False, "Ollama has no model; run `ollama pull MODEL`")
    detail = "Ollama is installed and has this model; its server must be running"
    return Availability(f"ollama:{max(ranked)[2]}", True, detail)


def _ollama_models() -> Iterator[tuple[str, float]]:
    """Each chat model on this disk, with the time at which it was pulled."""
    chosen = os.environ.get("OLLAMA_MODELS")
    stores = [Path(chosen)] if chosen else [Path.home() / ".ollama/models", OLLAMA_SERVICE_MODELS]
    for store in stores:
        try:
            for manifest in store.glob("manifests/*/*/*/[!.]*"):
                host, owner, model, tag = manifest.parts[-4:]
                name = f"{host}/{owner}/{model}:{tag}"
                name = name.removeprefix("registry.ollama.ai/").removeprefix("library/")
                if "embed" not in model and not tag.endswith("cloud"):
                    yield name, manifest.stat().st_mtime
        except OSError:
            continue  # The service's store may belong to another user.


def _local() -> Availability:
    if importlib.util.find_spec("xllamacpp"):
        return Availability("local", True, "a small, free model that is downloaded on first use")
    return Availability("local", False, "install selfmend with its extra `local`")


def claude_login() -> str | None:
    """How Claude Code is logged in, if it is. It names the source, never a secret."""
    chosen = os.environ.get("CLAUDE_CONFIG_DIR")
    folder = Path(chosen or Path.home() / ".claude")
    settings = _read(folder / "settings.json")
    configured = settings.get("env")
    env = {**os.environ, **(configured if isinstance(configured, dict) else {})}
    for variable in CLAUDE_VARIABLES:
        if str(env.get(variable, "")).strip() not in ("", "0", "false"):
            return f"uses {variable}"
    if settings.get("apiKeyHelper"):
        return "uses its apiKeyHelper"
    # On macOS the login is in the keychain, and only this file names the account.
    state = _read(Path(chosen or Path.home()) / ".claude.json")
    has_account = state.get("oauthAccount") or state.get("primaryApiKey")
    return "logged in" if has_account or os.access(folder / ".credentials.json", os.R_OK) else None


def codex_login() -> str | None:
    """How Codex is logged in, if it is. It names the source, never a secret."""
    folder, config = codex_files.home(), codex_files.settings()
    if (provider := config.get("model_provider", "openai")) != "openai":
        return f"uses the provider {provider!r}"
    if os.environ.get("CODEX_API_KEY", "").strip():
        return "uses CODEX_API_KEY"
    if os.access(folder / "auth.json", os.R_OK):
        return "logged in"
    if config.get("cli_auth_credentials_store") in ("keyring", "auto"):
        return "keeps its login in the keyring"
    return None


def _read(path: Path) -> Mapping[str, Any]:
    """A file's table, or an empty one if the file is missing or damaged."""
    try:
        content = json.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}
