"""What Claude Code and Codex share: a program that takes a prompt and streams JSON events."""

import asyncio
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from selfmend.backends.clients.stream import Stream
from selfmend.core.backend import OnProgress, Reply, Request
from selfmend.core.check import Completed
from selfmend.core.errors import UsageError
from selfmend.workspace import process


@dataclass(frozen=True)
class ClientCommand:
    arguments: Sequence[str]
    env: Mapping[str, str]
    prompt: str


class Client(ABC):
    """The user's own coding program, run once for each request with their login and settings."""

    program: ClassVar[str]
    package: ClassVar[str]
    modes: ClassVar[tuple[str, ...]]
    stream: ClassVar[type[Stream]]

    def __init__(self, model: str | None = None) -> None:
        self.model = model

    @property
    def name(self) -> str:
        return f"{self.program}:{self.model}" if self.model else self.program

    @classmethod
    def how_to_install(cls) -> str:
        return f"install it with `npm install -g {cls.package}`, then {cls.stream.how_to_log_in}"

    async def prepare(self, on_progress: OnProgress) -> None:
        self._locate()

    async def ask(self, request: Request, on_progress: OnProgress) -> Reply:
        self._validate(request)
        stream = self.stream(request, on_progress)
        with tempfile.TemporaryDirectory(prefix="selfmend-", ignore_cleanup_errors=True) as name:
            scratch = Path(name)
            (empty := scratch / "empty").mkdir()
            folder = request.folder or empty
            env = {**os.environ, **(request.env or {}), "PWD": str(folder)}
            launch = self.launch(request, env, scratch)
            completed = await self._run(request.launcher, launch, folder, stream)
        return stream.reply(completed)

    async def close(self) -> None:
        return

    @abstractmethod
    def launch(self, request: Request, env: Mapping[str, str], scratch: Path) -> ClientCommand:
        """How to start the program. Files that its arguments name go in `scratch`."""

    async def _run(
        self, launcher: Sequence[str], launch: ClientCommand, folder: Path, stream: Stream
    ) -> Completed | None:
        """Run the program to its end, or return `None` once the stream reaches a limit."""
        running = asyncio.ensure_future(
            process.run(
                [*launcher, self._locate(), *launch.arguments],
                cwd=folder,
                env=launch.env,
                stdin=launch.prompt,
                on_line=stream.feed,
            )
        )
        stream.halted.add_done_callback(lambda _: running.cancel())
        try:
            await asyncio.wait([running])
        finally:
            if running.cancel():  # The caller gave up, and must not go on before the program ends.
                await asyncio.wait([running])
        return None if running.cancelled() else running.result()

    def _locate(self) -> str:
        # Not the request's PATH: that leads into the working copy, which agents write.
        if found := shutil.which(self.program):
            return str(Path(found).absolute())
        raise UsageError(f"`{self.program}` is not on PATH: {self.how_to_install()}.")

    def _validate(self, request: Request) -> None:
        mode, turns = request.permissions.mode, request.permissions.max_turns
        if mode is not None and mode not in self.modes:
            modes = ", ".join(self.modes)
            raise UsageError(f"{self.stream.title} has no mode {mode!r}. Use one of: {modes}.")
        if turns is not None and turns < 1:
            raise UsageError(f"A turn limit must be at least 1, not {turns}.")
