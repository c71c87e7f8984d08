"""Any program as an agent: the prompt on standard input, the reply on standard output."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from selfmend.backends.unreported import last_lines, raise_if_only_a_limit
from selfmend.core.backend import AgentError, Backend, OnProgress, Progress, Reply, Request, Traits
from selfmend.core.check import Completed
from selfmend.core.errors import UsageError
from selfmend.core.failures import Failure, classify
from selfmend.workspace import process
from selfmend.workspace.agent_launch import launching

NOT_EXECUTABLE = 126
NOT_FOUND = 127
KILLED = range(129, 160)
WITH_TOOLS = "cmd+tools"
# A first word that no shell expands, and the script after it if that word is an interpreter.
OPENING = re.compile(r"(?P<program>[\w./+-]+)(?: +(?P<script>[\w./][\w./+-]*))?(?=\s|$)")
INTERPRETER = re.compile(r"python[\d.]*|node|bun|ruby|perl|php|(?:ba|da|z)?sh")


class CommandAgent(Backend):
    traits = Traits(context_tokens=100_000, runs_in_folder=True)

    def __init__(self, command: str, *, has_tools: bool = False) -> None:
        kind = WITH_TOOLS if has_tools else "cmd"
        if not command or "\0" in command:
            raise UsageError(f"{kind}: needs a command, as in '{kind}:python agent.py'.")
        self._command = command
        self._origin = Path.cwd()
        self.name = f"{kind}:{command}"
        self.traits = replace(self.traits, explores=has_tools)

    async def prepare(self, on_progress: OnProgress) -> None:
        opening = OPENING.match(self._command)
        if not opening or "||" in self._command or "()" in self._command:
            return
        program = opening["program"]
        if "/" in program and not Path(program).is_absolute():
            return  # It belongs to a working copy that does not exist yet.
        lookup = await process.run(f"command -v -- {program}", cwd=self._origin, env=os.environ)
        if lookup.exit_code != 0:
            raise UsageError(
                f"The agent's program {program!r} was not found. Install it or give its path."
            )

    async def ask(self, request: Request, on_progress: OnProgress) -> Reply:
        bounds = request.permissions
        if self.traits.explores and (bounds.mode or bounds.allowed_tools or bounds.denied_tools):
            raise UsageError(
                "A command cannot be given a permission mode, or allowed or denied tools. "
                "Remove them, and put the program's own flags in the command."
            )
        variables: dict[str, str] = {"SELFMEND_ROLE": request.role}
        if request.temperature is not None:
            variables["SELFMEND_TEMPERATURE"] = f"{request.temperature:g}"
        async with launching(request) as launch:
            finished = await process.run(
                launch.command([*process.SHELL, self._command_for(launch.folder)]),
                cwd=launch.folder,
                env={**launch.env, **variables},
                stdin="\n\n".join(filter(None, [request.system, request.prompt])),
                on_line=lambda line: on_progress(Progress("text", line + "\n")),
            )
            launch.saw(finished.stderr)
        if finished.exit_code != 0:
            if request.folder:
                self._refuse_if_it_cannot_start(request.folder, finished.exit_code)
            raise _error(finished)
        reply = Reply(finished.stdout, cut_off=process.is_cut(finished.stdout))
        await raise_if_only_a_limit(request, reply.text.strip() or finished.stderr, reply.usage)
        return reply

    def _command_for(self, folder: Path) -> str:
        """The command, with the full path of a program or script that `folder` lacks.

        Other arguments stay as they are, since they may name files to be written.
        """
        command = self._command
        for _, path, (start, end) in _files_run_by(command):
            if not (folder / path).exists() and (self._origin / path).is_file():
                command = command[:start] + shlex.quote(f"{self._origin}/{path}") + command[end:]
        return command

    def _refuse_if_it_cannot_start(self, folder: Path, exit_code: int) -> None:
        """Raises `UsageError` for a wrong path, which no further attempt could mend."""
        for part, path, _ in _files_run_by(self._command):
            file = next(filter(Path.exists, (folder / path, self._origin / path)), None)
            # With no suffix, a script may be a verb, as in `bun run`.
            if file is None and (part == "program" or Path(path).suffix):
                raise UsageError(f"The agent's {part} {path!r} was not found. Give its path.")
            unrunnable = file and part == "program" and not os.access(file, os.X_OK)
            if unrunnable and exit_code == NOT_EXECUTABLE:
                raise UsageError(f"The agent's program is not executable. Run `chmod +x {path}`.")


def _files_run_by(command: str) -> Iterator[tuple[str, str, tuple[int, int]]]:
    """The kind, path and span of the command's script and program, from right to left."""
    if opening := OPENING.match(command):
        if opening["script"] and INTERPRETER.fullmatch(Path(opening["program"]).name):
            yield "script", opening["script"], opening.span("script")
        if "/" in opening["program"]:
            yield "program", opening["program"], opening.span("program")


def _error(finished: Completed) -> AgentError:
    ending = last_lines(finished.stderr.strip() or finished.stdout) or "it printed nothing"
    if finished.exit_code == NOT_FOUND:
        failure = Failure("missing_dependency")
    elif finished.exit_code in KILLED or finished.exit_code < 0:
        failure = Failure("other")  # It had no chance to say why.
    else:
        failure = classify(ending)
    return AgentError(f"The command exited with code {finished.exit_code}: {ending}", failure)
