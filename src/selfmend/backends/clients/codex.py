"""Codex as an agent: its arguments, and the events of `codex exec --json`."""

import asyncio
import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from selfmend.backends.clients import codex_files
from selfmend.backends.clients.client import (
    Client,
    ClientCommand,
    Event,
    Stream,
    items,
    parse_event,
    total,
)
from selfmend.backends.clients.prices import at_list_price
from selfmend.core.backend import OnProgress, Reply, Request, Traits
from selfmend.core.check import Completed
from selfmend.core.conversation import Session
from selfmend.core.errors import UsageError
from selfmend.core.failures import Failure, classify
from selfmend.core.text import encodable, first_line
from selfmend.core.usage import Usage
from selfmend.workspace import process
from selfmend.workspace.agent_launch import Launch, launching

NO_SANDBOX = "danger-full-access"
QUERY_SECONDS = 60
NO_LOGIN = re.compile(r"Missing environment variable|sign in again|[Nn]ot logged in")

HEADLESS = (
    "exec",
    "--json",
    "--skip-git-repo-check",
    '--config=approval_policy="never"',
    # A login shell resets PATH, and so loses the project's environment.
    "--config=allow_login_shell=false",
    "--config=features.unbounded_connection_retries=false",
)


class CodexStream(Stream):
    title = "Codex"
    how_to_log_in = "log in with `codex login`"

    def __init__(self, request: Request, on_progress: OnProgress, model: str = "") -> None:
        super().__init__(request, on_progress)
        self._model = model
        self._running_tools: set[str] = set()
        self._turns = 0
        self._thread = self.resumed.id if self.resumed else ""
        self._rollout = codex_files.Rollout(self._thread)
        self._earlier_calls = sum(1 for _ in self._rollout.new_calls())

    def reply(self, completed: Completed | None) -> Reply:
        self._count_calls()
        if self._error and self._earlier_calls:
            self._session = self.resumed  # Its log tells one run's calls from another's.
        return super().reply(completed)

    def _read(self, event: Event) -> None:
        self._count_calls()
        match event:
            case {"type": "thread.started", "thread_id": str(thread)} if thread != self._thread:
                self._thread, self._rollout = thread, codex_files.Rollout(thread)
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
                    self._read_total(counts)

    def _count_calls(self) -> None:
        for model, counts in self._rollout.new_calls():
            self._spend(self._usage + _priced(counts, model, self._model))

    def _read_total(self, counts: Event) -> None:
        stated = replace(_priced(counts, self._model), calls=1)
        self._session = Session(self._thread, stated) if self._thread else None
        if self._usage.tokens is None:  # It kept no log, or one of another format.
            self._spend(self._since_resumed(stated))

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
            self._tool_printed(item.get("aggregated_output", ""))
            self._count_turn()

    def _count_turn(self) -> None:
        """Codex has no turn limit and does not mark its model calls, so each tool call counts."""
        self._turns += 1
        limit = self.request.permissions.max_turns
        if limit is not None and self._turns >= limit:
            self._halt("turn")
        else:
            self._halt_if_spent()  # Here, so that no edit is left half made.


def _priced(counts: Event, *models: str) -> Usage:
    # The first two include the cached and the reasoning tokens.
    keys = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
    return at_list_price("openai", filter(None, models), *(total(counts, key) for key in keys))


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
    tested = "0.177.3"
    modes = ("read-only", "workspace-write", NO_SANDBOX)
    stream = CodexStream
    traits = Traits(context_tokens=200_000, explores=True, converses=True)
    _default_model = ""

    async def prepare(self, on_progress: OnProgress) -> None:
        """Finds out which model it will use, and so whether its tokens have a price."""
        await super().prepare(on_progress)
        if not (self.model or codex_files.configured_model(None) or self._default_model):
            async with launching(Request("")) as launch:
                listed = await self._query(launch, "debug", "models", "--bundled")
            self._default_model = _first_model(parse_event(listed.stdout) or {})
        await asyncio.to_thread(self._settle_model, Path.cwd())

    def _settle_model(self, project: Path | None) -> str:
        model = self.model or codex_files.configured_model(project) or self._default_model
        priced = _priced({"input_tokens": 1}, model).cost_usd is not None
        self.traits = replace(self.traits, priced=priced)
        return model

    def _open_stream(self, request: Request, on_progress: OnProgress) -> Stream:
        return CodexStream(request, on_progress, self._settle_model(request.project))

    async def command(self, stream: Stream, launch: Launch) -> ClientCommand:
        request = stream.request
        arguments = [*HEADLESS, f"--cd={launch.folder}", *await self._tools(request, launch)]
        if not request.conversation:
            arguments.append("--ephemeral")
        if request.folder and request.project and codex_files.is_trusted(request.project):
            # Trust goes by path, and without it Codex ignores the project's own settings.
            folders = map(_toml_string, map(str, codex_files.up_to_root(request.folder.resolve())))
            trusted = ",".join(f'{folder}={{trust_level="trusted"}}' for folder in folders)
            arguments.append(f"--config=projects={{{trusted}}}")
        if self.model:
            arguments.append(f"--model={self.model}")
        if request.system:
            arguments.append(f"--config=developer_instructions={_toml_string(request.system)}")
        if request.schema and request.schema.get("type") == "object" and _strict(request.schema):
            schema = launch.scratch / "schema.json"
            schema.write_text(json.dumps(dict(request.schema)))
            arguments.append(f"--output-schema={schema}")
        if stream.resumed:
            arguments += ["resume", "--", stream.resumed.id]
        return ClientCommand([*arguments, "-"], launch.env, request.prompt)

    def _validate(self, request: Request) -> None:
        super()._validate(request)
        permissions = request.permissions
        if request.folder and (permissions.allowed_tools or permissions.denied_tools):
            raise UsageError(
                "Codex cannot allow or deny single tools. "
                "Remove those lists and set a mode such as read-only, or use the agent `claude`."
            )

    async def _tools(self, request: Request, launch: Launch) -> list[str]:
        if not request.folder:
            # Its read-only sandbox would still let a command read the whole disk.
            return ["--sandbox=read-only", "--config=features.shell_tool=false"]
        chosen = request.permissions.mode
        mode = chosen or (NO_SANDBOX if launch.confined else "workspace-write")
        # Its own sandbox needs user namespaces, which Docker and Ubuntu 24.04 forbid.
        if mode != NO_SANDBOX and (tried := await self._query(launch, "sandbox", "true")).exit_code:
            if chosen:
                raise UsageError(
                    f"Codex cannot start its own sandbox here, which the mode {chosen} needs: "
                    f"{first_line(tried.stderr.strip().rpartition(chr(10))[2], 300)}\n"
                    "Leave the mode unset."
                )
            mode = NO_SANDBOX
        return [f"--sandbox={mode}"]

    async def _query(self, launch: Launch, *arguments: str) -> Completed:
        argv = launch.command([self._locate(), *arguments])
        return await process.run(argv, cwd=launch.folder, env=launch.env, timeout=QUERY_SECONDS)


def _first_model(catalogue: Event) -> str:
    """The model that Codex takes when none is named."""
    ranked = []
    for model in items(catalogue, "models"):
        match model:
            case {"slug": str(name), "priority": int(priority), "visibility": "list"}:
                ranked.append((priority, name))
    return min(ranked, default=(0, ""))[1]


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
