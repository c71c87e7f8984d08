"""Of branches that ran side by side, one can undo another's work. So they are checked again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from selfmend.checks.command import Command
from selfmend.core.check import Verdict
from selfmend.core.ending import Ending
from selfmend.core.errors import CheckError
from selfmend.core.text import clip
from selfmend.core.tree import lineage
from selfmend.runtime.rounds import latest_round
from selfmend.workflow.groups import Parallel
from selfmend.workflow.nodes import Agent, Human
from selfmend.workflow.rendering import Item, Later, NodeSlot
from selfmend.workflow.runner import Runner, current_files


async def of(runner: Runner, branches: Sequence[Item]) -> Ending | None:
    """Fail the agents whose commands no longer pass, and return the first such failure.

    Work that was to follow an agent may have replaced its result on purpose. That is only noted.
    """
    if len(branches) < 2 or not runner.run.settings.apply:
        return None
    needed = {need for one in branches if isinstance(one, NodeSlot) for need in one.needs}
    agents = (agent for branch in branches for agent in _agents(branch, followed=False))
    due = [(*one, command) for one in agents for command in _commands(runner, one[0])]
    snapshot = await current_files(runner.run) if due else ""
    verdicts: dict[str, Verdict] = {}
    undone: dict[NodeSlot, str] = {}
    for slot, followed, command in due:
        if command not in verdicts:
            verdicts[command] = await _verdict(runner, slot, command, snapshot)
        if not verdicts[command].passed:
            said = f"`{command}` passed when the task finished, but fails on the final files."
            if followed or slot.path in needed:
                _note(runner, slot, f"{slot.path}: {said} What follows it may have replaced it.")
            else:
                undone.setdefault(slot, f"{said}\n{clip(verdicts[command].feedback, 2_000)}")
    for slot, problem in undone.items():
        _fail(runner, slot, problem.strip())
    return next((runner.stuck[slot.path] for slot in undone), None)


def _agents(item: Item, *, followed: bool) -> Iterator[tuple[NodeSlot, bool]]:
    """Each, and whether other work comes after it."""
    if not isinstance(item, NodeSlot):
        inner = (item.items or []) if isinstance(item, Later) else item
        work = [index for index, one in enumerate(inner) if not _is_question(one)]
        for index in work:
            yield from _agents(inner[index], followed=followed or index < work[-1])
    elif isinstance(item.node, Agent):
        yield item, followed
    else:
        for branch in item.children if isinstance(item.node, Parallel) else [item.children]:
            yield from _agents(branch, followed=followed)


def _is_question(item: Item) -> bool:
    return isinstance(item, NodeSlot) and isinstance(item.node, Human)


def _commands(runner: Runner, slot: NodeSlot) -> list[str]:
    round_ = latest_round(runner.run.log, slot.path) if runner.recorder[slot.path].over else None
    return [one for one in round_.commands if one not in round_.siblings] if round_ else []


async def _verdict(runner: Runner, slot: NodeSlot, command: str, snapshot: str) -> Verdict:
    try:
        return await runner.run.checks.run(slot.path, Command(command), snapshot, None)
    except CheckError as error:
        return Verdict(0.0, str(error))


def _note(runner: Runner, slot: NodeSlot, note: str) -> None:
    if (ending := runner.recorder[slot.path].ending) and note not in ending.notes:
        runner.recorder.update(slot.path, ending=replace(ending, notes=(note, *ending.notes)))


def _fail(runner: Runner, slot: NodeSlot, problem: str) -> None:
    recorder = runner.recorder
    runner.fail(slot, problem, "undone", f"`selfmend resume {runner.run.id}` does the task again.")
    recorder.update(slot.path, iteration=recorder[slot.path].iteration + 1)  # It starts over.
    for path in lineage(slot.path):
        if recorder[path].over:
            recorder.update(path, status="failed")
