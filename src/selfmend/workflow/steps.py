"""A `Step`: its two snapshots, and the commit that holds its own work alone.

Its work is what its agents applied, and what changed while one of its commands, calls or callbacks
ran. What the user wrote in between, as while it waited for an answer, is not.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from selfmend.core.errors import ConflictError, UsageError
from selfmend.core.text import clip, some_of
from selfmend.core.tree import lineage
from selfmend.delivery import writes
from selfmend.delivery.commits import MAX_NAMED, Commits
from selfmend.runtime.context import RunContext
from selfmend.workflow.edits import EFFECTS
from selfmend.workflow.groups import Step
from selfmend.workflow.rendering import NodeSlot
from selfmend.workflow.runner import Runner, current_files
from selfmend.workflow.usercode import PlanError
from selfmend.workspace import reverts
from selfmend.workspace.committer import CommitError

_SPAN, _COMMITTED = "span:", "committed by steps"


@dataclass(frozen=True)
class Span:
    """The files before and after a node ran the user's own code or command."""

    node: str
    before: str
    writes: int
    """How many writes the run had made by then."""
    after: str = ""
    """Empty while it runs, and after a kill."""


async def snapshot(run: RunContext) -> str:
    files = await current_files(run)
    await asyncio.to_thread(run.project.store.keep, run.id, files)
    return files


def commits_around(runner: Runner, path: str) -> bool:
    """Whether the node is a `Step` that commits, or lies in one."""
    slots = filter(None, map(runner.slots.get, lineage(path)))
    return any(isinstance(slot.node, Step) and slot.node.commit for slot in slots)


@asynccontextmanager
async def recording(run: RunContext, path: str) -> AsyncIterator[None]:
    """Record what the block changes in the user's files, as the node's work."""
    await _close_spans(run, path)
    span = Span(path, await snapshot(run), len(writes.recorded(run.log)))
    run.journal.put(f"{_SPAN}{sum(1 for _ in run.journal.under(_SPAN, Span))}", span)
    try:
        yield
    finally:
        await _close_spans(run, path)


async def finish(runner: Runner, slot: NodeSlot) -> dict[str, Any]:
    """Commit if the step is to, and return its output. Safe to repeat."""
    run, node = runner.run, slot.node
    assert isinstance(node, Step)
    before, after = runner.recorder[slot.path].output["before"], await snapshot(run)
    changes, commit = [(before, after)], None
    if node.commit:
        committed = set(run.journal.get(_COMMITTED, list) or ())
        work = _work(runner, slot.path, committed, (before, after))
        changes = [pair for pair in work.values() if pair[0] != pair[1]]
        reversals = sum(
            pair[0] != pair[1]
            for key, pair in work.items()
            if key in committed and key.startswith("move:")
        )
        commit = await _commit(runner, slot, node, changes, reversals) if changes else None
        run.journal.stage(_COMMITTED, sorted(committed ^ work.keys()))
    paths = sorted(_paths(run, changes))
    return {"before": before, "after": after, "changed": paths, "commit": commit}


async def _close_spans(run: RunContext, path: str) -> None:
    """End the node's open span, without the edits that agents have applied meanwhile."""
    for number, span in list(run.journal.items(_SPAN, Span)):
        if span.node != path or span.after:
            continue
        async with run.project.lock():
            after, store = await asyncio.to_thread(run.project.snapshot), run.project.store
            others = [(one.before, one.after) for one in writes.recorded(run.log)[span.writes :]]
        try:
            after = await asyncio.to_thread(reverts.revert, store, after, others)
        except ConflictError:
            after = store.overlay(after, span.before, _paths(run, others))
        await asyncio.to_thread(store.keep, run.id, after)
        run.journal.stage(_SPAN + number, replace(span, after=after))


def _paths(run: RunContext, changes: list[reverts.Step]) -> set[str]:
    return {change.path for pair in changes for change in run.project.store.changes(*pair)}


def _work(
    runner: Runner, step: str, committed: set[str], whole: reverts.Step
) -> dict[str, reverts.Step]:
    """The step's changes that no commit holds, in order, with the reversal of any undone since."""
    log, recorded = runner.run.log, runner.view.recorded
    spans = {key: one for key, one in log.journal.items(_SPAN, Span) if step in lineage(one.node)}
    unseen = recorded.shapes.keys() - {span.node for span in spans.values()}
    inside = (path for path in unseen if step in lineage(path) and recorded[path].status == "done")
    if any(recorded.shapes[path].kind in EFFECTS for path in inside):
        return {f"step {step}": whole}  # It ran before the step was to commit, so none can tell.
    found = [
        (span.writes + 0.5, _SPAN + key, (span.before, span.after or whole[1]))
        for key, span in spans.items()
        if _SPAN + key not in committed and (span.after or span.node != step)
    ]
    standing = {write.number for write in writes.in_effect(log)}
    for number, write in enumerate(writes.recorded(log), 1):
        if write.edit and step in lineage(write.edit.node):
            key, change = f"move:{write.number}", (write.before, write.after)
            if write.number in standing and key not in committed:
                found.append((number, key, change))
            elif write.number not in standing and key in committed:
                found.append((-number, key, (write.after, write.before)))
    return {key: change for _, key, change in sorted(found, key=lambda one: one[0])}


async def _commit(
    runner: Runner, slot: NodeSlot, node: Step, changes: list[reverts.Step], reversals: int
) -> str:
    run = runner.run
    message = slot.path if isinstance(node.commit, bool) else await runner.text(slot, node.commit)
    message = run.redactor.redact(message)
    try:
        async with run.project.lock():
            await asyncio.to_thread(run.project.snapshot)
            if run.project.inventory().repository is None:
                raise CommitError(f"{run.project.root} is not part of a git repository.")
            commit, left_out = await Commits(run).make_on_head(changes, f"{message}\n", reversals)
    except (CommitError, UsageError) as error:
        said = clip(run.redactor.redact(str(error)), 2_000)
        raise PlanError(node.site, f"cannot commit: {said}") from None
    if left_out:
        said = (
            f"Its commit lacks {some_of(left_out, MAX_NAMED)}, in a submodule. Commit that there."
        )
        runner.note(slot.path, said)
    return commit
