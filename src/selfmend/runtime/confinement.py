"""Keeps a run's agents from the project, the holdout and the store, and records its protection."""

import asyncio
import os
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from selfmend.core.confinement import Access, Confinement
from selfmend.core.settings import Settings
from selfmend.ledger.log import RunLog
from selfmend.runtime.events import EventStream
from selfmend.runtime.holdout import Holdout, holdouts_of
from selfmend.runtime.protection import record_protection
from selfmend.workspace.carried import is_dependency
from selfmend.workspace.copies import AGENT_CACHE
from selfmend.workspace.credentials import is_dotenv
from selfmend.workspace.disk import is_folder
from selfmend.workspace.mounts import opened_by
from selfmend.workspace.project import Project
from selfmend.workspace.repository import Repository
from selfmend.workspace.sandbox import Isolation, Sandbox, agent_summary, choose_sandbox
from selfmend.workspace.state import home_folder
from selfmend.workspace.toolchains import is_broad
from selfmend.workspace.withheld import credentials, leftovers

MAX_HIDDEN = 1_000
"""Each takes a mount. Past this, all of the project is hidden."""


class RunSandbox:
    def __init__(
        self, log: RunLog, settings: Settings, project: Callable[[], Project], events: EventStream
    ) -> None:
        self._log, self._settings, self._project, self._events = log, settings, project, events
        self._explained: set[Path] = set()

    @cached_property
    def chosen(self) -> Sandbox:
        return choose_sandbox(Isolation.of(self._settings))

    @cached_property
    def _has_files(self) -> bool:
        return bool(self._log.record().spec.get("files", True))

    def require(self) -> None:
        """Stop a run that will need a sandbox, on a machine that has none."""
        if self._has_files:
            _ = self.chosen

    def for_check(self) -> Sandbox:
        self._record(f"Isolation of the check: {self.chosen.summary}")
        return self.chosen

    async def for_agent(self) -> Confinement | None:
        """`None` if the user has turned the sandbox off."""
        sandbox, isolation = self.chosen, self.chosen.isolation
        self._record(f"Isolation of the agent: {agent_summary(sandbox)}")
        if not sandbox.mechanism:
            return None
        project = self._project() if self._has_files else None
        rules = await asyncio.to_thread(self._rules, project)
        granted = isolation.rules(project.root if project else self._log.ledger.root)
        cache = project.state / AGENT_CACHE if project else None
        return Confinement(
            sandbox.mechanism, rules, granted, isolation.env, cache, self._warn, self._explained
        )

    def _warn(self, text: str) -> None:
        self._events.tell(text, warning=True)
        self._record(text)

    def _record(self, note: str) -> None:
        record_protection(self._log.journal, self.chosen.mechanism, note)

    def _rules(self, project: Project | None) -> dict[Path, Access]:
        ledger = self._log.ledger
        hidden = [home_folder(), home_folder() / "projects", ledger.folder, *_database_files()]
        hidden += [path for path in ledger.root.glob("*.env*") if is_dotenv(path.name)]
        # From the run's record, so that it also holds on a worker that shares the machine.
        hidden += map(Path, self._log.record().spec.get("hidden", ()))
        rules: dict[Path, Access] = {}
        if project:
            top = project.inventory().scope.top
            private = list(self._private(project))
            rules[top], is_few = "read", len(private) <= MAX_HIDDEN
            hidden += [project.home, *(private if is_few or is_broad(top) else [top])]
            if project.is_stand_in:  # Its folder is hidden, but the agent may be installed there.
                items = (top / name for name in project.inventory().left_out)
                rules |= dict.fromkeys(filter(is_folder, filter(is_dependency, items)), "read")
        real = (path.resolve() for path in filter(os.path.exists, hidden))
        return rules | dict.fromkeys(filterfalse(is_broad, real), "none")

    def _private(self, project: Project) -> Iterator[Path]:
        """What the agent's copy lacks on purpose, and any other way to it."""
        inventory = project.inventory()
        scope, repository = inventory.scope, inventory.repository
        keys = credentials(inventory)
        yield from (scope.top / key for key in keys if not scope.opens(key, scope.from_root(key)))
        if repository:
            yield from (repository.git_dir, repository.common_dir, *repository.inner_worktrees)
        for holdout in holdouts_of(self._settings, lambda: project, self._log.journal).values():
            files = [project.root / path for path in holdout.hidden.paths]
            yield from (*files, *{file.parent / "__pycache__" for file in files})
            yield project.root / ".pytest_cache"
            yield from map(scope.top.joinpath, leftovers(inventory, holdout.hidden))
            yield from _outside(holdout, self._settings.check or "", scope.top)
            yield from _other_checkouts(repository) if repository else ()


def _outside(holdout: Holdout, check: str, top: Path) -> Iterator[Path]:
    """The data that only the holdout's command names by an absolute path."""
    shared = opened_by(check, [top])
    named = opened_by(holdout.command, [top, *shared], is_holdout=True)
    for path in (path for path in named if not (is_broad(path) or top.is_relative_to(path))):
        yield from (path, path.parent / "__pycache__")


def _other_checkouts(repository: Repository) -> Iterator[Path]:
    return (top for top in repository.worktrees() if top != repository.top and not is_broad(top))


def _database_files() -> list[Path]:
    kind, _, name = os.environ.get("SELFMEND_DB", "").partition(":///")
    return [Path(name + end) for end in ("", "-wal", "-shm") if name and kind.startswith("sqlite")]
