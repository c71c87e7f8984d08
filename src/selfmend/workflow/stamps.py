"""Gives a run new fingerprints, if it was recorded under an earlier way of making them."""

from collections.abc import Mapping
from dataclasses import replace

from selfmend.ledger.journal import Journal
from selfmend.ledger.log import RunLog
from selfmend.workflow import subplans
from selfmend.workflow.context import RunView
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.plans import Plan
from selfmend.workflow.records import Recorded
from selfmend.workflow.rendering import NodeSlot, render

SCHEME = 2
"""The present way of making fingerprints. A run that names none has the first."""


def version_played(journal: Journal) -> str | None:
    """The version of the plan that the run's records are for."""
    return journal.get("version", str)


def are_outdated(journal: Journal) -> bool:
    return version_played(journal) is not None and journal.get("scheme", int) != SCHEME


def note_version(journal: Journal, version: str) -> None:
    journal.stage("version", version)
    if are_outdated(journal):
        journal.stage("scheme", SCHEME)


def job_revision(journal: Journal, slot: NodeSlot, task: str, iteration: int) -> str:
    """The `revision` of an agent's job.

    A job keeps its revision when its node is stamped afresh, since its rounds and leases hold
    that, and so does a worker that is still at it.
    """
    return digest(journal.get(_first_stamp(slot), str) or slot.fingerprint, task, iteration)


async def renew(log: RunLog, plan: Plan, inputs: Mapping[str, str]) -> None:
    """Stamp the run afresh in one commit, taking `plan` for the version that it last played.

    A node whose kind or text shows that it is another keeps its old stamp, and so counts as edited.
    If the plan does not render, this raises `PlanError` and changes nothing.
    """
    journal, view, codec = log.journal, RunView.of(log, inputs), log.ledger.codec
    version = version_played(journal) or plan.version
    tree = await render(replace(plan, version=version), view)
    while slots := tree.take_new():
        for slot in slots:
            old, new = view.recorded.shapes.get(slot.path), slot.shape(version, codec)
            if old and (old.kind, codec.text(old.label)) == (new.kind, new.label):
                _stamp(journal, view.recorded, slot)
                tree.unfold(slot)  # A subplan finds its outline only now.
    journal.put("scheme", SCHEME)


def _stamp(journal: Journal, recorded: Recorded, slot: NodeSlot) -> None:
    path, new = slot.path, slot.fingerprint
    shape, record = recorded.shapes[path], recorded[path]
    old = shape.fingerprint
    journal.stage(f"shape:{path}", replace(shape, fingerprint=new))
    if record.fingerprint == old:
        journal.stage(f"node:{path}", replace(record, fingerprint=new).stated)
    if shape.kind == "Agent":
        first = journal.get(_first_stamp(replace(slot, fingerprint=old)), str)
        journal.stage(_first_stamp(slot), first or old)
    elif outline := journal.get(subplans.outline_key(path, old), subplans.Outline):
        journal.stage(subplans.outline_key(path, new), outline)


def _first_stamp(slot: NodeSlot) -> str:
    """The journal's key for the fingerprint that this definition had before any renewal."""
    return f"first stamp:{slot.fingerprint}:{slot.path}"
