"""What a task has proven must stay true, so finished tasks' commands run again.

Each pass is held to the latest few. All of them run once on the final files, and at the end of a
`Parallel`. So the number of runs grows with the number of tasks, and not with its square.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, dropwhile, islice

from selfmend.core.check import Verdict
from selfmend.core.ending import Ending, ErrorDetails
from selfmend.core.events import Notice
from selfmend.core.text import clip
from selfmend.core.tree import lineage
from selfmend.delivery import writes
from selfmend.refinement import holdouts, regressions, unapplied
from selfmend.refinement.unapplied import Link
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import latest_round
from selfmend.runtime.waivers import of_run
from selfmend.workflow.edits import EFFECTS
from selfmend.workflow.records import Breakage
from selfmend.workflow.rendering import NodeSlot
from selfmend.workflow.runner import Runner, current_files

EARLIER_TASKS = 10
"""How many finished tasks' commands each pass must keep passing."""
_USES_THE_FILES = (*EFFECTS, "Human", "Approve", "Step")


@dataclass(frozen=True)
class _Claim:
    """A command that passed, in whole or in part."""

    command: str
    task: str | None
    """The task that made it pass, or `None` for the project's own check."""
    before: Verdict


def to_keep(runner: Runner, slot: NodeSlot) -> tuple[str, ...]:
    """The commands that the agent must not break: the project's, and those of the latest tasks."""
    paths = chain(slot.needs, reversed(runner.view.recorded.records))
    earlier = islice(_finished(runner, paths), EARLIER_TASKS)
    commands = (command for path in earlier for command in _commands(runner.run, path))
    kept = dict.fromkeys([runner.run.settings.check, *commands])
    return tuple(one for one in kept if one and not runner.run.checks.is_holdout(one))


async def of(runner: Runner, group: str = "") -> Ending | None:
    """Check the finished tasks of a group, or else of the whole plan, on the current files.

    An agent that broke one is sent back to mend it, which makes the render stale. Where that
    cannot be done, a node fails, and this returns the first such failure.
    """
    run, problem = runner.run, await _of_tasks(runner, group)
    if problem or group or runner.recorder.stale or not (shared := holdouts.shared_rounds(run)):
        return problem
    return await holdouts.final_failure(run, shared[0], await current_files(run))


async def _of_tasks(runner: Runner, group: str) -> Ending | None:
    run = runner.run
    inside = (path for path in runner.view.recorded.records if not group or group in lineage(path))
    tasks = {path: _commands(run, path) for path in _finished(runner, inside)}
    if not tasks:
        return None
    whole = Verdict(1.0, passed=True)
    claims = {one: _Claim(one, path, whole) for path, commands in tasks.items() for one in commands}
    project, first = run.settings.check, regressions.first_files(run)
    if project and first and not group and project not in claims:
        before = await regressions.verdict_on_project(run, "", project, first)
        if before.passed or before.tests:
            claims[project] = _Claim(project, None, before)
    files = await current_files(run) if claims else ""
    broken = [(one, lost) for one in claims.values() if (lost := await _lost(run, one, files))]
    problems = [await _attend(runner, claim, lost) for claim, lost in broken]
    return next(filter(None, problems), None)


def _finished(runner: Runner, paths: Iterable[str]) -> Iterator[str]:
    """Those that are agents that have finished, in any turn of a loop."""
    recorded = runner.view.recorded
    for path in paths:
        shape = recorded.shapes.get(path)
        if shape and shape.kind == "Agent":
            # One that was sent back still counts if the same plan no longer renders it.
            sent_back = recorded[path].mends and shape.version == runner.plan.version
            if sent_back or recorded.status(path) in ("done", "unchecked"):
                yield path


def _commands(run: RunContext, path: str) -> list[str]:
    if (round_ := latest_round(run.log, path)) is None:
        return []
    commands = [one for one in round_.commands if one not in round_.siblings]
    if run.settings.holdout and round_.shares_holdout and holdouts.passed_whole(run.log, round_):
        commands.append(run.settings.holdout)
    return commands


async def _lost(run: RunContext, claim: _Claim, files: str) -> Verdict | None:
    now = await regressions.verdict_on_project(run, claim.task or "", claim.command, files)
    waivers = of_run(run.log, claim.task or "", claim.command)
    if now.passed or not (
        lost := regressions.regression(claim.command, claim.before, now, waivers)
    ):
        return None
    return replace(lost, feedback=lost.feedback.partition("\n")[2])


async def _attend(runner: Runner, claim: _Claim, lost: Verdict) -> Ending | None:
    """Have the agent that broke the command mend it, or else the task whose check it is."""
    run, command = runner.run, claim.command
    when = f"{claim.task} finished" if claim.task else "the run began"
    problem = f"`{command}` passed when {when}, but fails on the final files."
    problem = f"{problem}\n{clip(lost.feedback, 2_000)}".strip()
    culprit = await _culprit(run, claim)
    if culprit and runner.can_run_again(culprit.edit.node):
        path, breakage = culprit.edit.node, Breakage(command, culprit.before)
        is_new = all(one.command != command for one in runner.recorder[path].mends)
        users = _users_of(runner, path)
        if is_new and not users and path not in runner.stuck:
            _send_back(runner, path, breakage)
            runner.recorder.tell(Notice(f"{path} broke `{command}`, and is to mend that."))
            runner.recorder.stale = True
            return None
        for user in users:
            if runner.view.recorded.shapes[user].kind in EFFECTS and runner.can_run_again(user):
                runner.recorder.reopen(user, doubt="outdated")
        problem, advice = f"Its edits broke a check. {problem}", "has it mend that"
    elif claim.task and runner.can_run_again(claim.task):
        path, breakage, advice = claim.task, Breakage(command), "does the task again"
    else:
        advice = f"Put that right, then `selfmend resume {run.id}`."
        details = ErrorDetails("undone", problem, advice)
        return Ending("failed", f"{problem}\n{advice}", error=details)
    _send_back(runner, path, breakage)
    runner.fail(runner.slots[path], problem, "undone", f"`selfmend resume {run.id}` {advice}.")
    for above in lineage(path):
        if runner.recorder[above].status == "pending":
            runner.recorder.update(above, status="failed")
    return runner.stuck[path]


async def _culprit(run: RunContext, claim: _Claim) -> Link | None:
    """The edit that broke the command, found by bisection. `None` if no agent's edit did."""
    changes = _changes(run)
    low = max((at + 1 for at, one in enumerate(changes) if one.edit.node == claim.task), default=0)
    high = len(changes)
    while low < high:
        middle = (low + high) // 2
        if await _lost(run, claim, changes[middle].after):
            high = middle
        else:
            low = middle + 1
    if low == len(changes) or await _lost(run, claim, changes[low].before):
        return None
    return changes[low]


def _changes(run: RunContext) -> Sequence[Link]:
    """The agents' edits in their order, applied or not."""
    applied = (
        Link(one.edit, one.before, one.after) for one in writes.in_effect(run.log) if one.edit
    )
    return [*applied, *unapplied.pending(run.log)]


def _users_of(runner: Runner, path: str) -> list[str]:
    """The finished nodes that began after the agent, and so may have used its files."""
    recorded = runner.view.recorded
    later = (one for one in dropwhile(path.__ne__, recorded.records) if one in recorded.shapes)
    done = (one for one in later if recorded[one].status == "done")
    return [one for one in done if recorded.shapes[one].kind in _USES_THE_FILES]


def _send_back(runner: Runner, path: str, breakage: Breakage) -> None:
    record = runner.recorder[path]
    others = (one for one in record.mends if one.command != breakage.command)
    runner.recorder.reopen(path, iteration=record.iteration + 1, mends=(*others, breakage))
