"""`--branch` and `--commit`: a run that finishes delivers its edits as one commit."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from selfmend.api.descriptions import commit_message
from selfmend.api.edits import attempt_of, edits_of, failures_of
from selfmend.api.home import Home
from selfmend.api.results import result_of
from selfmend.core.ending import FINISHED, Ending
from selfmend.core.errors import UsageError
from selfmend.core.job import Edit
from selfmend.core.text import clip, first_line, some_of
from selfmend.core.tree import is_lone_task
from selfmend.delivery import records, writes
from selfmend.delivery.commits import MAX_NAMED, Commits
from selfmend.delivery.merges import what_fails
from selfmend.refinement import unapplied
from selfmend.refinement.regressions import verdict_on_project
from selfmend.runtime.context import RunContext
from selfmend.workspace.commits import commit_of
from selfmend.workspace.committer import CommitError
from selfmend.workspace.repository import Repository

KINDS = ("fix", "optimize", "build", "run")


async def around(home: Home, run: RunContext, work: Callable[[], Awaitable[Ending]]) -> Ending:
    """Refuse before any spend what cannot be committed, do the work, and commit it."""
    if not _is_wanted(run):
        return await work()
    await require_possible(run)
    if (ending := await work()).status not in FINISHED:
        return ending
    try:
        await commit(home, run, ending)
    except CommitError as error:
        return replace(ending, status="human_needed", recommendation=str(error))
    return ending


def note_base(run: RunContext) -> None:
    if not records.base_of(run.log) and (repository := Repository.around(run.log.ledger.root)):
        run.journal.put(records.BASE, commit_of(repository, "HEAD") or None)


async def require_possible(run: RunContext) -> None:
    if _is_wanted(run):
        await (await asyncio.to_thread(Commits, run)).require_possible()


async def commit(home: Home, run: RunContext, ending: Ending | None = None) -> None:
    """Commit what the settings ask for. `ending` is that of a run which has not recorded one."""
    if not (_is_wanted(run) and (edits := _edits(run))):
        return
    for edit in {edit.node: edit for edit in edits}.values():
        if not (attempt := attempt_of(run.log, edit)).accepted:
            raise CommitError(
                f"Attempt {attempt.iteration} of {edit.node} is in your files and did not pass, so "
                f"nothing was committed. `selfmend undo {run.id}` takes it back."
            )
    result = result_of(home, run.log)
    if ending:
        said = home.redactor.redact(ending.recommendation)
        result = replace(result, status=ending.status, recommendation=said)
    shortfall = partial(_shortfall, run, edits, [one.name for one in result.fixed if one.is_test])
    try:
        async with run.project.lock():
            await asyncio.to_thread(run.project.snapshot)
            commits = Commits(run)
            await commits.require_possible()
            await commits.make(edits, commit_message(result), shortfall)
    except (CommitError, UsageError) as error:
        where = "is in your files" if result.applied else "is kept"
        flag = " --branch NAME" if run.settings.branch else " --commit"
        raise CommitError(
            f"The work passed and {where}, but nothing was committed. "
            f"{clip(home.redactor.redact(str(error)), 2_000)}\n"
            f"Then `selfmend resume {run.id}{flag}` commits it."
        ) from error


async def take_back(run: RunContext) -> list[str]:
    """Remove the run's commits or branches, and say what became of each."""
    if not (records.commits_of(run.log) or records.commits_of(run.log, "begun")):
        return []
    async with run.project.lock():
        await asyncio.to_thread(run.project.snapshot)
        return await Commits(run).take_back()


def _is_wanted(run: RunContext) -> bool:
    if not (run.settings.branch or run.settings.commit):
        return False
    record = run.log.record()
    if run.settings.branch and not record.spec.get("files", True):
        raise UsageError("`branch` needs a task with `dir`.")
    return record.kind in KINDS and record.spec.get("files", True)


def _edits(run: RunContext) -> list[Edit]:
    """A branch gets all that passed. The current branch gets only what is in the user's files."""
    if not run.settings.branch:
        return [write.edit for write in writes.in_effect(run.log) if write.edit]
    failures, undone = failures_of(run.log), writes.undone_rounds(run.log)
    passed = [edit for edit in edits_of(run.log) if edit not in failures]
    if not is_lone_task(run.log.record().kind):
        # A task that was dropped from the plan may have left a pass that was held in doubt.
        delivered = {one.edit for one in writes.recorded(run.log)}
        delivered |= {link.edit for link in unapplied.chain(run.log)}
        passed = [edit for edit in passed if edit in delivered]
    return [edit for edit in passed if (edit.node, edit.round) not in undone] or passed


async def _shortfall(
    run: RunContext, edits: Sequence[Edit], fixed: Sequence[str], files: str
) -> str:
    """What is wrong when the edits' checks run on these files, which are the commit's."""
    last, store = edits[-1], run.project.store
    if not edits[1:] and files == store.merge(last.origin, last.project, last.snapshot):
        return ""  # These are the very files that passed.
    owners = {command: edit.node for edit in edits for command in edit.commands}
    passed: set[str] = set()
    for command, node in owners.items():
        verdict = await verdict_on_project(run, node, command, files)
        if not verdict.passed:
            return f"Without it, `{first_line(command)}` fails. {what_fails(verdict)}".strip()
        passed.update(verdict.tests)
    missing = [test for test in fixed if test not in passed] if owners else []
    return f"It lacks the tests {some_of(missing, MAX_NAMED)}." if missing else ""
