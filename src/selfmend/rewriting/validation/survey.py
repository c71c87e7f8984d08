"""Lists a version's nodes and safeguards, as it renders now and as a new run would find it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from selfmend.checks.combined import members
from selfmend.core.events import PlanEdited
from selfmend.ledger.log import RunLog
from selfmend.rewriting.validation.assertions import Assertions
from selfmend.rewriting.validation.commands import is_check
from selfmend.rewriting.validation.safeguards import (
    AGENTS,
    GATES,
    GUARDED,
    TIGHTENING,
    Safeguard,
    words_in,
)
from selfmend.workflow import edits, usercode
from selfmend.workflow.context import Context, RunView
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.groups import Parallel, Supervisor, While
from selfmend.workflow.nodes import Call, Node, Shell, several
from selfmend.workflow.plans import Plan
from selfmend.workflow.records import Recorded
from selfmend.workflow.rendering import Item, Later, NodeSlot, render


@dataclass(frozen=True)
class SurveyedNode:
    """A node, in the order of the plan."""

    path: str
    kind: str
    name: str
    fingerprint: str
    site: tuple[str, int]
    text: str
    """Its command or task, where that is plain text."""
    repeatable: bool
    behind: tuple[str, ...]
    """The questions that must be answered before it starts."""
    route: tuple[int, ...] = ()
    """Its index in each list around it. Those of the branches of a `Parallel` are negative."""
    conditions: tuple[str, ...] = ()
    """What could keep it from being reached."""
    command: str = ""
    """A `Shell`'s command, also from a lambda, if that can be called now."""
    assertions: tuple[str, ...] = ()
    """What a `Call`'s function insists on, or an agent's check."""
    allowed: tuple[str, ...] = ()
    """The protected files that an agent may change."""

    def precedes(self, other: "SurveyedNode") -> bool:
        """Whether the other node starts only once this one has finished."""
        forks = ((a, b) for a, b in zip(self.route, other.route, strict=False) if a != b)
        mine, theirs = next(forks, (0, 0))
        return 0 <= mine < theirs


@dataclass(frozen=True)
class Rendering:
    entries: tuple[SurveyedNode, ...]
    safeguards: tuple[Safeguard, ...]
    fates: PlanEdited


@dataclass(frozen=True)
class PlanSurvey:
    """A version rendered against the run's records, and against none."""

    now: Rendering
    fresh: Rendering


@dataclass(frozen=True)
class SurveyPair:
    old: PlanSurvey
    new: PlanSurvey


async def take(
    plan: Plan, log: RunLog, inputs: Mapping[str, str], *, broken: bool = False
) -> PlanSurvey:
    """Survey a version. A `broken` one need not render against the run's records."""
    now, blank = RunView.of(log, inputs), RunView.of(RunLog(log.ledger, ""), inputs)
    fresh = await _Surveyor(plan, blank, now.recorded).render()
    try:
        return PlanSurvey(await _Surveyor(plan, now, now.recorded).render(), fresh)
    except usercode.PlanError:
        if broken:
            return PlanSurvey(fresh, fresh)
        raise


class _Surveyor:
    def __init__(self, plan: Plan, view: RunView, recorded: Recorded) -> None:
        self._plan, self._view, self._recorded = plan, view, recorded
        self._entries: list[SurveyedNode] = []
        self._safeguards: list[Safeguard] = []
        self._route: list[int] = []

    async def render(self) -> Rendering:
        self._tree = tree = await render(self._plan, self._view)
        fates = edits.compare(self._view.recorded, tree, edits.begun(self._view.recorded))
        if isinstance(tree.root, Supervisor):
            settings = {k: v for k, v in vars(tree.root).items() if k not in ("children", "site")}
            self._safeguards.append(Safeguard("the Supervisor or its goal", self._of(settings)))
        await self._visit(tree.items, (), ())
        return Rendering(tuple(self._entries), tuple(self._safeguards), fates)

    async def _visit(
        self, item: Item, conditions: tuple[str, ...], behind: tuple[str, ...]
    ) -> tuple[str, ...]:
        """Returns the questions that whatever follows is behind."""
        if isinstance(item, NodeSlot):
            return await self._slot(item, conditions, behind)
        items = await self._opened(item) if isinstance(item, Later) else item
        for index, inner in enumerate(items):
            behind = await self._visit_at(index, inner, conditions, behind)
        return behind

    async def _visit_at(
        self, index: int, item: Item, conditions: tuple[str, ...], behind: tuple[str, ...]
    ) -> tuple[str, ...]:
        self._route.append(index)
        behind = await self._visit(item, conditions, behind)
        self._route.pop()
        return behind

    async def _slot(
        self, slot: NodeSlot, conditions: tuple[str, ...], behind: tuple[str, ...]
    ) -> tuple[str, ...]:
        node, kind = slot.node, slot.node.kind
        text = node.subject if isinstance(node.subject, str) else ""
        facts = (slot.fingerprint, node.site, text, getattr(node, "repeatable", False), behind)
        more = (tuple(self._route), conditions, await self._command(slot), self._assertions(node))
        allowed = several(getattr(node, "allow", ()))
        self._entries.append(SurveyedNode(slot.path, kind, node.name, *facts, *more, allowed))
        if kind in GATES:
            label = f"{kind} {node.name!r}"
            # The words of an approval's lambda are compared in the source.
            identity = digest(
                label, callable(node.subject) if kind == "Approve" else slot.fingerprint
            )
            self._safeguards.append(Safeguard(label, identity, conditions, words=words_in(text)))
            return (*behind, label)
        if kind in AGENTS:
            limits = {name: value for name in GUARDED if (value := getattr(node, name, None))}
            if (terms := tuple(self._terms(node))) or limits:
                label = f"the check or limits of {kind} {node.name!r}"
                self._safeguards.append(Safeguard(label, self._of(limits), conditions, terms))
            return behind
        if isinstance(node, While) and node.fail_at_limit:
            label = f"`fail_at_limit` of While {node.name!r}"
            self._safeguards.append(Safeguard(label, digest(label), conditions))
        if self._may_be_passed_over(slot.path, node):
            conditions = (*conditions, slot.fingerprint)
        if not isinstance(node, Parallel):
            return await self._visit(slot.children, conditions, behind)
        branches = enumerate(slot.children, 1)
        ends = [await self._visit_at(-at, one, conditions, behind) for at, one in branches]
        return tuple(dict.fromkeys(gate for end in (behind, *ends) for gate in end))

    async def _command(self, slot: NodeSlot) -> str:
        command = slot.node.command if isinstance(slot.node, Shell) else ""
        if callable(command):
            with suppress(usercode.PlanError):
                ctx = Context(self._view, slot.path)
                command = await usercode.call(command, ctx, timeout=usercode.QUICK_SECONDS)
        return command if isinstance(command, str) else ""

    def _assertions(self, node: Node) -> tuple[str, ...]:
        if not isinstance(node, Call):
            return ("its check",) if getattr(node, "check", None) else ()
        assertions = Assertions(self._plan.fingerprints)
        read = assertions.of_check if is_check(node.name, "") else assertions.of
        return tuple(read(node.function))

    def _terms(self, node: Node) -> Iterator[str]:
        for name in TIGHTENING:
            if value := getattr(node, name, None):
                parts = members(value) if name == "check" and not callable(value) else value
                owner = node.name if name == "read_only" else ""
                yield from (digest(name, owner, self._of(part)) for part in several(parts))

    def _may_be_passed_over(self, path: str, node: Node) -> bool:
        if isinstance(node, While):
            return not (node.max_iterations and self._recorded[path].iteration)
        return bool(getattr(node, "skip_if", False))

    async def _opened(self, later: Later) -> list[Item]:
        """Ahead of its turn, if what it reads is there already."""
        if later.items is None:
            with suppress(usercode.PlanError):
                ctx = Context(self._view, later.parent)
                children = await usercode.call(later.function, ctx, timeout=usercode.QUICK_SECONDS)
                self._tree.open(later, children)
        return later.items or []

    def _of(self, value: object) -> str:
        return self._plan.fingerprints.of(value)
