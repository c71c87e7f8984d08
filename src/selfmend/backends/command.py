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
from selfmend.workspace.agent_launch import Launch, launching

NOT_EXECUTABLE = 126
NOT_FOUND = 127
KILLED = range(129, 160)
WITH_TOOLS = "cmd+tools"
FIRST_WORD = re.compile(r"[\w./+-]+(?=\s|$)")
"""One that no shell expands."""
OPENING = re.compile(
    r"""(?:\w+=(?:[^\s"';&|()`]|"[^"]*"|'[^']*')*+[ ]+ | (?:env|exec)[ ]+ | timeout[ ]+\d\S*[ ]+)*+
    (?P<program>(?:~/)?[\w./+-]+ | "[\w./+ -]+" | '[\w./+ -]+')
    (?:(?:[ ]+(?:run | python[\d.]* | tsx | -[A-Za-z]*+(?<![cmprIWX]) | --[\w-]+=\S+)(?=[ ]))*+
       [ ]+(?P<script>(?:~/)?[\w./][\w./+-]* | "[\w./+ -]+" | '[\w./+ -]+'))?(?=\s|$)""",
    re.VERBOSE,
)
"""The program, and the script if it is an interpreter. `-c` and `-m` take something else."""
INTERPRETER = re.compile(
    r"python[\d.]*|uv|poetry|node|bun|deno|npx|tsx|ruby|perl|php|(?:ba|da|z)?sh"
)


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
        self._was_denied = False

    async def prepare(self, on_progress: OnProgress) -> None:
        opening = FIRST_WORD.match(self._command)
        if not opening or "||" in self._command or "()" in self._command:
            return
        program = opening[0]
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
                stdin=request.as_one_text,
                on_line=lambda line: on_progress(Progress("text", line + "\n")),
            )
            # A program with tools prints their errors among its words, which are no edit.
            is_log = self.traits.explores or finished.exit_code != 0
            launch.saw(f"{finished.stderr}\n{finished.stdout if is_log else ''}")
            if request.role in ("solve", "tests"):
                await self._stop_if_denied_again(request, launch, finished)
        if finished.exit_code != 0:
            if request.folder:
                self._refuse_if_it_cannot_start(request.folder, finished.exit_code)
            raise _error(finished)
        reply = Reply(finished.stdout, cut_off=process.is_cut(finished.stdout))
        await raise_if_only_a_limit(request, reply.text.strip() or finished.stderr, reply.usage)
        return reply

    async def _stop_if_denied_again(
        self, request: Request, launch: Launch, finished: Completed
    ) -> None:
        """Once may be a model's slip. Twice in a row, it is the program, and no prompt mends it."""
        denials = launch.denials(_ending(finished)) if finished.exit_code != 0 else {}
        is_denied = bool(denials) and (not request.lacks_edit or await request.lacks_edit())
        was_denied, self._was_denied = self._was_denied, is_denied
        if was_denied and is_denied:
            raise AgentError("\n".join(denials.values()), Failure("sandbox_denied"))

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
            # With no suffix, a script may be a verb or a package, and with a space it may be code.
            if file is None and (part == "program" or (Path(path).suffix and " " not in path)):
                raise UsageError(f"The agent's {part} {path!r} was not found. Give its path.")
            unrunnable = file and part == "program" and not os.access(file, os.X_OK)
            if unrunnable and exit_code == NOT_EXECUTABLE:
                raise UsageError(f"The agent's program is not executable. Run `chmod +x {path}`.")


def _files_run_by(command: str) -> Iterator[tuple[str, str, tuple[int, int]]]:
    """The kind, path and span of the command's script and program, from right to left."""
    if opening := OPENING.match(command):
        words = (word.strip("\"'") for word in opening.groups(""))
        program, script = map(os.path.expanduser, words)
        if script and INTERPRETER.fullmatch(Path(program).name):
            yield "script", script, opening.span("script")
        if "/" in program:
            yield "program", program, opening.span("program")


def _ending(finished: Completed) -> str:
    return last_lines(finished.stderr.strip() or finished.stdout)


def _error(finished: Completed) -> AgentError:
    ending = _ending(finished) or "it printed nothing"
    if finished.exit_code == NOT_FOUND:
        failure = Failure("missing_dependency")
    elif finished.exit_code in KILLED or finished.exit_code < 0:
        failure = Failure("other")  # It had no chance to say why.
    else:
        failure = classify(ending)
    return AgentError(f"The command exited with code {finished.exit_code}: {ending}", failure)
