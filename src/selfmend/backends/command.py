"""Any program as an agent: the prompt on standard input, the reply on standard output."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path

from selfmend.core.backend import AgentError, Backend, OnProgress, Progress, Reply, Request, Traits
from selfmend.core.check import Completed
from selfmend.core.errors import UsageError
from selfmend.core.failures import Failure, classify
from selfmend.core.text import clip
from selfmend.workspace import process

NOT_EXECUTABLE = 126
NOT_FOUND = 127
KILLED = range(129, 160)
LAST_LINES = 5
# A first word that no shell expands, and the script after it if that word is an interpreter.
OPENING = re.compile(r"(?P<program>[\w./+-]+)(?: +(?P<script>[\w./][\w./+-]*))?(?=\s|$)")
INTERPRETER = re.compile(r"python[\d.]*|node|bun|ruby|perl|php|(?:ba|da|z)?sh")


class CommandAgent(Backend):
    traits = Traits(context_tokens=100_000, runs_in_folder=True)

    def __init__(self, command: str) -> None:
        if not command or "\0" in command:
            raise UsageError("cmd: needs a command, as in 'cmd:python agent.py'.")
        self._command = command
        self._origin = Path.cwd()
        self.name = f"cmd:{command}"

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
        with tempfile.TemporaryDirectory(prefix="selfmend-", ignore_cleanup_errors=True) as empty:
            folder = request.folder or Path(empty)
            finished = await process.run(
                [*request.launcher, *process.SHELL, self._command_for(folder)],
                cwd=folder,
                env={**os.environ, **(request.env or {}), "SELFMEND_ROLE": request.role},
                stdin="\n\n".join(filter(None, [request.system, request.prompt])),
                on_line=lambda line: on_progress(Progress("text", line + "\n")),
            )
        if finished.exit_code != 0:
            if request.folder:
                self._refuse_if_it_cannot_start(request.folder, finished.exit_code)
            raise _error(finished)
        return Reply(finished.stdout, cut_off=process.is_cut(finished.stdout))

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
    # Earlier output may quote files and logs, whose errors are not the agent's own.
    output = finished.stderr.strip() or finished.stdout.strip() or "it printed nothing"
    ending = clip("\n".join(output.splitlines()[-LAST_LINES:]), 2000)
    if finished.exit_code == NOT_FOUND:
        failure = Failure("missing_dependency")
    elif finished.exit_code in KILLED or finished.exit_code < 0:
        failure = Failure("other")  # It had no chance to say why.
    else:
        failure = classify(ending)
    return AgentError(f"The command exited with code {finished.exit_code}: {ending}", failure)
