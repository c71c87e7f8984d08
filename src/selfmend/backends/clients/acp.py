"""Any program that speaks the Agent Client Protocol (ACP) as an agent, and the well-known ones."""

import shlex
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from selfmend.backends.clients import opencode
from selfmend.backends.clients.client import locate, report_denials
from selfmend.backends.unreported import raise_if_only_a_limit
from selfmend.core.backend import Backend, OnProgress, Reply, Request, Traits
from selfmend.core.errors import UsageError
from selfmend.workspace.agent_launch import Launch, launching


@dataclass(frozen=True)
class AcpProgram:
    title: str
    argv: tuple[str, ...]
    how_to_install: str = "install it, or give its path"
    how_to_log_in: str = "start it yourself and log in"
    model_flag: str | None = None
    """Without one, the model is chosen through the protocol."""
    set_up: Callable[[str, Launch, bool], Awaitable[Mapping[str, str]]] | None = None
    """Gives its variables, from its path and whether it must ask before each tool call."""
    tested: str = ""
    """The version that the test suite runs."""


def _npm(package: str) -> str:
    return f"install it with `npm install -g {package}`"


KNOWN = {
    "opencode": AcpProgram(
        "OpenCode",
        ("opencode", "acp"),
        _npm("opencode-ai"),
        "log in with `opencode auth login`",
        set_up=opencode.set_up,
        tested="1.19.5",
    ),
    "gemini": AcpProgram(
        "Gemini CLI", ("gemini", "--acp"), _npm("@google/gemini-cli"), model_flag="--model"
    ),
    "goose": AcpProgram("goose", ("goose", "acp"), "install its CLI", "run `goose configure`"),
    "copilot": AcpProgram(
        "Copilot CLI", ("copilot", "--acp"), _npm("@github/copilot"), model_flag="--model"
    ),
    "qwen": AcpProgram(
        "Qwen Code", ("qwen", "--acp"), _npm("@qwen-code/qwen-code"), model_flag="--model"
    ),
}


class AcpAgent(Backend):
    # The protocol lets an agent state a cost, but nothing says beforehand that it will.
    traits = Traits(context_tokens=200_000, explores=True, converses=True)

    def __init__(self, name: str, program: AcpProgram, model: str | None = None) -> None:
        self.name, self._program, self._model = name, program, model

    @classmethod
    def known(cls, name: str, model: str | None) -> "AcpAgent":
        return cls(f"{name}:{model}" if model else name, KNOWN[name], model)

    @classmethod
    def of_command(cls, command: str) -> "AcpAgent":
        try:
            argv = shlex.split(command)
        except ValueError as error:
            raise UsageError(f"The command after acp: cannot be read. {error}.") from None
        if not argv or "\0" in command:
            raise UsageError("acp: needs a command, as in 'acp:opencode acp'.")
        # It starts in a working copy, which may lack a script that lies here.
        argv[1:2] = [str(Path(one).absolute()) if _is_file(one) else one for one in argv[1:2]]
        return cls(f"acp:{command}", AcpProgram(Path(argv[0]).name, tuple(argv)))

    async def require_setup(self) -> None:
        self._argv()

    async def prepare(self, on_progress: OnProgress) -> None:
        self._argv()

    async def ask(self, request: Request, on_progress: OnProgress) -> Reply:
        from selfmend.backends.clients.acp_stream import AcpStream  # The library is slow to load.

        program, permissions = self._program, request.permissions
        stream = AcpStream(request, on_progress, program.title, program.how_to_log_in)
        must_ask = bool(permissions.allowed_tools or permissions.denied_tools or not request.folder)
        argv = self._argv()
        async with launching(request) as launch:
            own = await program.set_up(argv[0], launch, must_ask) if program.set_up else {}
            completed = await stream.run(
                launch.command(argv),
                launch.folder,
                {**launch.env, **own},
                model=None if program.model_flag else self._model,
            )
            report_denials(launch, stream, completed)
        reply = stream.reply(completed)
        if not stream.used_tools:
            await raise_if_only_a_limit(request, reply.text, reply.usage)
        return reply

    def _argv(self) -> list[str]:
        program, (name, *arguments) = self._program, self._program.argv
        model = [f"{program.model_flag}={self._model}"] if program.model_flag else []
        return [locate(name, program.how_to_install), *arguments, *(model if self._model else [])]


def _is_file(word: str) -> bool:
    try:
        return bool(Path(word).suffix) and Path(word).is_file()
    except (OSError, ValueError):
        return False
