"""`verify`: judges a change that was made elsewhere. It calls no agent and writes nothing."""

import asyncio
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from selfmend.api.home import open_home
from selfmend.api.launch import Launch, Watcher, blocking, start
from selfmend.api.results import Result
from selfmend.api.settings import OR_SET_CHECK, load_settings, require_check
from selfmend.core.durations import format_duration
from selfmend.core.ending import Ending
from selfmend.core.errors import UsageError
from selfmend.core.events import OnEvent
from selfmend.core.settings import Settings
from selfmend.core.verification import VERIFY
from selfmend.refinement import verification
from selfmend.runtime.context import RunContext
from selfmend.workspace import commits
from selfmend.workspace.repository import Repository

FOR_AGENTS = ("agent", "judge", "tests_first", "refactor", "branch", "commit")
NO_COMMIT = "The repository has no commit, so the files were checked and compared with nothing."


@dataclass(frozen=True)
class Subject:
    """Which change is judged."""

    base: str
    """The commit that it was made on. Empty in a repository without one."""
    staged: bool = False
    snapshot: str = ""
    """A snapshot of the files before the change, where those were not the commit's."""


def verify(
    check: str | None = None,
    *,
    dir: str | os.PathLike[str] = ".",  # noqa: A002 - as in `Task`
    base: str | None = None,
    staged: bool = False,
    on_event: OnEvent | None = None,
    **settings: Any,
) -> Result:
    """Judge the uncommitted work in `dir`, or with `base`, all that was done since that commit.

    `staged` leaves out what `git commit` would. `settings` are the command's, as in `allow=[...]`.
    """
    if not isinstance(check, str | None):
        raise UsageError("verify() takes a shell command, as in verify('pytest -q').")
    given = {**settings, "check": check}
    return blocking(judge(dir, given, Watcher(on_event), base=base, staged=staged))


async def judge(
    directory: str | os.PathLike[str],
    given: Mapping[str, Any],
    watcher: Watcher,
    *,
    base: str | None = None,
    staged: bool = False,
) -> Result:
    with open_home(directory) as home:
        repository = repository_of(home.root)
        ref = "HEAD" if base is None else base
        tip = commits.commit_of(repository, ref)
        subject = Subject(
            commits.fork_point(repository, ref) if tip or ref != "HEAD" else "", staged
        )
        settings = settings_at(home.root, tip, given)
        return await start(home, launch(subject, settings), watcher)


def repository_of(root: Path) -> Repository:
    if repository := Repository.around(root):
        return repository
    raise UsageError(
        f"{root} is in no git repository, so there is nothing to compare its files with. "
        "Commit them as they were before the change."
    )


def settings_at(root: Path, commit: str, given: Mapping[str, Any]) -> Settings:
    """With the project's file as the commit has it: a change cannot choose how it is judged."""
    read = partial(commits.committed_file, repository_of(root), commit) if commit else None
    settings = load_settings(root, given, read=read, but=FOR_AGENTS)
    hint = f"{OR_SET_CHECK} That file is read from the base, so commit it first."
    require_check(settings, root, hint)
    return settings


def relaunch(spec: Mapping[str, Any], settings: Settings) -> Launch:
    """Judges the files as they are now, against the same base."""
    return launch(Subject(spec["base"], spec["staged"], spec["snapshot"]), settings)


def launch(subject: Subject, settings: Settings) -> Launch:
    async def work(run: RunContext) -> Ending:
        with run.events.step(VERIFY, "Taking a snapshot of the project"):
            base, snapshot = await asyncio.to_thread(_snapshots, run, subject)
        ending = await verification.verify(run, str(settings.check), base, snapshot)
        is_compared = subject.base or subject.snapshot
        return ending if is_compared else replace(ending, notes=(NO_COMMIT, *ending.notes))

    what = "staged change" if subject.staged else "change"
    since = f" since {subject.base[:12]}" if subject.base else ""
    title = f"Verify the {what}{since} with `{settings.check}`"
    limits = f"no agent, and {format_duration(settings.max_time)} in all"
    return Launch(
        VERIFY, title, asdict(subject), settings, work, keeps_refusal=False, limits=limits
    )


def _snapshots(run: RunContext, subject: Subject) -> tuple[str, str]:
    """The files without the change, and with it."""
    store, snapshot, inventory = run.project.store, run.project.snapshot(), run.project.inventory()
    if inventory.repository is None:
        raise UsageError(f"Git tracks nothing of {run.project.root}, so it has no base.")
    if subject.staged:
        snapshot = commits.snapshot_of_index(store, inventory)
    base = subject.snapshot or snapshot
    if subject.base and not subject.snapshot:
        base = commits.snapshot_of_commit(store, inventory, subject.base)
    for one in (base, snapshot):
        store.keep(run.id, one)
    return base, snapshot
