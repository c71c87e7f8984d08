"""One task can undo another's work, so a finished task list is checked again as a whole."""

import asyncio
from dataclasses import replace

from selfmend.core.check import Verdict
from selfmend.core.ending import Ending
from selfmend.core.errors import CheckError
from selfmend.core.text import clip
from selfmend.refinement.trials import commands_of, trial
from selfmend.workflow import conclusions
from selfmend.workflow.rendering import Tree
from selfmend.workflow.stage import Stage


async def judge(stage: Stage, tree: Tree, ending: Ending) -> Ending:
    """Fail the tasks that were undone. One that others need may have been replaced on purpose."""
    if len(tree.slots) < 2 or not stage.run.settings.apply:
        return ending
    project = stage.run.project
    async with project.lock():
        snapshot = await asyncio.to_thread(project.snapshot)
    needed = {need for slot in tree.slots.values() for need in slot.needs}
    verdicts: dict[tuple[str, ...], Verdict] = {}
    notes = []
    for path, slot in tree.slots.items():
        check = stage.pins.pin(path, None)
        assert check is not None
        if (commands := commands_of(check)) not in verdicts:
            try:
                verdicts[commands] = await trial(stage.run, path, check, snapshot, None)
            except CheckError as error:
                verdicts[commands] = Verdict(0.0, str(error))
        if verdicts[commands].passed:
            continue
        said = f"`{check.label}` passed when the task finished, but fails on the final files."
        if path in needed:
            notes.append(f"{path}: {said} A task that needs it may have replaced its work.")
            continue
        problem = f"{said}\n{clip(verdicts[commands].feedback, 2_000)}".strip()
        advice = f"`selfmend resume {stage.run.id}` does the task again."
        stage.fail(slot, problem, "undone", advice)
        stage.board.update(path, iteration=stage.board[path].iteration + 1)  # It starts over.
    if stage.stuck:
        ending = conclusions.of(stage, next(iter(stage.stuck.values())))
    return replace(ending, notes=(*notes, *ending.notes))
