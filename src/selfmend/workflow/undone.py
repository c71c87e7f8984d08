"""A task whose edits the user has taken back is no longer finished."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from selfmend.core.events import Notice
from selfmend.core.text import some_of
from selfmend.core.tree import OVER, NodeReport, lineage
from selfmend.delivery import writes
from selfmend.ledger.log import RunLog
from selfmend.refinement import unapplied
from selfmend.runtime.rounds import latest_round
from selfmend.workflow.records import NodeRecord, Shape

if TYPE_CHECKING:  # Showing a run should not load all that runs one.
    from selfmend.workflow.recorder import NodeRecorder

UNDONE = "Its edits were undone."
MAX_NAMED = 10


def rounds(log: RunLog) -> set[tuple[str, int]]:
    """Those that a resume does again. An edit that was held is merely held again."""
    held = {(link.edit.node, link.edit.round) for link in unapplied.chain(log)}
    return writes.undone_rounds(log) - writes.given_up(log) - held


def tasks(log: RunLog) -> list[str]:
    """Without those that the plan no longer has."""
    shapes = {node: log.journal.get(f"shape:{node}", Shape) for node, _ in rounds(log)}
    return sorted(node for node, shape in shapes.items() if not (shape and shape.orphaned))


def is_redone(log: RunLog, path: str) -> bool:
    """Whether the node is about to start afresh, since its last edits were taken back."""
    dropped = {number for node, number in writes.given_up(log) if node == path}
    last = latest_round(log, path) if dropped else None
    return last is not None and last.number in dropped


def shown(log: RunLog, nodes: Iterable[NodeReport]) -> Iterator[NodeReport]:
    """The nodes as they stand now. Nothing is stored until a resume, since `apply` mends it."""
    undone = set(tasks(log))
    unfinished = {above for task in undone for above in lineage(task)}
    for node in nodes:
        if node.path in unfinished and node.status in OVER:
            yield replace(node, status="pending", detail=UNDONE if node.path in undone else "")
        else:
            yield node


def reopen(log: RunLog, recorder: "NodeRecorder", known: Iterable[str]) -> None:
    """Have each such task start afresh. A loop goes back to the first turn that has one."""
    if not (due := rounds(log)):
        return
    again = tasks(log)
    writes.give_up(log, due)
    paths = sorted({node for node, _ in due}.intersection(known))
    for path in paths:
        record = recorder[path]
        recorder.put(
            path, NodeRecord("pending", record.fingerprint, iteration=record.iteration + 1)
        )
        recorder.reopen(path)
        for turn in filter(None, (re.fullmatch(r"(.*)\[(\d+)]", one) for one in lineage(path))):
            recorder.update(turn[1], iteration=min(recorder[turn[1]].iteration, int(turn[2])))
    if again:
        recorder.tell(Notice(f"Undone, and so to be done again: {some_of(again, MAX_NAMED)}."))
    recorder.stale = True
    recorder.settle()
