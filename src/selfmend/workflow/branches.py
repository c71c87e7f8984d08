"""The order in which the branches of a `Parallel` or a task list may start."""

from collections import defaultdict, deque
from collections.abc import Sequence

from selfmend.core.tree import lineage
from selfmend.workflow.recorder import NodeRecorder
from selfmend.workflow.rendering import Item, NodeSlot, slots_in
from selfmend.workflow.runner import Runner


class Branches:
    """The queue of one group's branches that have yet to run."""

    def __init__(self, runner: Runner, path: str, branches: Sequence[Item]) -> None:
        self._runner, self._path = runner, path
        # After a new render, the branches that are under way take their places back first.
        busy = {above for running in runner.running for above in lineage(running)}
        ordered = sorted(branches, key=lambda one: (not _in(one, busy), not _in(one, runner.begun)))
        self._queue = deque(ordered)
        self._behind: defaultdict[NodeSlot, list[NodeSlot]] = defaultdict(list)

    def take(self) -> Item | None:
        """The next branch that may start. After a failure, only those that have begun go on."""
        runner = self._runner
        while self._queue:
            branch = self._queue.popleft()
            if isinstance(branch, NodeSlot) and (first := prerequisites(runner.recorder, branch)):
                self._behind[first[0]].append(branch)
            elif self._path not in runner.failing or _in(branch, runner.begun):
                return branch
        return None

    def finished(self, branch: Item) -> None:
        if isinstance(branch, NodeSlot):
            self._queue.extendleft(reversed(self._behind.pop(branch, ())))

    def put_back(self, branch: Item) -> None:
        """Queue again a branch whose agent must run again, behind whatever it now waits for."""
        for slot in slots_in(branch):
            for first in prerequisites(self._runner.recorder, slot):
                if first in self._queue:
                    self._queue.remove(first)
                    self._queue.appendleft(first)
        self._queue.appendleft(branch)


def prerequisites(recorder: NodeRecorder, slot: NodeSlot) -> list[NodeSlot]:
    """The unfinished peers that must go first."""
    peers, paths = slot.peers or {}, (*slot.needs, *recorder[slot.path].waits_for)
    return [peers[path] for path in paths if path in peers and not recorder[path].over]


def may_go_first(runner: Runner, slot: NodeSlot) -> dict[str, NodeSlot]:
    """The agent's unfinished peers, except those that need it, directly or not."""
    free = {
        path: peer for path, peer in (slot.peers or {}).items() if not runner.recorder[path].over
    }
    needed_by = defaultdict(list)
    for peer in free.values():
        for first in prerequisites(runner.recorder, peer):
            needed_by[first.path].append(peer.path)
    behind = [slot.path]
    while behind:
        if free.pop(path := behind.pop(), None):
            behind += needed_by[path]
    return free


def _in(branch: Item, paths: set[str]) -> bool:
    return any(slot.path in paths for slot in slots_in(branch))
