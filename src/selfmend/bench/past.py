"""The project as it was at a past commit, with today's dependencies and nothing else of today's."""

import re
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, NoReturn

from selfmend.bench.history import History, is_fix
from selfmend.bench.installed import installed_copies
from selfmend.core.errors import UsageError
from selfmend.workspace.carried import is_dependency
from selfmend.workspace.commits import snapshot_of_commit
from selfmend.workspace.credentials import is_dotenv
from selfmend.workspace.git import HERE, GitError, git, line, records
from selfmend.workspace.inventory import SUBMODULE, Inventory, Scope
from selfmend.workspace.project import Project
from selfmend.workspace.store import EMPTY, Store

_METADATA = re.compile(r"(?:^|/)(?:_*version_*\.py|[^/]+\.egg-info)$")
"""What installing a package leaves among its source, and it cannot be imported without."""


class Snapshots(NamedTuple):
    task: str
    """The commit with its fix taken back: the parent's source, and the commit's tests."""
    fixed: str


class PastProject(Project):
    """Has the path of the user's project, so that their environment serves it, and its own state.

    Its store holds only the snapshots that it was given, and its copies have a history of one
    commit. No other run has used those copies, or the caches beside them.
    """

    def __init__(self, past: "Past", state: Path, snapshots: Sequence[str]) -> None:
        """The first of the snapshots stands for the user's files."""
        today = past.project
        super().__init__(today.root, today.home)
        state.mkdir(parents=True, exist_ok=True)
        self.state, self.store, self.is_stand_in = state, Store(state / "store"), True
        for snapshot in snapshots:
            _copy_tree(today.store.path, snapshot, self.store, HERE)
        inventory, now = past.inventory, time.time_ns()
        tree = self.store.from_above(snapshots[0], inventory.scope.prefix)
        files = self.store.tree(tree).files
        self._past = replace(
            inventory,
            repository=None,
            snapshot=snapshots[0],
            tree=tree,
            attributes={path: (int(mode, 8), now) for path, (mode, _) in files.items()},
            taken_at=now,
            left_out=past.carried,
            submodules=(),
            empty_submodules=(),
            checkouts=(),
            tracked_links=self.store.tree(tree).links,
            is_saved=True,
        )
        self.kept_from_agents = self.kept_from_checks = past.copies_within

    def inventory(self) -> Inventory:
        return self._past

    def move(self, *_: object, **__: object) -> NoReturn:
        raise AssertionError("A bench delivers nothing.")


class Past:
    def __init__(self, project: Project, history: History) -> None:
        self.project, self.history = project, history

    @cached_property
    def inventory(self) -> Inventory:
        """Of the user's files today."""
        if (inventory := self.project.inventory()).repository is None:
            raise UsageError(f"Git tracks nothing of {self.project.root}, so it has no past.")
        return inventory

    @cached_property
    def carried(self) -> list[str]:
        """The ignored items that a task gets. Any other, such as dist/, may hold its fix."""
        top, names = self.inventory.scope.top, self.inventory.left_out
        return [n for n in names if is_dependency(top / n) or is_dotenv(n) or _METADATA.search(n)]

    @cached_property
    def copies(self) -> list[Path]:
        scope, store = self.inventory.scope, self.project.store
        folders = list(filter(is_dependency, map(scope.top.joinpath, self.carried)))
        return installed_copies(store, self.inventory.snapshot, scope.root, scope.top, folders)

    @property
    def copies_within(self) -> list[str]:
        top = self.inventory.scope.top
        return [one.relative_to(top).as_posix() for one in self.copies if one.is_relative_to(top)]

    @cached_property
    def future(self) -> list[Path]:
        """Every known place on this machine that has later versions of the project's files."""
        repository = self.history.repository
        checkouts = [repository.top, *self.history.other_checkouts()]
        objects = [repository.git_dir, repository.common_dir, *repository.object_folders]
        lenders = [one.parent.parent for one in objects if one.parts[-2:] == (".git", "objects")]
        return sorted({path.resolve() for path in (*checkouts, *objects, *lenders, *self.copies)})

    def snapshots(self, commit: str, parent: str) -> Snapshots:
        store, fixed, before = self.project.store, self.snapshot(commit), self.snapshot(parent)
        changed = (change.path for change in store.changes(before, fixed))
        own = (path for path in changed if is_fix(path) and not path.startswith("../"))
        return Snapshots(store.overlay(fixed, before, own), fixed)

    def snapshot(self, commit: str) -> str:
        """It includes the repository around a subfolder, since today's may not fit that commit."""
        store, scope, tree = self.project.store, self.inventory.scope, EMPTY
        with suppress(GitError):  # Then the files are stored one by one, which says what is amiss.
            tree = self._tree_of(commit)
        whole = replace(self.inventory, scope=Scope(scope.top, scope.top, ()), tree=tree)
        return store.from_within(snapshot_of_commit(store, whole, commit), scope.prefix)

    def without(self, snapshot: str, paths: Collection[str]) -> str:
        return self.project.store.edit(snapshot, dict.fromkeys(paths))

    def _tree_of(self, commit: str) -> str:
        repository, store = self.history.repository, self.project.store
        tree = line(repository.ask("rev-parse", f"{commit}^{{tree}}"))
        _copy_tree(repository.top, tree, store, {})
        rows = (row.split("\t", 1) for row in records(store.git("ls-tree", "-rz", tree)))
        unfit = [path for about, path in rows if about.startswith(SUBMODULE) or is_dotenv(path)]
        return self.without(tree, unfit)


def _copy_tree(source: Path, tree: str, store: Store, env: dict[str, str]) -> None:
    command = ("pack-objects", "-q", "--revs", "--stdout", "--window=0")
    pack = git(*command, cwd=source, stdin=f"{tree}\n".encode(), env=env)
    store.git("unpack-objects", "-q", stdin=pack)
