"""Turns `plan(ctx)` into a tree of nodes with their paths. Rendering runs no node."""

import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, TypeAlias

from selfmend.core.text import clip
from selfmend.core.tree import lineage
from selfmend.ledger.codec import Codec
from selfmend.workflow import scripts, subplans, usercode
from selfmend.workflow.context import Context, RunView
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.groups import Group, Iteration, Parallel, Script, Supervisor, TaskList, While
from selfmend.workflow.nodes import Agent, Hook, Node, Subplan
from selfmend.workflow.plans import Plan
from selfmend.workflow.records import LambdaCall, Shape
from selfmend.workflow.usercode import QUICK_SECONDS, SLOW_SECONDS, PlanError, site_of

MAX_NODES = 100_000
MAX_DEPTH = 50
MAX_LABEL = 300
Site: TypeAlias = tuple[str, int] | None


@dataclass(slots=True, eq=False)
class NodeSlot:
    """A node in a rendered tree, with its path and its fingerprint."""

    path: str
    node: Node
    position: tuple[int, ...]
    fingerprint: str
    children: "list[Item]" = field(default_factory=list)
    peers: "dict[str, NodeSlot] | None" = None
    """The agents that may change places with this one."""
    needs: tuple[str, ...] = ()

    def shape(self, version: str, codec: Codec) -> Shape:
        subject = self.node.subject
        name = subject if isinstance(subject, str) else getattr(subject, "__name__", "")
        label = "" if name == "<lambda>" else clip(codec.text(name), MAX_LABEL)
        return Shape(self.node.kind, label, self.position, self.fingerprint, version)


@dataclass(slots=True, eq=False)
class Later:
    """A `lambda ctx:` child. It has no items until its turn comes."""

    key: str
    function: Hook
    parent: str
    position: tuple[int, ...]
    items: "list[Item] | None" = None


Item: TypeAlias = NodeSlot | Later | list["Item"]


async def render(plan: Plan, view: RunView) -> "PlanTree":
    """The plan as it stands with what is recorded, or `PlanError`."""
    plan.fingerprints.forget_locals()
    root = await usercode.call(plan.function, Context(view, watched=True), timeout=QUICK_SECONDS)
    tree: PlanTree = await usercode.call(PlanTree, plan, view, root, timeout=SLOW_SECONDS)
    return tree


def slots_in(item: Item) -> Iterator[NodeSlot]:
    """The item's outermost slots."""
    if isinstance(item, NodeSlot):
        yield item
    else:
        for inner in item if isinstance(item, list) else item.items or ():
            yield from slots_in(inner)


class PlanTree:
    """The nodes that `plan(ctx)` returned. It grows as lambdas and loops are reached."""

    def __init__(self, plan: Plan, view: RunView, root: object) -> None:
        self._plan, self._view = plan, view
        self._laters: Counter[str] = Counter()
        self._opening: Later | None = None
        self._unplaced: list[NodeSlot] = []
        self.slots: dict[str, NodeSlot] = {}
        self.unopened: set[str] = set()
        """The nodes that an edited lambda gives now. It is called again when its turn comes."""
        self.lambdas: list[Later] = []
        self.root = root
        site = site_of(plan.function)
        if root is None and not view.recorded.records:
            raise PlanError(site, "plan(ctx) returned None. Return a node or a list of nodes.")
        children = root.children if isinstance(root, Supervisor | TaskList) else (root,)
        self.items = self._items(children, "", (), site)
        if isinstance(root, TaskList):
            for name, needs in root.needs.items():
                self.slots[name].needs = tuple(needs)

    def take_new(self) -> list[NodeSlot]:
        """The slots that were made since this was last called."""
        new, self._unplaced = self._unplaced, []
        return new

    def open(self, later: Later, children: object) -> None:
        """Give a `lambda ctx:` child the nodes that it returned."""
        outer, self._opening, site = self._opening, later, site_of(later.function)
        later.items = self._items((children,), later.parent, later.position, site)
        self._opening = outer

    def unfold(self, slot: NodeSlot) -> None:
        """Give a loop its latest turn, or a subplan its steps, unless it has them."""
        node, record = slot.node, self._view.recorded[slot.path]
        if isinstance(node, While):
            number = max(record.iteration, 1)
            if (path := f"{slot.path}[{number}]") not in self.slots:
                slot.children = [self._slot(Iteration(node, number), path, (number,))]
        elif isinstance(node, Subplan) and not slot.children:
            if node.script:
                steps = scripts.parts_of(self._view, slot.path, node)
            else:
                steps = subplans.steps_of(self._view.log.journal, slot.path, slot.fingerprint, node)
            slot.children = self._items(steps, slot.path, (), node.site)

    def _items(
        self,
        children: Iterable[Any],
        parent: str,
        position: tuple[int, ...],
        site: Site,
        *,
        branches: bool = False,
    ) -> list[Item]:
        if len(position) + parent.count("/") > MAX_DEPTH:
            raise PlanError(site, f"the plan is nested more than {MAX_DEPTH} levels deep.")
        items: list[Item] = []
        for index, child in enumerate(children):
            place = (*position, index)
            if isinstance(child, Supervisor | TaskList):
                raise PlanError(child.site, f"a {child.kind} can only be the root of a plan.")
            if isinstance(child, Node):
                items.append(self._slot(child, f"{parent}/{child.name}".lstrip("/"), place))
            elif isinstance(child, list | tuple):
                inner = self._items(child, parent, place, site)
                items.extend([inner] if branches else inner)
            elif callable(child) and not isinstance(child, type):
                items.append(self._later(child, parent, place))
            elif isinstance(child, Iterator):
                raise PlanError(site, "a generator is no node. Put its nodes in a list.")
            elif child is not None:
                wanted = "Use a node, a list of nodes, a `lambda ctx:` or None."
                raise PlanError(site, f"{reprlib.repr(child)} is no node. {wanted}")
        _introduce(items, together=branches)
        return items

    def _slot(self, node: Node, path: str, position: tuple[int, ...]) -> NodeSlot:
        if path in self.slots:
            other = self.slots[path].node.site[1]
            advice = f"Siblings need different names; the other is on line {other}."
            raise PlanError(node.site, f"{path!r} is in the plan twice. {advice}")
        if max(len(self.slots), len(self._view.recorded.shapes) - 1) >= MAX_NODES:
            raise PlanError(node.site, f"the plan has more than {MAX_NODES:,} nodes.")
        if self._view.scripts:
            above = (self.slots[one].node for one in lineage(path) if one in self.slots)
            if script := next((one for one in above if isinstance(one, Script)), None):
                node = scripts.bounded(node, script)
        fingerprint = digest(node.kind, self._plan.fingerprints.of(node.definition))
        slot = self.slots[path] = NodeSlot(path, node, position, fingerprint)
        self._unplaced.append(slot)
        if isinstance(node, While | Subplan):
            self.unfold(slot)
        elif isinstance(node, Script) and self._view.recorded[path].fingerprint == fingerprint:
            nodes = scripts.nodes_of(self._view, path, node, self._plan.fingerprints)
            slot.children = self._items((nodes,), path, (), (node.file, 1))
        elif isinstance(node, Group):
            apart = isinstance(node, Parallel)
            slot.children = self._items(node.children, path, (), node.site, branches=apart)
        return slot

    def _later(self, function: Hook, parent: str, position: tuple[int, ...]) -> Later:
        # Each lambda counts those that it returns, since they appear only once it is opened.
        outer = self._opening
        scope = outer.key if outer and outer.parent == parent else f"turn:{parent}/"
        self._laters[scope] += 1
        later = Later(f"{scope}/{self._laters[scope]}", function, parent, position)
        self.lambdas.append(later)
        if turn := self._view.log.journal.get(later.key, LambdaCall):
            self._replay(later, turn)
        return later

    def _replay(self, later: Later, turn: LambdaCall) -> None:
        """Call a lambda with what it saw before. If an edit voids that, it stays unopened."""
        try:
            children = later.function(
                Context(self._view, later.parent, watched=True, seen=dict(turn.seen))
            )
        except Exception:  # It is reported if it raises again when its turn comes.
            return
        made, laters = len(self._unplaced), len(self._laters)
        self.open(later, children)
        paths = {slot.path for slot in slots_in(later)}
        stands = any(self._view.recorded[path].over for path in paths.intersection(turn.paths))
        if turn.version != self._plan.version and (paths or turn.paths) and not stands:
            for slot in self._unplaced[made:]:
                del self.slots[slot.path]
                self.unopened.add(slot.path)
            del self._unplaced[made:]
            while len(self._laters) > laters:
                self._laters.popitem()
            later.items = None


def _introduce(items: list[Item], *, together: bool) -> None:
    """Make peers of agents that run side by side, or follow each other with nothing between."""

    def is_agent(item: Item) -> bool:
        return isinstance(item, NodeSlot) and isinstance(item.node, Agent)

    for agents, run in groupby(filter(is_agent, items) if together else items, is_agent):
        if agents:
            peers = {slot.path: slot for slot in slots_in(list(run))}
            for slot in peers.values():
                slot.peers = peers
