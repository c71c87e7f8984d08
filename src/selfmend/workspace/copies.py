"""The folders in which candidates are written and checked.

Working copies are pooled outside the project, since reusing one is far quicker than making one.
"""

import hashlib
import itertools
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path

from selfmend.core.check import Completed
from selfmend.core.confinement import Access
from selfmend.core.errors import CheckError
from selfmend.core.text import clip
from selfmend.workspace import process
from selfmend.workspace.candidates import Captured, Screen, capture
from selfmend.workspace.concurrency import in_thread, try_lock
from selfmend.workspace.disk import explained, remove
from selfmend.workspace.manifests import is_manifest
from selfmend.workspace.mounts import View
from selfmend.workspace.placement import Placement, top_in
from selfmend.workspace.project import Project
from selfmend.workspace.quotes import concealer
from selfmend.workspace.sandbox import Sandbox, Unconfined, Wrapped, choose_sandbox
from selfmend.workspace.setups import Setup, SetupCache
from selfmend.workspace.store import check_path
from selfmend.workspace.surroundings import CopyOptions, Surroundings, surroundings_of
from selfmend.workspace.venvs import site_folders
from selfmend.workspace.withheld import Hidden

KEPT_COPIES = 4
AGENT_CACHE = "agent-cache"
SHARED = ("setups", "history", AGENT_CACHE)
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
        merge_stderr: bool = True,
    ) -> Completed:
        env = {**self.env, **(env or {})}
        with self._arguments(self._sandbox, command, env) as argv:
            return await process.run(
                argv,
                cwd=self.path,
                env=env,
                timeout=timeout,
                on_line=on_line,
                merge_stderr=merge_stderr,
            )

    def _arguments(self, sandbox: Sandbox, command: str, env: Mapping[str, str]) -> Wrapped:
        return sandbox.wrap(command, self._view, env)


class WorkingCopy(Folder):
    """A copy of a project. Call `reset` or `reset_for_agent` first."""

    def __init__(
        self,
        project: Project,
        sandbox: Sandbox,
        slot: Path,
        *,
        setup: str | None,
        setups: Path,
        hidden: Hidden | None,
    ) -> None:
        """`setups` is the folder that keeps what the `setup` command builds."""
        scope = project.inventory().scope
        path = top_in(slot, scope) / scope.prefix
        super().__init__(sandbox, path, slot / "scratch", [project.home])
        self.roots = (path, project.root)
        self.agent_env: Mapping[str, str] = {}
        """Variables to add for an agent's own commands."""
        self._project, self._slot, self._hidden = project, slot, hidden
        self._setup, self._setups = setup, setups
        self._placement: Placement

    @property
    def launcher(self) -> tuple[str, ...]:
        """The arguments to put before an agent's command, so that it sees the dependencies."""
        return self._placement.launcher

    @property
    def reach(self) -> dict[Path, Access]:
        """What an agent's sandbox must allow, so that it can work here."""
        return self._placement.reach()

    @property
    def missing(self) -> Sequence[str]:
        """Ignored files and folders that are too big to copy, and that checks do not see."""
        return tuple(map(self._placement.scope.from_root, self._placement.missing))

    @property
    def ignored(self) -> frozenset[str]:
        """The absolute paths of the files that are here beside the snapshot. No model sees them."""
        placement = self._placement
        return frozenset(f"{placement.top}/{name}" for name in placement.checkout.carried_files)

    def files(self) -> dict[str, str]:
        """The absolute path of each file but the dependencies, by its path from the project."""
        checkout, scope = self._placement.checkout, self._placement.scope
        names = [*checkout.files, *checkout.own_carried_files]
        return {scope.from_root(name): f"{checkout.top}/{name}" for name in names}

    async def concealer(self, *output: str) -> Callable[[str], str]:
        """What takes the text of ignored files out of this output of its commands."""
        return await in_thread(concealer, "\n".join(output), self._placement.checkout)

    async def reset(self, snapshot: str) -> None:
        """Make this a copy of the user's folder at `snapshot`, running setup if that is needed."""
        await self._reset(snapshot, snapshot, for_agent=False)

    async def reset_for_agent(self, snapshot: str, start: str) -> None:
        """Like `reset`, without credentials, and with a git history that begins at `start`."""
        await self._reset(snapshot, start, for_agent=True)

    async def capture(self, screen: Screen | None = None) -> Captured:
        """The copy's files as a candidate."""
        with explained("read the working copy", "The agent left it unreadable."):
            return await in_thread(capture, self._placement.checkout, screen)

    async def _reset(self, snapshot: str, head: str, *, for_agent: bool) -> None:
        with explained("make a working copy", NO_ROOM):
            setup = await self._set_up(snapshot, self._setup) if self._setup else None
            around = self._surroundings(for_agent=for_agent)
            await in_thread(self._place, around, snapshot, head, setup)

    def _surroundings(self, *, for_agent: bool) -> Surroundings:
        sandbox = self._sandbox
        options = CopyOptions(
            for_agent=for_agent,
            sandboxed=sandbox.mechanism == "bubblewrap" and not for_agent,
            may_mount=sandbox.isolation.mode != "off",
            hidden=self._hidden,
        )
        return surroundings_of(self._project, self._project.inventory(), options)

    def _place(self, around: Surroundings, snapshot: str, head: str, setup: Setup | None) -> None:
        self._placement = placement = Placement(self._project, around, self._slot, snapshot, setup)
        placement.write(head, for_setup=bool(self._setup) and setup is None)
        if around.options.for_agent:
            self.agent_env = placement.agent_variables()
        else:
            self.env = placement.check_variables(self._sandbox.environment())
        if self._sandbox.mechanism and not around.options.for_agent:
            self._view = placement.view()

    @contextmanager
    def _arguments(
        self, sandbox: Sandbox, command: str, env: Mapping[str, str]
    ) -> Iterator[list[str]]:
        with sandbox.wrap(self._placement.relocate_command(command), self._view, env) as argv:
            yield [*self.launcher, *argv]

    async def _set_up(self, snapshot: str, command: str) -> Setup:
        cache, around = SetupCache(self._setups), self._surroundings(for_agent=False)
        key, in_view = await in_thread(self._inputs_of_setup, around, snapshot, command)
        if found := await in_thread(cache.find, key, in_view):
            return found
        async with cache.lock():
            if found := await in_thread(cache.find, key, in_view):
                return found
            await in_thread(self._place, around, snapshot, snapshot, None)
            await self._run_setup(command)
            made = await in_thread(self._placement.made)
            return await in_thread(cache.add, key, in_view, self._slot, *made)

    def _inputs_of_setup(
        self, around: Surroundings, snapshot: str, command: str
    ) -> tuple[str, set[str]]:
        """A key for all that decides what setup installs, and the paths that it can see."""
        files, top = self._project.store.tree(snapshot).files, around.inventory.scope.top
        manifests = sorted(item for item in files.items() if is_manifest(item[0]))
        # What setup made lies over the user's dependencies, and fits them only as they were.
        beneath = [*around.dependencies, *filter(is_manifest, sorted(around.carried.names))]
        paths = [*(top / name for name in beneath), *filter(None, [around.venv])]
        paths += [site for path in paths for site in site_folders(path)]
        times = [(str(path), path.stat().st_mtime_ns) for path in paths if path.exists()]
        conditions = (around.options.sandboxed, around.can_mount, self._sandbox.isolation)
        key = hashlib.sha256(ascii((command, conditions, manifests, times)).encode())
        return key.hexdigest()[:16], {*files, *around.carried.names}

    async def _run_setup(self, command: str) -> None:
        opened = self._sandbox.isolation.for_setup()
        sandbox = choose_sandbox(opened) if self._sandbox.mechanism else Unconfined(opened)
        env = self._placement.check_variables(sandbox.environment())
        env.pop("UV_NO_SYNC", None)
        with self._arguments(sandbox, command, env) as argv:
            done = await process.run(
                argv, cwd=self.path, env=env, timeout=SETUP_SECONDS, merge_stderr=True
            )
        if done.exit_code:
            late = f"ran past {SETUP_SECONDS // 60} minutes"
            ending = late if done.timed_out else f"exited with code {done.exit_code}"
            output = clip(done.stdout.strip(), 2000)
            conceal = await self.concealer(command, output)
            raise CheckError(
                f"The setup command `{command}` {ending}:\n{conceal(output)}",
                "Make --setup succeed in a fresh copy of the project. It can install only into "
                "that folder or a virtual environment: try `uv sync`, `npm ci` or "
                "`python3 -m venv .venv && .venv/bin/pip install -e .`.",
            )


@asynccontextmanager
async def lease(
    project: Project,
    sandbox: Sandbox,
    *,
    setup: str | None = None,
    fresh: bool = False,
    hidden: Hidden | None = None,
) -> AsyncIterator[WorkingCopy]:
    """A copy that nobody else holds, in any process. A `fresh` one starts from nothing."""
    with _free_slot(project, "fresh" if fresh else "pooled") as (slot, number):
        try:
            with explained("make a working copy", NO_ROOM):
                if fresh:
                    await in_thread(remove, slot)  # Its last holder may have been killed.
                slot.mkdir(exist_ok=True)
                await in_thread(project.inventory)
            # Setup runs a candidate's code, so a fresh copy does not trust what another's built.
            owner = slot if fresh and not project.is_stand_in else project.state
            yield WorkingCopy(
                project, sandbox, slot, setup=setup, setups=owner / "setups", hidden=hidden
            )
        finally:
            if fresh or number >= KEPT_COPIES:
                await in_thread(remove, slot)


def prune(state: Path) -> int:
    """Delete the copies that nobody holds in a project's state, and say how many there were."""
    with ExitStack() as stack:
        locks = list(state.glob("copies/*.lock"))
        idle = [lock.with_suffix("") for lock in locks if stack.enter_context(try_lock(lock))]
        slots = [slot for slot in idle if slot.exists()]
        shared = [*state.glob("setups/*/notes"), *(state / name for name in SHARED)]
        for path in [*slots, *(shared if len(idle) == len(locks) else ())]:
            remove(path)
    return len(slots)


@asynccontextmanager
async def blank(sandbox: Sandbox, files: Mapping[str, str]) -> AsyncIterator[Folder]:
    """A temporary folder that holds `files`, for a task without a project."""
    top = Path(tempfile.mkdtemp(prefix="selfmend-")).resolve()
    try:
        state = [Path(home) for home in [os.environ.get("SELFMEND_HOME")] if home]
        folder = Folder(sandbox, top / "work", top / "scratch", hidden=state)
        folder.path.mkdir()
        folder.scratch.mkdir()
        for name, text in files.items():
            path = folder.path / check_path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode(errors="replace"))
        yield folder
    finally:
        await in_thread(remove, top)


@contextmanager
def _free_slot(project: Project, kind: str) -> Iterator[tuple[Path, int]]:
    pool = project.state / "copies"
    pool.mkdir(exist_ok=True)
    for number in itertools.count():
        with try_lock(pool / f"{kind}-{number}.lock") as held:
            if held:
                yield pool / f"{kind}-{number}", number
                return
