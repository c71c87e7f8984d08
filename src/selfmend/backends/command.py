"""Any program as an agent: the prompt on standard input, the reply on standard output."""

import os
import re
import shlex
import tempfile
from pathlib import Path

from selfmend.core.backend import AgentError, OnProgress, Progress, Reply, Request, Traits
from selfmend.core.check import Completed
from selfmend.core.errors import UsageError
from selfmend.core.failures import Failure, classify
from selfmend.core.text import clip
from selfmend.workspace import process

NOT_FOUND = 127
KILLED = range(129, 160)
LAST_LINES = 5
# A first word that no shell expands, and the script after it if that word is an interpreter.
OPENING = re.compile(r"(?P<program>[\w./+-]+)(?: +(?P<script>[\w.][\w./+-]*))?(?=\s|$)")
INTERPRETER = re.compile(r"python[\d.]*|node|bun|ruby|perl|php|(?:ba|da|z)?sh")


class CommandAgent:
    traits = Traits(context_tokens=100_000)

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
                self._command_for(folder),
                cwd=folder,
                env={**os.environ, **(request.env or {}), "SELFMEND_ROLE": request.role},
                stdin="\n\n".join(filter(None, [request.system, request.prompt])),
                on_line=lambda line: on_progress(Progress("text", line + "\n")),
            )
        if finished.exit_code != 0:
            raise self._error(finished)
        return Reply(finished.stdout)

    async def close(self) -> None:
        pass

    def _command_for(self, folder: Path) -> str:
        """The command, with the full path of a program or script that `folder` lacks.

        Other arguments stay as they are, since they may name files to be written.
        """
        command = self._command
        if opening := OPENING.match(command):
            runs = {
                "script": INTERPRETER.fullmatch(Path(opening["program"]).name),
                "program": "/" in opening["program"],
            }
            for part in filter(runs.get, runs):
                path, (start, end) = opening[part], opening.span(part)
                if path and not (folder / path).exists() and (self._origin / path).is_file():
                    command = (
                        command[:start] + shlex.quote(f"{self._origin}/{path}") + command[end:]
                    )
        return command

    def _error(self, finished: Completed) -> AgentError:
        # Earlier output may quote files and logs, whose errors are not the agent's own.
        output = finished.stderr.strip() or finished.stdout.strip() or "it printed nothing"
        ending = clip("\n".join(output.splitlines()[-LAST_LINES:]), 2000)
        if finished.exit_code == NOT_FOUND:
            failure = Failure("missing_dependency")
        elif finished.exit_code in KILLED or finished.exit_code < 0:
            failure = Failure("other")  # It had no chance to say why.
        else:
            failure = classify(ending)
        return AgentError(f"{self.name} exited with code {finished.exit_code}: {ending}", failure)
