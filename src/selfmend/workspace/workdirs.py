"""The folders in which candidates are written and checked."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from selfmend.core.check import Completed
from selfmend.core.errors import CheckError
from selfmend.core.text import clip
from selfmend.workspace import process, surroundings
from selfmend.workspace.concurrency import in_thread
from selfmend.workspace.dependencies import Dependencies
from selfmend.workspace.disk import explained, renew
from selfmend.workspace.mounts import View
from selfmend.workspace.project import Project
from selfmend.workspace.relocation import Relocation
from selfmend.workspace.sandbox import Sandbox

SETUP_SECONDS = 1800
NO_ROOM = "Free some disk space with `selfmend gc`, or set SELFMEND_HOME to another disk."


class Folder:
    """A `Workdir` with no project behind it."""

    def __init__(self, sandbox: Sandbox, path: Path, scratch: Path, hidden: Sequence[Path]) -> None:
        self.path = path
        self.scratch = scratch
        self.roots: Sequence[Path] = (path,)
        self.env: Mapping[str, str] = sandbox.environment()
        self._sandbox = sandbox
        self._view = View(path, {path: path, scratch: scratch}, hidden=hidden)

    async def run(
        self,
        command: str,
        *,
        timeout: float,
        env: Mapping[str, str] | None = None,
        on_line: Callable[[str], None] | None = None,
    ) -> Completed:
        env = {**self.env, **(env or {})}
        argv = self._sandbox.wrap(self._aimed(command), self._view, env)
        return await process.run(
            argv, cwd=self.path, env=env, timeout=timeout, on_line=on_line, merge_stderr=True
        )

    def _aimed(self, command: str) -> str:
        return command


class WorkingCopy(Folder):
    """A copy of a project. Call `reset` first."""

    def __init__(
        self, project: Project, sandbox: Sandbox, files: Dependencies, setup: str | None
    ) -> None:
        super().__init__(sandbox, files.path, files.layer.with_name("scratch"), [project.home])
        self.roots = (files.path, project.root)
        self.agent_env: Mapping[str, str] = {}
        """Variables to add for an agent's own commands, which are not sandboxed."""
        self._project = project
        self._files = files
        self._setup = setup

    @property
    def missing(self) -> Sequence[str]:
        """Ignored files and folders that are too big to copy, and that checks do not see."""
        return () if self._sandbox.active else tuple(self._files.bulky)

    async def reset(self, snapshot: str) -> None:
        """Hold exactly this snapshot and the dependencies, running setup if they need it."""
        with explained("make a working copy", NO_ROOM):
            if self._setup and not await in_thread(self._files.are_prepared, snapshot, self._setup):
                await self._prepare(snapshot, self._setup)
            await in_thread(self._reset, snapshot, False)

    async def snapshot(self) -> str:
        with explained("read the working copy", "The agent left it unreadable."):
            return await in_thread(self._files.checkout.snapshot)

    def _reset(self, snapshot: str, for_setup: bool) -> None:
        project, files = self._project, self._files
        renew(self.scratch)
        files.reset(snapshot, prepared=bool(self._setup) and not for_setup)
        added = surroundings.variables(project, files)
        self.agent_env = surroundings.agent_variables(self.path, added)
        if self._sandbox.active:
            self._view = surroundings.view(project, files, snapshot, self.scratch, setup=for_setup)
            seen = Relocation({self.path: self._view.cwd})
            added = {name: seen.search_path(value) for name, value in added.items()}
        self.env = self._sandbox.environment() | added

    async def _prepare(self, snapshot: str, setup: str) -> None:
        if (shelf := self._project.shelf) is None:
            await self._set_up(snapshot, setup)
            return
        async with shelf.lock():
            if not await in_thread(self._files.unshelve, shelf, snapshot, setup):
                await self._set_up(snapshot, setup)
                await in_thread(self._files.shelve, shelf)

    async def _set_up(self, snapshot: str, setup: str) -> None:
        await in_thread(self._reset, snapshot, True)
        sandbox = self._sandbox.for_setup()
        env = {**sandbox.environment(), **self.env}
        for name in ("UV_NO_SYNC", "PYTHONDONTWRITEBYTECODE"):
            env.pop(name, None)
        argv = sandbox.wrap(self._files.relocation.command(setup), self._view, env)
        done = await process.run(
            argv, cwd=self.path, env=env, timeout=SETUP_SECONDS, merge_stderr=True
        )
        if done.exit_code:
            late = f"ran past {SETUP_SECONDS // 60} minutes"
            ending = late if done.timed_out else f"exited with code {done.exit_code}"
            raise CheckError(
                f"The setup command `{setup}` {ending}:\n{clip(done.stdout.strip(), 2000)}",
                "Make --setup succeed in a fresh copy of the project. It can install only into "
                "that folder or a virtual environment: try `uv sync`, `npm ci` or "
                "`python3 -m venv .venv && .venv/bin/pip install -e .`.",
            )
        await in_thread(self._files.adopt, snapshot, setup)

    def _aimed(self, command: str) -> str:
        """A command that spells out the project's path, or its environment's, means the copy's."""
        if not self._sandbox.active:
            return self._files.relocation.command(command)
        base = self._files.base
        return Relocation({base: self._files.layer} if base else {}).command(command)
