"""What OpenCode needs beyond the protocol."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from selfmend.backends.clients.client import parse_event
from selfmend.core.errors import UsageError
from selfmend.core.text import clip
from selfmend.workspace import process
from selfmend.workspace.agent_launch import Launch

IGNORED = "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore"


async def set_up(program: str, launch: Launch, must_ask: bool) -> Mapping[str, str]:
    """Its variables. With `must_ask`, they make it ask before each tool call."""
    base = Path(launch.env.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    _ensure_ignore_file(base / "opencode")
    if not must_ask:
        return {}
    argv = launch.command([program, "debug", "config"])
    shown = await process.run(argv, cwd=launch.folder, env=launch.env)
    if (config := parse_event(shown.stdout)) is None:
        raise UsageError(f"`opencode debug config` failed: {clip(shown.stderr.strip(), 500)}")
    own = config.get("permission") or {}
    # The last rule that matches wins, and only a new key goes last. So the user's own rules
    # are repeated under other keys, or asking would lift their denials.
    rules = {f"{tool}**": _asking(rule) for tool, rule in own.items()}
    return {"OPENCODE_PERMISSION": json.dumps({"**": "ask", **rules})}


def _asking(rule: object) -> object:
    if isinstance(rule, dict):
        return {pattern: _asking(action) for pattern, action in rule.items()}
    return "ask" if rule == "allow" else rule


def _ensure_ignore_file(settings: Path) -> None:
    """It does not start without this file, and in the sandbox it cannot write it."""
    with suppress(OSError):
        settings.mkdir(parents=True, exist_ok=True)
        with (settings / ".gitignore").open("x") as file:
            file.write(IGNORED)
