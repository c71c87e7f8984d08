"""Codex as an agent: its arguments, and the events of `codex exec --json`."""

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from selfmend.backends.clients.client import Client, ClientCommand, Event, Stream, total
from selfmend.core.backend import OnProgress, Request, Traits
from selfmend.core.errors import UsageError
from selfmend.core.failures import Failure, classify
from selfmend.core.text import encodable
from selfmend.core.usage import Usage

NO_LOGIN = re.compile(r"Missing environment variable|sign in again|[Nn]ot logged in")

HEADLESS = (
    "exec",
    "--json",
    "--skip-git-repo-check",
    "--ephemeral",
    '--config=approval_policy="never"',
    # A login shell resets PATH, and so loses the project's environment.
    "--config=allow_login_shell=false",
    "--config=features.unbounded_connection_retries=false",
)


class CodexStream(Stream):
    title = "Codex"
    how_to_log_in = "log in with `codex login`"

    def __init__(self, request: Request, on_progress: OnProgress) -> None:
        super().__init__(request, on_progress)
        self._running_tools: set[str] = set()
        self._turns = 0

    def _read(self, event: Event) -> None:
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self._say(text)
            case {"type": "item.completed", "item": {"type": "error", "message": str(warning)}}:
                self._notice(f"{self.title}: {warning}")
            case {"type": "item.started" | "item.completed" as stage, "item": dict(item)}:
                self._read_tool(item, completed=stage == "item.completed")
            case {"type": "error", "message": str(message)} if message.startswith("Reconnecting"):
                self._notice(f"{self.title}: {message}")
            case {"type": "error", "message": str(message)} | {
                "type": "turn.failed",
                "error": {"message": str(message)},
            }:
                failure = Failure("auth") if NO_LOGIN.search(message) else classify(message)
                self._error = message, failure
            case {"type": "turn.completed"}:
                self._error, self._finished = None, True
                if isinstance(counts := event.get("usage"), dict):
                    # These two include the cached and the reasoning tokens.
                    inputs, outputs = total(counts, "input_tokens"), total(counts, "output_tokens")
                    self._spend(Usage(1, inputs, outputs))

    def _read_tool(self, item: Event, *, completed: bool) -> None:
        if not (call := _tool_call(item)):
            return
        self._error = None  # It carried on, so an earlier error was not fatal.
        item_id = str(item.get("id"))
        if item_id not in self._running_tools:
            self._running_tools.add(item_id)
            self._use_tool(*call)
        if completed:
            self._running_tools.remove(item_id)
            if item.get("status") == "declined":
                self._deny(*call)
            self._count_turn()

    def _count_turn(self) -> None:
        """Codex has no turn limit and does not mark its model calls, so each tool call counts."""
        self._turns += 1
        limit = self.request.permissions.max_turns
        if limit is not None and self._turns >= limit:
            self._halt("turn")


def _tool_call(item: Event) -> tuple[str, str] | None:
    match item:
        case {"type": "command_execution", "command": str(command)}:
            return "Run", _without_shell(command)
        case {"type": "file_change", "changes": list(changes)}:
            paths = (str(change.get("path")) for change in changes if isinstance(change, dict))
            return "Edit", ", ".join(paths)
        case {"type": "web_search"}:
            return "Search", str(item.get("query", ""))
        case {"type": "mcp_tool_call" | "collab_tool_call", "tool": str(tool)}:
            return tool, ""
    return None


def _without_shell(command: str) -> str:
    with suppress(ValueError):
        match shlex.split(command):
            case [_, "-c" | "-lc", script]:
                return script
    return command


class Codex(Client):
    program = "codex"
    package = "@openai/codex"
    modes = ("read-only", "workspace-write", "danger-full-access")
    stream = CodexStream
    traits = Traits(context_tokens=200_000, explores=True)

    def launch(self, request: Request, env: Mapping[str, str], scratch: Path) -> ClientCommand:
        arguments = [*HEADLESS, *_tools(request)]
        if self.model:
            arguments.append(f"--model={self.model}")
        if request.system:
            arguments.append(f"--config=developer_instructions={_toml_string(request.system)}")
        if request.schema and request.schema.get("type") == "object" and _strict(request.schema):
            (schema := scratch / "schema.json").write_text(json.dumps(dict(request.schema)))
            arguments.append(f"--output-schema={schema}")
        return ClientCommand([*arguments, "-"], env, request.prompt)


def _tools(request: Request) -> list[str]:
    if not request.folder:
        # Its read-only sandbox would still let a command read the whole disk.
        return ["--sandbox=read-only", "--config=features.shell_tool=false"]
    if request.permissions.allowed_tools or request.permissions.denied_tools:
        raise UsageError(
            "Codex cannot allow or deny single tools. "
            "Remove those lists and set a mode such as read-only, or use the agent `claude`."
        )
    return [f"--sandbox={request.permissions.mode or 'workspace-write'}"]


def _toml_string(text: str) -> str:
    """The text as a TOML string: JSON's, but for surrogates and the delete character."""
    return json.dumps(encodable(text), ensure_ascii=False).replace("\x7f", "\\u007f")


def _strict(schema: object) -> bool:
    """Whether each object is closed and requires all its fields, as OpenAI demands."""
    if isinstance(schema, list):
        return all(map(_strict, schema))
    if not isinstance(schema, Mapping):
        return True
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != set(schema.get("properties", ()))
    ):
        return False
    return all(map(_strict, schema.values()))
