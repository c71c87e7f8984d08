"""Notices, on a resume, the nodes that have changed although the plan's source has not.

Their text may come from a data file or the environment. What the run itself did to such data is no
edit, so a resume compares with the plan as the run left it.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from selfmend.core.ending import Halt
from selfmend.workflow import edits
from selfmend.workflow.context import Context, RunView
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.nodes import Human
from selfmend.workflow.records import NOT_BEGUN
from selfmend.workflow.rendering import NodeSlot, PlanTree, render
from selfmend.workflow.runner import Runner
from selfmend.workflow.usercode import QUICK_SECONDS, PlanError, call

_TEXTS = "lambdas' texts"


async def texts_now(view: RunView, tree: PlanTree) -> dict[str, tuple[str, str]]:
    """For each stored text that a `lambda ctx:` gave: its digest then, and now."""
    stored = view.log.journal.get(_TEXTS, dict) or {}
    now = await _digests(view, tree.slots, stored)
    return {path: (stored[path], text) for path, text in now.items()}


def take_over(runner: Runner, texts: Mapping[str, tuple[str, str]]) -> None:
    """Treat each node whose lambda gives another text as edited."""
    recorder = runner.recorder
    if texts:  # After a kill they would be compared under a later state.
        runner.run.journal.stage(_TEXTS, None)
    for path, (then, now) in texts.items():
        if then == now:
            runner.texts[path] = now
        elif runner.slots[path].node.kind not in edits.EFFECTS:
            recorder.put(path, NOT_BEGUN)
        elif recorder[path].over:
            # Under its own fingerprint, it would pass for an edit that was taken back.
            recorder.put(path, edits.changed_effect(replace(recorder[path], fingerprint=then)))


async def note_texts(runner: Runner) -> None:
    """Store the texts that their lambdas still give. One that moves by itself proves nothing."""
    now = await _digests(runner.view, runner.slots, runner.texts)
    if steady := {path: text for path, text in now.items() if text == runner.texts[path]}:
        runner.run.journal.stage(_TEXTS, steady)


async def note_shapes(runner: Runner) -> None:
    """Render once more, for the data that the nodes have changed. An open question is left out."""
    recorded, recorder = runner.view.recorded, runner.recorder
    with suppress(PlanError, Halt):
        for path, slot in (await render(runner.plan, runner.view)).slots.items():
            asks = isinstance(slot.node, Human) and not recorded[path].over
            if path in runner.slots and not asks:
                recorder.restamp(slot)
        recorder.stale = False
        recorder.settle()


async def _digests(
    view: RunView, slots: Mapping[str, NodeSlot], paths: Mapping[str, str]
) -> dict[str, str]:
    """Of the nodes among `paths` that have finished or asked, and whose lambdas can be called."""
    found = {}
    for path in paths:
        slot, record = slots.get(path), view.recorded[path]
        if slot is None or slot.node.kind == "Call" or not callable(text := slot.node.subject):
            continue
        if record.over or (isinstance(slot.node, Human) and record.fingerprint):
            with suppress(PlanError, Halt):
                found[path] = digest(await call(text, Context(view, path), timeout=QUICK_SECONDS))
    return found
