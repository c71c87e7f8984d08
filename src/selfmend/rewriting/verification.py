"""Verifies or withdraws a rewrite, once the run that played it has finished."""

import asyncio
from dataclasses import replace

from selfmend.checks.combined import commands_of
from selfmend.checks.integrity.protection import Protection
from selfmend.core.ending import Ending, ErrorDetails
from selfmend.rewriting import trials
from selfmend.rewriting.records import PlanMetrics
from selfmend.rewriting.rewrites import NOT_EFFECTS, Rewrite
from selfmend.rewriting.validation import survey
from selfmend.rewriting.validation.safeguards import lost
from selfmend.rewriting.workflow import Workflow
from selfmend.workflow.usercode import PlanError

_JUDGES = "judges"


async def pin_judges(workflow: Workflow) -> None:
    """Snapshot the files that the goal judges by, before a rewritten node can change them."""
    run = workflow.run
    if commands_of(workflow.settings.goal) and not run.journal.get(_JUDGES, str):
        snapshot = await asyncio.to_thread(run.project.snapshot)
        run.project.store.keep(run.id, snapshot)
        run.journal.put(_JUDGES, snapshot)


async def conclude(
    workflow: Workflow, played: Rewrite | None, ending: Ending, metrics: PlanMetrics
) -> Ending:
    """The run's ending, after the rewrite that it `played` is verified or withdrawn."""
    rewrites = workflow.rewrites
    head = played and rewrites.get(played.id)  # The user may have rolled it back meanwhile.
    if head and head.change.status == "applied":
        if breach := await _breach(workflow, head):
            return _unproven(workflow, head, breach)
        if not head.for_performance:
            async with workflow.run.project.lock():
                workflow.tell(rewrites.verify(head, _proof(workflow), after=metrics))
        elif head.change.run_id == workflow.run.id:
            said = "The run passed. Later runs will compare it with your version."
            workflow.tell(rewrites.move(head, "applied", said, after=metrics))
    await _count(workflow, metrics)
    return ending


def _proof(workflow: Workflow) -> str:
    goal = workflow.settings.goal
    proof = f"The goal `{goal.label}` passes." if goal else "The plan finished; it has no goal."
    if dropped := [one.id for one in workflow.own if one.change.status == "rolled_back"]:
        proof += f" What {', '.join(dropped)} did before being rolled back may have helped."
    return proof


async def _count(workflow: Workflow, metrics: PlanMetrics) -> None:
    """Add the run to the trial of a rewrite for performance, if it is in one."""
    left = workflow.inheritance
    tried = workflow.rewrites.get(left.change)
    if tried and tried.for_performance and tried.change.status == "applied" and not left.counted:
        workflow.run.journal.put("inheritance", replace(left, counted=True))
        if not workflow.own:  # A run that had to heal itself is no fair sample.
            async with workflow.run.project.lock():
                workflow.tell(trials.add(workflow.rewrites, tried, left.arm, metrics))


async def _breach(workflow: Workflow, head: Rewrite) -> str | None:
    """What voids the pass, if anything: a change to the goal's files, or a lost safeguard."""
    run = workflow.run
    if pinned := run.journal.get(_JUDGES, str):
        rules = {"protect": run.settings.protect, "allow": run.settings.allow}
        guard = Protection(
            run.project.store,
            pinned,
            commands=commands_of(workflow.settings.goal),
            metric=None,
            **rules,
        )
        now = await asyncio.to_thread(run.project.snapshot)
        for breach in guard.review(now).breaches:
            return f"What the goal judges by has changed since the plan was rewritten. {breach}"
    plans = (workflow.plan, await workflow.load(head.details.after))
    try:
        old, new = [await survey.take(plan, run.log, workflow.inputs) for plan in plans]
    except PlanError:  # The user's version need not fit the state that its rewrite has left.
        return None
    return next(lost(old.now.safeguards, new.now.safeguards), None)


def _unproven(workflow: Workflow, head: Rewrite, breach: str) -> Ending:
    first = list(workflow.rewrites.lineage(head))[-1]
    workflow.tell(workflow.rewrites.withdraw(first, f"{breach} {NOT_EFFECTS}"))
    workflow.run.journal.put(_JUDGES, None)
    advice = f"Look over the project, then `selfmend resume {workflow.run.id}`."
    said = f"The rewritten plan finished, but that proves nothing. {breach}"
    return Ending("failed", f"{said}\n{advice}", error=ErrorDetails("tampering", said, advice))
