"""Begins a round: snapshots the user's files and takes the baseline, before anything is spent."""

import asyncio
import shlex
from dataclasses import replace
from functools import partial

from selfmend.checks.combined import all_commands_of, as_check, commands_of, members
from selfmend.checks.command import Command
from selfmend.checks.grading import NOT_INSTALLED
from selfmend.checks.judge import Judge
from selfmend.checks.metric import Metric
from selfmend.core.check import Check
from selfmend.core.errors import UsageError
from selfmend.core.events import BaselineTaken
from selfmend.core.job import Job
from selfmend.core.text import clip
from selfmend.delivery import writes
from selfmend.refinement import targeting, unapplied
from selfmend.runtime.context import RunContext
from selfmend.runtime.holdout import UnknownHoldoutError
from selfmend.runtime.rounds import NOT_YET_JUDGED, Round, latest_rounds
from selfmend.workspace.unsaved import hook_paths, unsaved_files
from selfmend.workspace.withheld import Hidden


def as_checked(job: Job, siblings: tuple[str, ...]) -> Job:
    """The job with its commands started in its folder, and its judge and siblings' checks added."""
    checks = [_started_in(job.folder, check) for check in members(job.check)]
    checks += map(Command, siblings)
    if checks and job.options.judge and Judge(job.options.judge) not in checks:
        checks.append(Judge(job.options.judge))
    return replace(job, check=as_check(checks) if checks else None)


def _started_in(folder: str, check: Check) -> Check:
    start = f"cd {shlex.quote(folder)} && "
    if folder and isinstance(check, Metric):
        return replace(check, cmd=start + check.cmd)
    return Command(start + check.traits.command) if folder and check.traits.command else check


async def open_round(
    run: RunContext, job: Job, number: int, siblings: tuple[str, ...] = ()
) -> Round:
    """A round on the files as they are now. It is not saved, and has no baseline yet."""
    job = as_checked(job, siblings)
    commands = commands_of(job.check)
    round_ = Round(
        job.node,
        number,
        job.revision,
        commands=commands,
        siblings=siblings,
        answers=len(job.answers),
    )
    if not job.files:
        parts = tuple(NOT_YET_JUDGED for _ in members(job.check))
        return replace(round_, baseline=replace(NOT_YET_JUDGED, parts=parts if parts[1:] else ()))
    async with run.project.write_lock():
        with run.events.step(job.node, "Taking a snapshot of the project"):
            project = await unapplied.files(run)
        moves_seen = len(writes.recorded(run.log))
    if job.folder and not _has_folder(run, project, job.folder):
        raise UsageError(f"{job.node}: the project has no folder {job.folder!r}.")
    return await round_on(run, job, replace(round_, moves_seen=moves_seen), project)


async def round_on(run: RunContext, job: Job, round_: Round, project: str) -> Round:
    """The round with the snapshot `project` as its files."""
    origin = await _without_holdout(run, job, project)
    unsaved, hooks = await asyncio.to_thread(_known_from_git, run, project)
    round_ = replace(round_, unsaved=unsaved, hooks=hooks)
    for snapshot in {project, origin, unsaved}:
        await asyncio.to_thread(run.project.store.keep, run.id, snapshot)
    return replace(round_, project=project, origin=origin)


def _has_folder(run: RunContext, project: str, folder: str) -> bool:
    """On disk, where it may be empty, or in an edit that is not applied."""
    inside = (path.startswith(f"{folder}/") for path in run.project.store.files(project))
    return (run.project.root / folder).is_dir() or any(inside)


async def with_baselines(run: RunContext, job: Job, round_: Round) -> Round:
    if not round_.has_files:
        return round_
    round_ = await starting_from(run, as_checked(job, round_.siblings), round_, round_.origin)
    for note in round_.baseline.notes:  # What the user can mend is worth hearing before the spend.
        if note.endswith(NOT_INSTALLED):
            run.events.tell(note, warning=True)
    if job.check and (own := run.checks.holdout_of(job.node)):
        holdout = Command(own.command)
        unseen = await run.preflight.baseline(job.node, holdout, round_.project, place="private")
        shared = job.shares_holdout and not unseen.passed
        commands = round_.commands if shared else (*round_.commands, holdout.cmd)
        round_ = replace(round_, holdout_baseline=unseen, commands=commands, shares_holdout=shared)
    return round_


async def starting_from(run: RunContext, job: Job, round_: Round, start: str) -> Round:
    if job.check is None:
        return replace(round_, start=start)
    baseline = await run.preflight.baseline(job.node, job.check, start, task=job.task)
    baseline = await targeting.waive(run, job, round_, start, baseline)
    run.events.emit(BaselineTaken(job.node, baseline.score, baseline.feedback))
    return replace(round_, start=start, baseline=baseline)


def _known_from_git(run: RunContext, project: str) -> tuple[str, tuple[str, ...]]:
    """A round's `unsaved` and `hooks`. They travel with it, since a worker has no repository."""
    store, inventory = run.project.store, run.project.inventory()
    # What the run has written is not the user's work, unless the file held some before.
    own = {path for write in writes.in_effect(run.log) for path in write.paths}
    for link in unapplied.pending(run.log):
        own.update(change.path for change in store.changes(link.before, link.after))
    if own and (first := latest_rounds(run.log)[0].unsaved):
        own -= store.tree(first).files.keys()
    return unsaved_files(store, inventory, project, but=own), hook_paths(inventory)


async def _without_holdout(run: RunContext, job: Job, project: str) -> str:
    if not (holdouts := run.checks.holdouts):
        return project
    own, hidden = run.checks.holdout_of(job.node), Hidden()
    lease = partial(run.checks.working_copy, job.node, project, "private")
    for holdout in holdouts.values():
        try:
            with run.events.step(job.node, "Finding the holdout's files"):
                if own and own.command == holdout.command:
                    hidden |= await holdout.find(project, all_commands_of(job.check), lease)
                else:
                    hidden |= await holdout.find_once(project, lease)
        except UnknownHoldoutError:
            # If the holdout cannot run as it does at home, that is the thing to say.
            check = Command(holdout.command)
            await run.preflight.baseline(job.node, check, project, place="private")
            raise
    if hidden.paths:
        run.events.tell(f"Hidden from the agent: {clip(', '.join(hidden.paths), 300)}")
    files = filter(hidden.holds, run.project.store.files(project))
    return await asyncio.to_thread(run.project.store.write, project, dict.fromkeys(files))
