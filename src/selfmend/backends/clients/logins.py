"""Signs that a coding client can reach a model. Each answer names a source, never its value."""

import json
import os
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

CLAUDE_VARIABLES = (
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
)


def claude_login() -> str | None:
    chosen = os.environ.get("CLAUDE_CONFIG_DIR")
    folder = Path(chosen or Path.home() / ".claude")
    settings = _read(folder / "settings.json", json.loads)
    configured = settings.get("env")
    env = {**os.environ, **(configured if isinstance(configured, dict) else {})}
    for variable in CLAUDE_VARIABLES:
        if str(env.get(variable, "")).strip() not in ("", "0", "false"):
            return f"uses {variable}"
    if settings.get("apiKeyHelper"):
        return "uses its apiKeyHelper"
    # On macOS the login is in the keychain, and only this file names the account.
    state = _read(Path(chosen or Path.home()) / ".claude.json", json.loads)
    has_account = state.get("oauthAccount") or state.get("primaryApiKey")
    return "logged in" if has_account or _exists(folder / ".credentials.json") else None


def codex_login() -> str | None:
    folder = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    config = _read(folder / "config.toml", tomllib.loads)
    if (provider := config.get("model_provider", "openai")) != "openai":
        return f"uses the provider {provider!r}"
    if os.environ.get("CODEX_API_KEY", "").strip():
        return "uses CODEX_API_KEY"
    if _exists(folder / "auth.json"):
        return "logged in"
    if config.get("cli_auth_credentials_store") in ("keyring", "auto"):
        return "keeps its login in the keyring"
    return None


def _read(path: Path, parse: Callable[[str], object]) -> Mapping[str, Any]:
    """A file that is missing or damaged is no sign of a login."""
    try:
        content = parse(path.read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def _exists(path: Path) -> bool:
    return os.access(path, os.R_OK)
