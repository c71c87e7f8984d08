"""Codex as an agent."""

import json
from collections.abc import Mapping
from pathlib import Path

from selfmend.backends.clients.client import Client, Launch
from selfmend.backends.clients.codex_stream import CodexStream
from selfmend.core.backend import Request, Traits
from selfmend.core.errors import UsageError
from selfmend.core.text import encodable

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


class Codex(Client):
    program = "codex"
    package = "@openai/codex"
    modes = ("read-only", "workspace-write", "danger-full-access")
    stream = CodexStream
    traits = Traits(context_tokens=200_000, explores=True)

    def launch(self, request: Request, env: Mapping[str, str], scratch: Path) -> Launch:
        arguments = [*HEADLESS, *_tools(request)]
        if self.model:
            arguments.append(f"--model={self.model}")
        if request.system:
            arguments.append(f"--config=developer_instructions={_toml_string(request.system)}")
        if request.schema and request.schema.get("type") == "object" and _strict(request.schema):
            (schema := scratch / "schema.json").write_text(json.dumps(dict(request.schema)))
            arguments.append(f"--output-schema={schema}")
        return Launch([*arguments, "-"], env, request.prompt)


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
    """JSON's strings are TOML's, but for surrogates and the delete character."""
    return json.dumps(encodable(text), ensure_ascii=False).replace("\x7f", "\\u007f")


def _strict(schema: object) -> bool:
    """OpenAI rejects a whole request unless each object is closed and requires all its fields."""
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
