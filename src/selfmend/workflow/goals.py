"""A plan's goal, the check of a subplan's script, and the files that judge its agents."""

import asyncio
import re
from dataclasses import replace

from selfmend.checks.combined import as_check, commands_of, members
from selfmend.checks.integrity.protection import Protection
from selfmend.core.check import Check, Verdict
from selfmend.core.ending import Ending, ErrorDetails
from selfmend.core.errors import CheckError
from selfmend.core.text import clip
from selfmend.core.tree import lineage
from selfmend.core.waivers import Waivers
from selfmend.delivery import writes
from selfmend.ledger.journal import Journal
from selfmend.ledger.log import RunLog
from selfmend.refinement import endings, regressions
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import NOT_YET_JUDGED, latest_round
from selfmend.runtime.waivers import of_run
from selfmend.workflow.nodes import Subplan
from selfmend.workflow.rendering import NodeSlot
from selfmend.workflow.runner import Runner, current_files
from selfmend.workflow.stamps import version_played

GOAL = "[goal]"
"""No node can have this path."""
_SCORE = "goal score"
_MET = "goal met"


async def judge(run: RunContext, goal: Check, ending: Ending) -> Ending:
    """How a run ends whose nodes have all finished: the goal decides, on the current files."""
    snapshot = await current_files(run)
    run.journal.stage(_MET, None)
    try:
        for passed, check in enumerate(checks := members(goal)):
            if not (verdict := await _verdict(run, check, snapshot)).passed:
                run.journal.put(_SCORE, (passed + verdict.score) / len(checks))
                feedback = clip(verdict.feedback, 2_000)
                problem = f"Every node finished, but the goal `{check.label}` fails.\n{feedback}"
                advice = f"Change the plan or the project, then `selfmend resume {run.id}`."
                details = ErrorDetails("goal_failed", problem.strip(), advice)
                return Ending("failed", f"{details.message}\n{advice}", error=details)
    except CheckError as error:
        return replace(endings.check_failed(GOAL, error), node=None)
    run.journal.put(_MET, version_played(run.journal))
    labels = " and ".join(f"`{check.label}`" for check in checks)
    said = f"Every node finished, and the goal {labels} passes."
    return replace(ending, status="success", recommendation=said)


async def judge_script(runner: Runner, slot: NodeSlot) -> bool:
    """Whether a subplan's check passes on what its script has left. If not, the subplan fails."""
    run, path, check = runner.run, slot.path, _check_of_script(runner, slot.path)
    if check is None:
        return True
    snapshot = await current_files(run)
    try:
        for one in members(check):
            if not (verdict := await _verdict(run, one, snapshot)).passed:
                feedback = clip(verdict.feedback, 2_000)
                problem = f"Its script has run, but `{one.label}` fails.\n{feedback}"
                runner.fail(slot, problem.strip())
                return False
        await _note_proof(runner, path, check)
    except CheckError as error:
        runner.fail(slot, str(error), "evaluation_error", error.suggestion)
        return False
    return True


async def judge_scripts(runner: Runner) -> Ending | None:
    """On the final files, the first subplan whose check has been broken since it finished."""
    for path, slot in runner.slots.items():
        if runner.recorder[path].status == "done" and not await judge_script(runner, slot):
            return runner.stuck[path]
    return None


def has_proof(journal: Journal, subplan: str) -> bool:
    """Whether the subplan's check failed before its script, and passes now."""
    return bool(journal.get(f"proof:{subplan}", bool))


async def _note_proof(runner: Runner, path: str, check: Check) -> None:
    run, commands = runner.run, commands_of(check)
    planned, failed = latest_round(run.log, f"{path}/plan"), not commands
    if planned is None or has_proof(run.journal, path):
        return
    for command in commands:
        before = await regressions.verdict_on_project(run, path, command, planned.project)
        failed = failed or not before.passed
    if failed:
        run.journal.stage(f"proof:{path}", True)


def _check_of_script(runner: Runner, path: str) -> Check | None:
    node = runner.slots[path].node if path in runner.slots else None
    if isinstance(node, Subplan) and node.script and node.check:
        return runner.pins.pin(path, as_check(node.check))
    return None


def was_met(journal: Journal) -> bool:
    """Whether the plan, as it was last played, has passed its goal."""
    met = journal.get(_MET, str)
    return met is not None and met == version_played(journal)


def waivers_for(run: RunContext, command: str) -> Waivers:
    """An agent's own targets narrow its task, and not the goal."""
    waivers = of_run(run.log, GOAL, command)
    return waivers if run.settings.target else replace(waivers, failing=(), unloaded=())


def last_score(log: RunLog) -> float:
    """How near the goal was when it last failed."""
    return log.journal.get(_SCORE, float) or 0.0


async def off_limits(runner: Runner, path: str) -> list[str]:
    """Patterns for the plan's source, and the files named by the goals that the node is under."""
    root = runner.run.log.ledger.root
    paths = [str(file.relative_to(root)) for file in runner.plan.files if file.is_relative_to(root)]
    checks = [runner.pins.pin(GOAL, None), *(_check_of_script(runner, at) for at in lineage(path))]
    if commands := tuple(command for check in checks for command in commands_of(check)):
        paths += await asyncio.to_thread(_reached_by, runner.run, commands)
    return ["/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path) for path in paths]


def _reached_by(run: RunContext, commands: tuple[str, ...]) -> list[str]:
    store, snapshot = run.project.store, run.project.snapshot()
    goal, anyway = (Protection(store, snapshot, commands=some) for some in (commands, ()))
    return [path for path in store.files(snapshot) if goal.covers(path) and not anyway.covers(path)]


async def _verdict(run: RunContext, check: Check, snapshot: str) -> Verdict:
    if command := check.traits.command:
        verdict = await run.preflight.baseline(GOAL, check, snapshot, place="fresh")
        waivers = waivers_for(run, command)
        if verdict.passed or not waivers.keep_going:
            return verdict
        return await run.checks.run(
            GOAL, check, snapshot, None, place="fresh", waivers={command: waivers}
        )
    edits = (move.edit for move in writes.in_effect(run.log) if move.edit)
    diff = "".join(run.project.store.diff(edit.origin, edit.snapshot) for edit in edits)
    task = run.log.record().title
    return await run.checks.run(GOAL, check, snapshot, NOT_YET_JUDGED, task=task, solution=diff)
