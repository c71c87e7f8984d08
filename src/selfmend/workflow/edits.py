"""What becomes of recorded work when the plan's source changes. Pure functions."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from selfmend.core.events import PlanEdited
from selfmend.core.tree import lineage, parent_of
from selfmend.workflow.groups import Group, While
from selfmend.workflow.nodes import Call, Shell
from selfmend.workflow.records import NOT_BEGUN, NodeRecord, Recorded

if TYPE_CHECKING:
    from selfmend.workflow.rendering import NodeSlot

Fate = Literal["kept", "again", "in_doubt", "orphaned"]
EFFECTS = ("Shell", "Call")
_WORK = (*EFFECTS, "Agent", "Human", "Approve")


def compare(recorded: Recorded, slots: Mapping[str, "NodeSlot"]) -> PlanEdited:
    """Which of the nodes that have begun are kept, run again or orphaned under `slots`."""
    fates: dict[Fate, list[str]] = {"kept": [], "again": [], "in_doubt": [], "orphaned": []}
    for path, shape in recorded.shapes.items():
        if shape.kind in _WORK and recorded[path].fingerprint:
            fates[_fate(recorded, path, slots)].append(path)
    return PlanEdited(**{fate: tuple(paths) for fate, paths in fates.items()})


def carried_over(recorded: Recorded, slot: "NodeSlot") -> NodeRecord:
    """The node's record as it stands under the version that rendered `slot`."""
    record, shape = replace(recorded[slot.path], waits_for=()), recorded.shapes[slot.path]
    node = slot.node
    if record.doubt == "changed" and slot.fingerprint == record.fingerprint:
        return NodeRecord("done", record.fingerprint, record.output)  # The edit was taken back.
    # A definition that is made from state moves with it, so its last rendering counts too.
    if slot.fingerprint in (record.fingerprint, shape.fingerprint):
        return record
    if shape.kind in EFFECTS and isinstance(node, Shell | Call):
        doubt = "changed" if record.status == "done" else record.doubt
        return NodeRecord("pending", record.fingerprint, record.output, doubt=doubt)
    if shape.kind == node.kind and isinstance(node, While):
        return NodeRecord(iteration=record.iteration)
    if shape.kind == node.kind and isinstance(node, Group) and record.status == "done":
        return record
    return NOT_BEGUN


def is_history(path: str, slots: Mapping[str, "NodeSlot"]) -> bool:
    """Whether the path belongs to an earlier turn of a loop that is still in the plan."""
    turns = (above for above in lineage(path) if above.endswith("]"))
    return any(turn not in slots and parent_of(turn) in slots for turn in turns)


def _fate(recorded: Recorded, path: str, slots: Mapping[str, "NodeSlot"]) -> Fate:
    if path not in slots:
        return "kept" if is_history(path, slots) else "orphaned"
    record, node = carried_over(recorded, slots[path]), slots[path].node
    if record.over:
        return "kept"
    return "in_doubt" if record.doubt and not getattr(node, "repeatable", True) else "again"
