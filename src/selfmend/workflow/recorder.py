"""Records what happens to a plan's nodes, and notices when the plan must be rendered again."""

import asyncio
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from typing import Any

from selfmend.core.ending import Halt
from selfmend.core.errors import SelfmendError
from selfmend.core.events import Event, NodeChanged, PlanRendered
from selfmend.core.tree import UNDER_WAY, lineage, parent_of
from selfmend.ledger.journal import STATE
from selfmend.runtime.context import RunContext
from selfmend.workflow import edits
from selfmend.workflow.context import RunView
from selfmend.workflow.records import NodeRecord, Shape, StateWrite
from selfmend.workflow.rendering import NodeSlot

COMMIT_WITHIN = 0.02
_SETTLED = "shapes settled"


class NodeRecorder:
    """Writes nodes' records to the journal, and sends the events that go with them.

    A node's result is committed with the next node's intent, so a step costs one write to disk. No
    effect starts and no event is sent before what led to it is stored.
    """

    def __init__(self, run: RunContext, view: RunView, version: str, *, quiet: bool) -> None:
        self._run, self._view, self._recorded = run, view, view.recorded
        self._changes = sum(map(len, view.recorded.state.values()))
        self._events: list[Event] = []
        self._timer: asyncio.TimerHandle | None = None
        self._committed = False
        """Whether a commit has been made since the timer was set."""
        self._quiet = quiet
        """Send no events about nodes."""
        self.stale = False
        """Something that the latest render read has changed."""
        self.settled = bool(run.journal.get(_SETTLED, bool))
        """The shapes are those of the state as it is. Only then can a resume compare with them."""
        self._unknown_key = f"unknown paths:{version}"
        view.unknown.update(run.journal.get(self._unknown_key, list) or ())
        self._unknown_stored = len(view.unknown)

    def __getitem__(self, path: str) -> NodeRecord:
        return self._recorded[path]

    def update(self, path: str, **changes: Any) -> None:
        self.put(path, replace(self[path], **changes))

    def put(self, path: str, record: NodeRecord) -> None:
        before = self[path]
        if record == before:
            return
        self._recorded.records[path] = record
        self._run.journal.stage(f"node:{path}", record.stated)
        if record.over != before.over:
            self._touch(f"done:{path}")
        if record.status != before.status:
            kind = self._recorded.shapes[path].kind
            self.tell(NodeChanged(path, kind, record.status, record.detail or ""))

    def reopen(self, path: str, **changes: Any) -> None:
        """Make a finished node pending, with the groups around it."""
        self.update(path, **changes)
        for above in lineage(path):
            if self[above].over:
                self.update(above, status="pending")

    def mark_interrupted(self) -> None:
        for path, record in list(self._recorded.records.items()):
            if record.status in UNDER_WAY and path in self._recorded.shapes:
                self.update(path, status="interrupted")

    def withdraw_waits(self, reached: Container[str]) -> None:
        """A node that waited in an earlier play, and that this one did not reach, asks nothing."""
        for path, record in list(self._recorded.records.items()):
            if record.status == "waiting" and path not in reached and path in self._recorded.shapes:
                self.update(path, status="pending", detail=None)

    def write_state(self, changes: Iterable[StateWrite]) -> None:
        for change in changes:
            self._changes += 1
            self._recorded.state[change.key].append(change)
            self._run.journal.stage(f"{STATE}{self._changes}", change)
            self._touch(f"state:{change.key}")
            self._touch("keys")

    def place(self, slots: Iterable[NodeSlot], version: str, *, compare: bool = False) -> None:
        """Record rendered nodes. For those that another version rendered, apply the edit.

        With `compare`, any other difference is an edit too, as when a data file has changed.
        """
        changed, revised, codec = [], {}, self._view.log.ledger.codec
        for slot in slots:
            known, shape = self._recorded.shapes.get(slot.path), slot.shape(version, codec)
            differs = compare and known and known.fingerprint != slot.fingerprint
            if differs or (known and known.version != version):
                revised[slot.path] = edits.carried_over(self._recorded, slot)
            if shape != known:
                self._reshape(slot.path, shape)
                changed.append(slot.path)
        for path, record in revised.items():
            self.put(path, record)
        self.show(changed)

    def restamp(self, slot: NodeSlot) -> None:
        """Take the node's present definition for the one that it has been running under."""
        if (shape := self._recorded.shapes[slot.path]).fingerprint != slot.fingerprint:
            self._reshape(slot.path, replace(shape, fingerprint=slot.fingerprint))

    def outdate(self, group: str) -> None:
        """Have the next render take whatever it finds within the group for an edit."""
        for path, shape in list(self._recorded.shapes.items()):
            if path.startswith(f"{group}/"):
                self._reshape(path, replace(shape, version=""))
        self._run.journal.clear(f"turn:{group}/")
        self.stale = True
        self.settle()

    def settle(self) -> None:
        """Store whether the shapes are up to date."""
        if self.settled == self.stale:
            self.settled = not self.stale
            self._run.journal.stage(_SETTLED, self.settled)

    def sweep(self, slots: Mapping[str, NodeSlot], version: str, busy: Container[str]) -> None:
        """Forget the nodes that are no longer rendered, or orphan them if they have begun."""
        shapes, removed, changed = self._recorded.shapes, [], []
        unfinished, parents = set(), set()
        for path in reversed([path for path in shapes if path not in slots]):
            shape, record = shapes[path], self[path]
            if not (record.fingerprint or path in parents or path in busy):
                self._reshape(path, None)
                removed.append(path)
                continue
            edited_out = shape.version != version and not edits.is_history(path, slots)
            all_over = path in parents and path not in unfinished
            if record.status == "running" and all_over and not edited_out:
                self.update(path, status="done")  # The plan moved on as its last child finished.
            parents.add(parent_of(path))
            if not self[path].over:
                unfinished.add(parent_of(path))
            if shape.orphaned != (orphaned := edited_out or not self[path].over):
                self._reshape(path, replace(shape, orphaned=orphaned))
                changed.append(path)
        self.show(changed, removed)

    def show(self, paths: Iterable[str], removed: Iterable[str] = ()) -> None:
        event = PlanRendered(tuple(map(self._recorded.report, paths)), tuple(removed))
        if event.nodes or event.removed:
            self.tell(event)

    def tell(self, event: Event) -> None:
        if not self._quiet:
            self._events.append(event)
        if self._timer is None:
            self._set_timer()

    def commit(self) -> None:
        if len(self._view.unknown) > self._unknown_stored:
            self._unknown_stored = len(unknown := sorted(self._view.unknown))
            self._run.journal.stage(self._unknown_key, unknown)
        events, self._events, self._committed = self._events, [], True
        self._run.events.commit(events)

    def close(self) -> None:
        self.mark_interrupted()
        if self._timer:
            self._timer.cancel()
        self.commit()

    def _set_timer(self) -> None:
        self._committed = False
        self._timer = asyncio.get_running_loop().call_later(COMMIT_WITHIN, self._commit_late)

    def _commit_late(self) -> None:
        """Commit the events that no later step has committed in time."""
        self._timer = None
        if self._committed and self._events:
            self._set_timer()
            return
        try:
            self.commit()
        except SelfmendError as error:
            self._run.halt(Halt("failed", str(error)))

    def _reshape(self, path: str, shape: Shape | None) -> None:
        self._run.journal.stage(f"shape:{path}", shape)
        if shape:
            self._recorded.shapes[path] = shape
        else:
            del self._recorded.shapes[path]

    def _touch(self, key: str) -> None:
        if key in self._view.watched:
            self.stale = True
            self.settle()
