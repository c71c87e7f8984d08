"""What a group does before and after its children: callbacks, snapshots, commits, decisions."""

import asyncio
import os
from collections.abc import Sequence

from selfmend.core.check import Completed
from selfmend.workflow import rechecks, subplans
from selfmend.workflow.groups import Parallel, Phase, Step, While
from selfmend.workflow.leaves import failure_of
from selfmend.workflow.nodes import Subplan
from selfmend.workflow.records import NOT_BEGUN, Record
from selfmend.workflow.rendering import Slot, slots_in
from selfmend.workflow.stage import Stage, current_files
from selfmend.workflow.usercode import SLOW_SECONDS, PlanError
from selfmend.workspace import process


async def enter(stage: Stage, slot: Slot) -> None:
    node, output = slot.node, None
    if isinstance(node, Phase):
        if await stage.evaluate(slot, node.skip_if, SLOW_SECONDS):
            stage.board.put(slot.path, Record("skipped", slot.fingerprint))
            return
        if isinstance(node, Step):
            output = {"before": await _snapshot(stage)}
        await stage.act(slot, node.on_start)
    elif isinstance(node, Subplan):
        stage.board.update(slot.path, status="running")
        stage.board.commit()
        task = await stage.text(slot, node.task)
        await subplans.write(stage.run, slot.path, slot.fingerprint, node, task)
    changes = {"fingerprint": slot.fingerprint, "output": output, "detail": None}
    stage.board.update(slot.path, status="running", **changes)


async def leave(stage: Stage, slot: Slot) -> None:
    node, output = slot.node, stage.board[slot.path].output
    if isinstance(node, Step):
        before, after = output["before"], await _snapshot(stage)
        paths = [change.path for change in stage.run.project.store.changes(before, after)]
        commit = await _commit(stage, slot, node, paths) if node.commit and paths else None
        output = {"before": before, "after": after, "changed": paths, "commit": commit}
    elif isinstance(node, Subplan):
        steps = [step for step in slots_in(slot.children) if step.node.kind == "Agent"]
        output = {step.node.name: stage.board[step.path].output for step in steps}
    elif isinstance(node, Parallel) and (undone := await rechecks.of(stage, slot.children)):
        stage.hold(slot.path, undone, "")
        return
    if isinstance(node, Phase):
        await stage.act(slot, node.on_complete)
    stage.board.update(slot.path, status="done", output=output, detail=None)


async def report_failure(stage: Stage, slot: Slot) -> None:
    if isinstance(slot.node, Phase):
        await stage.act(slot, slot.node.on_error)
    stage.board.update(slot.path, status="failed")


async def decide(stage: Stage, slot: Slot) -> None:
    """Give the loop another turn, or end it."""
    node, board, turns = slot.node, stage.board, stage.board[slot.path].iteration
    assert isinstance(node, While)
    holds = node.condition is None or await stage.evaluate(slot, node.condition, SLOW_SECONDS)
    if holds and turns < node.max_iterations:
        board.update(slot.path, status="running", iteration=turns + 1, detail=None)
        if board[first := f"{slot.path}[1]"].status == "skipped":
            board.put(first, NOT_BEGUN)
        return
    if not turns:
        board.update(f"{slot.path}[1]", status="skipped")
    board.update(slot.path, status="done", output="max" if holds else "condition", detail=None)


async def _snapshot(stage: Stage) -> str:
    snapshot = await current_files(stage.run)
    await asyncio.to_thread(stage.run.project.store.keep, stage.run.id, snapshot)
    return snapshot


async def _commit(stage: Stage, slot: Slot, node: Step, paths: Sequence[str]) -> str:
    """Commit these files alone, so that what the user has staged stays staged. Safe to repeat."""
    message = slot.path if isinstance(node.commit, bool) else await stage.text(slot, node.commit)

    async def git(*words: str, listed: Sequence[str] = ()) -> Completed:
        ran = await process.run(
            ["git", "--literal-pathspecs", *words],
            cwd=stage.run.project.root,
            env=os.environ,
            stdin="".join(f"{path}\0" for path in listed),
            timeout=stage.run.settings.check_timeout,
        )
        if ran.exit_code:
            raise PlanError(
                node.site, f"cannot commit: {failure_of(stage, f'git {words[0]}', ran)}"
            )
        return ran

    async with stage.run.project.lock():
        await git("update-index", "--add", "--remove", "-z", "--stdin", listed=paths)
        staged = await git("diff", "--cached", "--name-only", "--no-renames", "--relative", "-z")
        if due := sorted(set(paths).intersection(staged.stdout.split("\0"))):
            only = ("--only", "--pathspec-from-file=-", "--pathspec-file-nul")
            await git("commit", "--quiet", "--message", message, *only, listed=due)
        return (await git("rev-parse", "HEAD")).stdout.strip()
