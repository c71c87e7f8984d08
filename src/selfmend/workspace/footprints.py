"""Where coding clients keep their own files, and which of the user's others no agent needs."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from glob import escape, glob
from pathlib import Path

from selfmend.workspace.credentials import has_credential_content, has_credential_name
from selfmend.workspace.mounts import SECRETS


@dataclass(frozen=True)
class Footprint:
    """What an agent's program keeps outside the working copy.

    A path may start with `~` or a variable of `USUAL_PLACES`. A folder's ends with a slash.
    """

    state: tuple[str, ...] = ()
    """What it reads and writes: its login, conversations and caches."""
    settings: tuple[str, ...] = ()
    """What it may only read, even inside `state`, since it names programs that run later."""
    temporary: tuple[str, ...] = ()
    """Folders inside `state` that it has to write, and whose files its other sessions run."""
    credentials: tuple[str, ...] = ()
    """Entries of `SECRETS` and `SECRET_VARIABLES` that are its login."""

    def __or__(self, other: "Footprint") -> "Footprint":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Footprint(*(ours + theirs for ours, theirs in pairs))


def _in(folder: str, names: str) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}" for name in names.split())


def _in_xdg(name: str) -> tuple[str, ...]:
    return tuple(f"$XDG_{kind}_HOME/{name}/" for kind in ("DATA", "STATE", "CACHE"))


USUAL_PLACES = {
    "CLAUDE_CONFIG_DIR": "~/.claude",
    "CODEX_HOME": "~/.codex",
    "COPILOT_HOME": "~/.copilot",
    "XDG_CACHE_HOME": "~/.cache",
    "XDG_CONFIG_HOME": "~/.config",
    "XDG_DATA_HOME": "~/.local/share",
    "XDG_STATE_HOME": "~/.local/state",
}
KEYCHAIN = ("~/Library/Keychains", "~/Library/Keychains/login.keychain-db")
_OF_CLAUDE = "settings.json settings.local.json CLAUDE.md hooks/ agents/ commands/ skills/ plugins/"
_OF_GEMINI = "settings.json trustedFolders.json .env commands/ extensions/"
CLIENTS = {
    "claude": Footprint(
        ("$CLAUDE_CONFIG_DIR/", "$XDG_CACHE_HOME/claude-cli-nodejs/", *KEYCHAIN),
        ("~/.claude.json", *_in("$CLAUDE_CONFIG_DIR", f"{_OF_CLAUDE} local")),
        _in("$CLAUDE_CONFIG_DIR", "shell-snapshots/ session-env/"),
    ),
    "codex": Footprint(
        ("$CODEX_HOME/", *KEYCHAIN),
        _in("$CODEX_HOME", "config.toml hooks.json .env AGENTS.md rules/ prompts/ packages"),
        _in("$CODEX_HOME", "shell_snapshots/"),
    ),
    "opencode": Footprint(_in_xdg("opencode"), ("$XDG_CONFIG_HOME/opencode/",)),
    "gemini": Footprint(("~/.gemini/",), _in("~/.gemini", f"{_OF_GEMINI} GEMINI.md")),
    "qwen": Footprint(("~/.qwen/",), _in("~/.qwen", f"{_OF_GEMINI} QWEN.md")),
    "goose": Footprint(_in_xdg("goose"), ("$XDG_CONFIG_HOME/goose/",)),
    "copilot": Footprint(
        ("$COPILOT_HOME/", "$XDG_CACHE_HOME/copilot/", *KEYCHAIN),
        _in("$COPILOT_HOME", "settings.json mcp-config.json hooks/ agents/"),
        credentials=("~/.config/gh", "GH_*TOKEN", "GITHUB_TOKEN"),
    ),
    "cursor-agent": Footprint(
        ("~/.cursor/", "$XDG_CONFIG_HOME/cursor/", *KEYCHAIN),
        _in("~/.cursor", "mcp.json hooks.json hooks/ extensions"),
    ),
    "aider": Footprint(("~/.aider/",), ("~/.aider.conf.yml",)),
}
CLOUDS = {
    "bedrock": Footprint(credentials=("~/.aws", "AWS_*")),
    "vertex": Footprint(credentials=("~/.config/gcloud",)),
    "foundry": Footprint(credentials=("~/.azure", "AZURE_CLIENT_*")),
}
"""An agent whose variables or settings name one of these services logs in to it as the user."""
PRIVATE = (
    *("~/.*_history", "~/.password-store", "~/.vault-token", "~/.terraform.d", "~/.oci"),
    *("~/.m2/settings*.xml", "~/.gradle/gradle.properties", "~/.Xauthority", "~/.pki"),
    *("~/.mozilla", "~/.thunderbird", "~/snap/firefox", "~/snap/chromium", "~/Library/Keychains"),
    *_in("$XDG_CONFIG_HOME", "gh hub glab-cli gcloud op rclone sops github-copilot git/cred*"),
    *_in("$XDG_CONFIG_HOME", "google-chrome chromium BraveSoftware microsoft-edge mozilla"),
    *_in("$XDG_DATA_HOME", "keyrings kwalletd fish/fish_history"),
    *_in("~/Library", "Cookies Safari Mail Messages Application?Support/Google"),
    # A socket is a way out: its server acts with the user's rights.
    *_in("/run", "docker.sock containerd podman dbus systemd/private screen secrets WSL"),
    *_in("/run/user/*", "bus systemd keyring gnupg gcr *.sock podman *ssh* wayland-?"),
    *_in("/tmp", "ssh-* tmux-* .X11-unix"),
)
"""Globs. Beside `SECRETS`, since an agent sees the rest of the machine and a check does not."""
SEARCHED = ("~/", "~/.*/", "$XDG_CONFIG_HOME/*/", "$XDG_CACHE_HOME/huggingface/")
"""Where a file counts as a credential by its name."""
SECRET_VARIABLES = (
    *("AWS_*", "AZURE_CLIENT_*", "ARM_CLIENT_*", "GH_*TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN"),
    *("CI_JOB_TOKEN", "ACTIONS_*_TOKEN", "NPM_TOKEN", "NODE_AUTH_TOKEN", "TWINE_PASSWORD"),
    *("PYPI_*TOKEN", "UV_PUBLISH_*", "CARGO_REGISTRY_TOKEN", "DOCKER_PASSWORD", "VAULT_TOKEN"),
    *("SSH_AUTH_SOCK", "DATABASE_URL", "PGPASSWORD", "MYSQL_PWD", "STRIPE_*", "SLACK_*TOKEN"),
    *("SELFMEND_DB", "SELFMEND_SECRETS", "SELFMEND_*TOKEN", "SELFMEND_TEMPORAL*"),
    "SELFMEND_NOTIFY",  # It often holds a webhook's address.
)
_GO_WITH = {
    "~/.aws": "AWS_*_FILE",
    "~/.kube": "KUBECONFIG",
    "~/.config/gcloud": "GOOGLE_*_CREDENTIALS",
}
"""The variables that name other places for some of `SECRETS`."""


def located(name: str, env: Mapping[str, str]) -> Path:
    if name.startswith("$"):
        variable, _, rest = name[1:].partition("/")
        name = f"{env.get(variable) or USUAL_PLACES.get(variable, os.devnull)}/{rest}"
    return Path(os.path.expanduser(name)).absolute()  # noqa: PTH111 - Path's raises for `~nobody`.


def of_clients_in(text: str) -> Footprint:
    """That of each well-known client that a command or a script starts, and does not just name."""
    package = r"(?:-(?:code|cli|agent|acp|ai))*(?:@[\w.]+|\.\w+)?"
    arguments = r"""["']?,?\s+\[?["']?(?:-|\$|<|(?:exec|run|acp)\b)"""
    library = r"[_-](?:agent[_-]|code[_-])?sdk"
    found = Footprint()
    for name, footprint in CLIENTS.items():
        if re.search(rf"(?<![\w.=-]){name}(?:{package}{arguments}|{library})", text):
            found |= footprint
    return found


def of_clouds_in(text: str) -> Footprint:
    found = Footprint()
    for name, footprint in CLOUDS.items():
        signs = rf"use_{name}|{name}(?:(?:_ai)?/|_project|_region)|(?:amazon|google)-{name}"
        if re.search(signs, text, re.IGNORECASE):
            found |= footprint
    return found


def others_secrets(own: Footprint, env: Mapping[str, str]) -> Iterator[Path]:
    """The user's credentials, the logins of all clients among them, but for the agent's cloud."""
    logins = (name for client in CLIENTS.values() for name in client.state + client.settings)
    # A variable may have moved a client's folder, and left a login in the usual one.
    names = [*SECRETS, *(name for name in logins if "$XDG_CACHE_HOME" not in name)]
    found = {located(name, variables) for name in names for variables in (env, {})}
    found.update(_matching(PRIVATE, env))
    for folder in _matching(SEARCHED, env):
        entries = _matching([f"{escape(str(folder))}/*"], env)
        found.update(one for one in entries if has_credential_name(one.name) and _is_private(one))
    for secret, pattern in _GO_WITH.items():
        moved = (value for name, value in env.items() if fnmatchcase(name, pattern))
        found.update(Path(one) for one in moved if one[:1] == "/" and secret not in own.credentials)
    spared = [located(name, env) for name in own.credentials if name.startswith("~")]
    return (path for path in found if not any(map(path.is_relative_to, spared)))


def withheld_variables(own: Footprint, env: Iterable[str], text: str) -> list[str]:
    """Well-known keys to other services, unless the agent's command or settings name them."""
    patterns = [pattern for pattern in SECRET_VARIABLES if pattern not in own.credentials]
    return [n for n in env if any(fnmatchcase(n, one) for one in patterns) and n not in text]


def _is_private(path: Path) -> bool:
    """A bundle of certificates has a key's suffix, and a connection needs it."""
    return path.suffix != ".pem" or has_credential_content(path)


def _matching(patterns: Iterable[str], env: Mapping[str, str]) -> Iterator[Path]:
    for pattern in patterns:
        start, _, rest = pattern.partition("/")
        folder = located(f"{start}/", env)
        yield from (folder / one for one in glob(rest or ".", root_dir=folder, include_hidden=True))  # noqa: PTH207
