"""What becomes of recorded work when the plan changes. Pure functions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, get_args

from selfmend.core.events import PlanEdited
from selfmend.core.tree import lineage, parent_of
from selfmend.workflow.groups import Group, While
from selfmend.workflow.nodes import Call, Shell
from selfmend.workflow.records import NOT_BEGUN, NodeRecord, Recorded

if TYPE_CHECKING:
    from selfmend.workflow.rendering import NodeSlot, PlanTree

Fate = Literal["kept", "again", "in_doubt", "orphaned", "reconsidered"]
EFFECTS = ("Shell", "Call")
WORK = (*EFFECTS, "Agent", "Human", "Approve")


def begun(recorded: Recorded) -> list[str]:
    """The pieces of work that have begun."""
    work = (path for path, shape in recorded.shapes.items() if shape.kind in WORK)
    return [path for path in work if recorded[path].fingerprint]


def compare(recorded: Recorded, tree: "PlanTree", paths: Iterable[str]) -> PlanEdited:
    """Which of these nodes are kept, run again or orphaned under `tree`."""
    fates = {path: _fate(recorded, path, tree) for path in paths}
    work = (path for path, slot in tree.slots.items() if slot.node.kind in WORK)
    due = [path for path in work if fates.get(path) != "kept" and not _is_passed(tree, path)]
    groups = {"", *tree.slots}
    closed = [one for one in tree.lambdas if one.items is None and one.parent in groups]
    for path, fate in fates.items():
        is_approval = (
            fate == "kept" and path in tree.slots and tree.slots[path].node.kind == "Approve"
        )
        if is_approval and (
            any(precedes(tree.slots, one, path) for one in due)
            or any(_leads(tree.slots, one.parent, one.position, path) for one in closed)
        ):
            fates[path] = "reconsidered"
    return PlanEdited(
        *(tuple(path for path in fates if fates[path] == fate) for fate in get_args(Fate))
    )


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
        return changed_effect(record)
    if shape.kind == node.kind and isinstance(node, While):
        return NodeRecord(iteration=record.iteration)
    if shape.kind == node.kind and isinstance(node, Group) and record.status == "done":
        return record
    return NOT_BEGUN


def changed_effect(record: NodeRecord) -> NodeRecord:
    doubt = "changed" if record.status == "done" else record.doubt
    return NodeRecord("pending", record.fingerprint, record.output, doubt=doubt)


def precedes(slots: Mapping[str, "NodeSlot"], first: str, second: str) -> bool:
    """Whether `second` starts only once `first` has ended. Both are among the slots."""
    return _leads(slots, parent_of(first), slots[first].position, second)


def _leads(
    slots: Mapping[str, "NodeSlot"], parent: str, position: tuple[int, ...], second: str
) -> bool:
    """As `precedes`, for whatever is at that position in `parent`."""
    ours = {parent_of(path): slots[path].position for path in lineage(parent)} | {parent: position}
    theirs = next(path for path in lineage(second) if parent_of(path) in ours)
    group = parent_of(theirs)
    here, there = ours[group], slots[theirs].position
    apart = group and slots[group].node.kind == "Parallel" and here[0] != there[0]
    return here < there and not apart


def is_history(path: str, slots: Mapping[str, "NodeSlot"]) -> bool:
    """Whether the path belongs to an earlier turn of a loop that is still in the plan."""
    turns = (above for above in lineage(path) if above.endswith("]"))
    return any(turn not in slots and parent_of(turn) in slots for turn in turns)


def _fate(recorded: Recorded, path: str, tree: "PlanTree") -> Fate:
    if path in tree.unopened and path not in tree.slots:
        return "again"
    if path not in tree.slots:
        return "kept" if is_history(path, tree.slots) else "orphaned"
    record, node = carried_over(recorded, tree.slots[path]), tree.slots[path].node
    if record.over:
        return "kept"
    if _is_passed(tree, path):
        return "orphaned"
    return "in_doubt" if record.doubt and not getattr(node, "repeatable", True) else "again"


def _is_passed(tree: "PlanTree", path: str) -> bool:
    """Whether a group around the node is sure to be skipped."""
    return any(getattr(tree.slots[one].node, "skip_if", None) is True for one in lineage(path))
