"""Claude Code as an agent."""

import asyncio
import json
import os
from collections.abc import Mapping
from pathlib import Path

from selfmend.backends.clients.claude_stream import ClaudeStream
from selfmend.backends.clients.claude_usage import load_prices
from selfmend.backends.clients.client import Client, Launch
from selfmend.core.backend import OnProgress, Permissions, Request, Traits
from selfmend.core.errors import UsageError

# `--bare` would start sooner, but it never reads a subscription's login.
HEADLESS = (
    "--print",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",  # Only these state a turn's output tokens.
    "--no-session-persistence",
)
# These would move the work out of the working copy, or past the end of the request.
NEVER_USEFUL = ("EnterWorktree", "CronCreate", "ScheduleWakeup")
# What a surrounding Claude Code session sets for its commands. Ours is a session of its own.
SESSION_MARKERS = (
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_CODE_CHILD_",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_CODE_SESSION_",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_CODE_STARTER_",
)
RETRIES = 2
LEAST_BUDGET = 1e-6


class Claude(Client):
    program = "claude"
    package = "@anthropic-ai/claude-code"
    modes = ("acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan")
    stream = ClaudeStream
    traits = Traits(context_tokens=200_000, explores=True, priced=True)

    async def prepare(self, on_progress: OnProgress) -> None:
        await super().prepare(on_progress)
        await asyncio.to_thread(load_prices)

    def launch(self, request: Request, env: Mapping[str, str], scratch: Path) -> Launch:
        env = {name: value for name, value in env.items() if not name.startswith(SESSION_MARKERS)}
        env.setdefault("CLAUDE_CODE_MAX_RETRIES", str(RETRIES))
        arguments = [*HEADLESS, *_limits(request)]
        if request.folder:
            arguments += _tools(request.permissions, env)
        else:
            arguments += ["--tools=", "--strict-mcp-config"]
            env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"  # Else `@path` in a prompt reads a file.
        if self.model:
            arguments.append(f"--model={self.model}")
        if request.system:
            (system := scratch / "system.txt").write_text(request.system, "utf-8", "replace")
            arguments.append(f"--append-system-prompt-file={system}")
        # The schema becomes a tool's input, which has to be an object.
        if request.schema and request.schema.get("type") == "object":
            arguments.append(f"--json-schema={json.dumps(dict(request.schema))}")
        # A prompt that starts with a slash would run one of the program's commands.
        prompt = f"\n{request.prompt}" if request.prompt.startswith("/") else request.prompt
        return Launch(arguments, env, prompt)


def _limits(request: Request) -> list[str]:
    arguments = []
    if request.permissions.max_turns is not None:
        arguments.append(f"--max-turns={request.permissions.max_turns}")
    if request.max_cost is not None:
        arguments.append(f"--max-budget-usd={max(request.max_cost, LEAST_BUDGET):.6f}")
    return arguments


def _tools(permissions: Permissions, env: Mapping[str, str]) -> list[str]:
    mode = permissions.mode or "acceptEdits"
    if mode == "bypassPermissions" and os.geteuid() == 0 and not env.get("IS_SANDBOX"):
        raise UsageError(
            "Claude Code refuses the mode bypassPermissions as root. "
            "Leave the mode unset, which allows edits and commands, or run as another user."
        )
    # A mode that the user chose decides about commands by itself.
    allowed = permissions.allowed_tools or (() if permissions.mode else ("Bash",))
    arguments = [f"--permission-mode={mode}"]
    arguments += [f"--allowedTools={rule}" for rule in allowed]
    arguments += [f"--disallowedTools={rule}" for rule in permissions.denied_tools + NEVER_USEFUL]
    if permissions.allowed_tools:
        # `--allowedTools` only spares a prompt. `--tools` takes the other tools away.
        names = dict.fromkeys(rule.partition("(")[0] for rule in allowed)
        arguments.append(f"--tools={','.join(names)}")
        if not any(name.startswith("mcp__") for name in names):
            arguments.append("--strict-mcp-config")
    return arguments
