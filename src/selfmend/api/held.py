"""Applies the edits that a run has held, if all that the run proved stays true of the merge."""

from collections.abc import Sequence
from contextlib import chdir
from functools import partial

from selfmend.api.edits import attempt_of
from selfmend.checks.combined import members
from selfmend.core.check import Check, Verdict
from selfmend.core.errors import CheckError, MergeFailsCheckError, SelfmendError
from selfmend.core.job import Edit
from selfmend.core.text import first_line
from selfmend.core.tree import is_lone_task
from selfmend.delivery.applier import Applier
from selfmend.delivery.merges import tolerating, what_fails
from selfmend.refinement import regressions
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import NOT_YET_JUDGED
from selfmend.runtime.waivers import of_run
from selfmend.workflow import goals, stamps
from selfmend.workflow.context import RunView
from selfmend.workflow.groups import Supervisor
from selfmend.workflow.pins import Pins
from selfmend.workflow.rendering import render


async def apply_all(run: RunContext, edits: Sequence[Edit]) -> Sequence[str]:
    """Write these edits in their order, or none of them. Returns the paths that changed."""
    unproven = [edit for edit in edits if not attempt_of(run.log, edit).accepted]
    try:
        return await Applier(run).deliver_all(edits, unproven, partial(_verify_plan, run))
    except MergeFailsCheckError as error:
        raise SelfmendError(
            f"{error}\nNothing was written. Mend or set aside your changes since the run, then "
            f"`selfmend apply {run.id}`. Or start a new run on the files as they are now. "
            f"`selfmend diff {run.id}` prints the edits as a patch."
        ) from error


async def _verify_plan(run: RunContext, current: str, merged: str) -> None:
    """What a plan must keep true beyond its tasks' own checks."""
    if is_lone_task(run.log.record().kind):
        return
    if command := run.settings.check:
        await _require_no_regression(run, command, current, merged)
    for check in members(await _met_goal(run)):
        if check.traits.agent or check.traits.metric:
            continue  # Applying asks no model and measures nothing.
        try:
            verdict = await _on_merge(run, check, current, merged)
        except CheckError as error:
            raise MergeFailsCheckError(check.label, str(error)) from error
        if not verdict.passed:
            raise MergeFailsCheckError(check.label, what_fails(verdict))


async def _require_no_regression(run: RunContext, command: str, current: str, merged: str) -> None:
    verdict_on = partial(regressions.verdict_on_project, run, "", command)
    if not (after := await verdict_on(merged)).passed:
        before, waivers = await verdict_on(current), of_run(run.log, "", command)
        if lost := regressions.regression(command, before, after, waivers):
            raise MergeFailsCheckError(command, first_line(lost.feedback, 1_000))


async def _met_goal(run: RunContext) -> Check | None:
    """The plan's goal, if it has passed. Until then, it is for `resume` to judge."""
    if not goals.was_met(run.journal):
        return None
    version = stamps.version_played(run.journal) or ""
    if pinned := Pins(run.journal, run.log.ledger.codec, version).pin(goals.GOAL, None):
        return pinned
    from selfmend.api.plans import Source  # Part of the goal is code, which only the plan has.

    source = Source.stored(run.log.record()).as_it_is_now()
    with chdir(run.log.ledger.root):
        tree = await render(await source.load(), RunView.of(run.log, source.inputs))
    return tree.root.goal if isinstance(tree.root, Supervisor) else None


async def _on_merge(run: RunContext, check: Check, current: str, merged: str) -> Verdict:
    judge = partial(run.checks.run, goals.GOAL, check, place="fresh")
    if not (command := check.traits.command):
        diff = run.project.store.diff(current, merged)
        return await judge(merged, NOT_YET_JUDGED, task=run.log.record().title, solution=diff)
    waivers = goals.waivers_for(run, command)
    verdict = await judge(merged, None, waivers={command: waivers})
    if verdict.passed or not (run.settings.target and waivers.targets):
        return verdict
    before = await judge(current, None, waivers={command: waivers})
    return await judge(merged, None, waivers={command: tolerating(waivers, before)})
