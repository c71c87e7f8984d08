"""The order in which the branches of a `Parallel` or a task list may start."""

from collections import defaultdict, deque
from collections.abc import Sequence

from selfmend.core.tree import lineage
from selfmend.workflow.rendering import Item, Slot, slots_in
from selfmend.workflow.stage import Stage


class Branches:
    def __init__(self, stage: Stage, path: str, branches: Sequence[Item]) -> None:
        self._stage, self._path = stage, path
        # After a new render, the branches that are under way take their places back first.
        busy = {above for running in stage.running for above in lineage(running)}
        ordered = sorted(branches, key=lambda one: (not _in(one, busy), not _in(one, stage.begun)))
        self._queue = deque(ordered)
        self._behind: defaultdict[Slot, list[Slot]] = defaultdict(list)

    def take(self) -> Item | None:
        """One that may start now. After a failure, only those that have begun go on."""
        stage = self._stage
        while self._queue:
            branch = self._queue.popleft()
            if isinstance(branch, Slot) and (first := prerequisites(stage, branch)):
                self._behind[first[0]].append(branch)
            elif self._path not in stage.failing or _in(branch, stage.begun):
                return branch
        return None

    def finished(self, branch: Item) -> None:
        if isinstance(branch, Slot):
            self._queue.extendleft(reversed(self._behind.pop(branch, ())))

    def put_back(self, branch: Item) -> None:
        """An agent is to be executed again. What it now waits for goes to the front."""
        for slot in slots_in(branch):
            for first in prerequisites(self._stage, slot):
                if first in self._queue:
                    self._queue.remove(first)
                    self._queue.appendleft(first)
        self._queue.appendleft(branch)


def prerequisites(stage: Stage, slot: Slot) -> list[Slot]:
    """The unfinished peers that must go first."""
    peers, paths = slot.peers or {}, (*slot.needs, *stage.board[slot.path].waits_for)
    return [peers[path] for path in paths if path in peers and not stage.board[path].over]


def may_go_first(stage: Stage, slot: Slot) -> dict[str, Slot]:
    """Its unfinished peers, less those that need it, however indirectly."""
    free = {path: peer for path, peer in (slot.peers or {}).items() if not stage.board[path].over}
    needed_by = defaultdict(list)
    for peer in free.values():
        for first in prerequisites(stage, peer):
            needed_by[first.path].append(peer.path)
    behind = [slot.path]
    while behind:
        if free.pop(path := behind.pop(), None):
            behind += needed_by[path]
    return free


def _in(branch: Item, paths: set[str]) -> bool:
    return any(slot.path in paths for slot in slots_in(branch))
