"""Takes a run's records back to just before one node, so that it and those after it run again."""

import re
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from selfmend.core.tree import lineage, parent_of
from selfmend.ledger.journal import Journal
from selfmend.runtime.context import RunContext
from selfmend.workflow import approvals, stamps, subplans
from selfmend.workflow.context import RunView
from selfmend.workflow.edits import EFFECTS
from selfmend.workflow.recorder import NodeRecorder
from selfmend.workflow.records import NOT_BEGUN, LambdaCall, NodeRecord, Recorded, StateWrite

Needs = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class _Taken:
    writes: tuple[StateWrite, ...]


def from_node(recorded: Recorded, start: str, needs: Needs | None = None) -> set[str]:
    """The node, all within it, and all that wait for it. In a task list, `needs` says which do."""
    if needs is not None:
        found = {start}
        while more := {task for task, needed in needs.items() if found & {*needed}} - found:
            found |= more
        return found & recorded.shapes.keys()
    shapes = {
        path: one
        for path, one in recorded.shapes.items()
        if not one.orphaned or path in lineage(start)
    }
    ours = {parent_of(path): path for path in lineage(start)}
    # Where a plan has put one node in another's place as it ran, only time tells their order.
    places = Counter((parent_of(path), shape.position) for path, shape in shapes.items())
    refilled = {group for (group, _), count in places.items() if count > 1}
    begun = {path: number for number, path in enumerate(recorded.records)}

    def follows(path: str) -> bool:
        theirs = next(one for one in lineage(path) if parent_of(one) in ours)
        mine = ours[group := parent_of(theirs)]
        here, there = shapes[mine].position, recorded.shapes[theirs].position
        if group and shapes[group].kind == "Parallel" and here[0] != there[0]:
            return False
        if group in refilled:
            return theirs == start or begun.get(mine, 0) < begun.get(theirs, len(begun))
        return theirs == start or here < there

    return set(filter(follows, shapes))


def rewind(run: RunContext, start: str, paths: set[str]) -> None:
    """Make these nodes pending, in one commit. Their edits have been taken back already."""
    view, journal = RunView.of(run.log, {}), run.journal
    recorded, version = view.recorded, stamps.version_played(journal) or ""
    with closing(NodeRecorder(run, view, version, quiet=False)) as recorder:
        _forget_lambdas(journal, start, paths)
        recorder.write_state(_state_without(journal, recorded, paths))
        for path in sorted(paths):
            shape = recorded.shapes[path]
            recorder.put(path, _rewound(shape.kind, recorded[path]))
            if shape.kind == "Approve":
                approvals.forget(journal, path)
            elif shape.kind == "Subplan":
                journal.stage(subplans.outline_key(path, shape.fingerprint), None)
        for path in lineage(start):
            if path != start:
                recorder.update(path, status="pending", detail=None, ending=None)
            if turn := re.fullmatch(r"(.*)\[(\d+)]", path):
                # A turn that starts again is decided on again.
                recorder.update(turn[1], iteration=int(turn[2]) - (path == start), output=None)
        recorder.stale = True
        recorder.settle()


def state_taken_from(journal: Journal, path: str) -> Iterable[StateWrite]:
    """What a rewound `Call` had written. It is part of the result that `skip` keeps."""
    stored = journal.get(_taken_key(path), _Taken)
    return stored.writes if stored else ()


def _rewound(kind: str, record: NodeRecord) -> NodeRecord:
    if kind == "Agent":  # A new `iteration` gives its job a new revision, and so new attempts.
        return NodeRecord(iteration=record.iteration + 1)
    if kind not in EFFECTS:
        return NOT_BEGUN
    doubt = "rewound" if record.status == "done" else record.doubt
    doubt = "cut off" if record.status == "skipped" else doubt  # Only such a one can be skipped.
    return (
        NodeRecord("pending", record.fingerprint, record.output, doubt=doubt)
        if doubt
        else NOT_BEGUN
    )


def _state_without(journal: Journal, recorded: Recorded, paths: set[str]) -> list[StateWrite]:
    """The writes that give each key the value that the other nodes left it."""
    restoring, now = [], time.time()
    last: dict[str, dict[str, StateWrite]] = {}
    for key, writes in recorded.state.items():
        for write in (one for one in writes if one.node in paths and recorded[one.node].over):
            last.setdefault(write.node, {})[key] = write
        if writes and writes[-1].node in paths:
            kept = (one for one in reversed(writes) if one.node not in paths)
            restoring.append(replace(next(kept, StateWrite(key, None, "", now, True)), at=now))
    for path, written in last.items():
        journal.stage(_taken_key(path), _Taken(tuple(written.values())))
    return restoring


def _forget_lambdas(journal: Journal, start: str, paths: set[str]) -> None:
    """A `lambda ctx:` child that was called after the node began must be called afresh."""
    keys = journal.keys_in_order(["turn:", f"node:{start}"])
    for key in dict.fromkeys(keys[keys.index(f"node:{start}") :]):
        call = journal.get(key, LambdaCall) if key.startswith("turn:") else None
        if call and paths.issuperset(call.paths) and start not in call.paths:
            journal.stage(key, None)


def _taken_key(path: str) -> str:
    return f"rewound state:{path}"
