"""What a run's journal holds about its plan. Reading it runs nothing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from selfmend.core.ending import Ending
from selfmend.core.text import plural
from selfmend.core.tree import OVER, NodeReport, NodeStatus, Subtask, lineage
from selfmend.ledger.journal import STATE, Journal


@dataclass(frozen=True)
class Shape:
    """A node as it was last rendered."""

    kind: str
    label: str
    position: tuple[int, ...]
    fingerprint: str
    version: str
    orphaned: bool = False


@dataclass(frozen=True)
class Breakage:
    """A command that a finished agent must make pass again."""

    command: str
    since: str = ""
    """The snapshot before the agent's edit broke it. Empty if it is the agent's own check."""


@dataclass(frozen=True)
class NodeRecord:
    """A node's status and result."""

    status: NodeStatus = "pending"
    fingerprint: str = ""
    """The fingerprint that the node had when it began; empty until then."""
    output: Any = None
    detail: str | None = None
    doubt: Literal["cut off", "changed", "outdated", "rewound"] | None = None
    """Why its effect may have happened already."""
    choices: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    iteration: int = 0
    """A loop's turn, or how often an agent had to start over on the current files."""
    waits_for: tuple[str, ...] = ()
    subtasks: tuple[Subtask, ...] = ()
    ending: Ending | None = None
    mends: tuple[Breakage, ...] = ()
    why_again: str = ""
    """For a question that has been asked before, what has changed since."""

    @property
    def over(self) -> bool:
        return self.status in OVER

    @property
    def stated(self) -> dict[str, Any]:
        """The fields that are set, which are few. Only they are stored."""
        unset = vars(NOT_BEGUN)
        return {name: value for name, value in vars(self).items() if value is not unset[name]}


@dataclass(frozen=True)
class StateWrite:
    """One write to `ctx.state`."""

    key: str
    value: Any
    node: str
    at: float
    deleted: bool = False


@dataclass(frozen=True)
class LambdaCall:
    """What a `lambda ctx:` child read and returned, so that it gives the same nodes again."""

    version: str
    seen: Mapping[str, int]
    paths: tuple[str, ...]


NOT_BEGUN = NodeRecord()


@dataclass
class Recorded:
    """The shapes and records of a run's nodes by path, and the writes to its state."""

    shapes: dict[str, Shape] = field(default_factory=dict)
    records: dict[str, NodeRecord] = field(default_factory=dict)
    state: defaultdict[str, list[StateWrite]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def of(cls, journal: Journal) -> "Recorded":
        """Without the state, which only a plan's own code reads."""
        return cls(dict(journal.items("shape:", Shape)), dict(journal.items("node:", NodeRecord)))

    @classmethod
    def with_state(cls, journal: Journal) -> "Recorded":
        recorded = cls.of(journal)
        for change in journal.under(STATE, StateWrite):
            recorded.state[change.key].append(change)
        return recorded

    def __getitem__(self, path: str) -> NodeRecord:
        return self.records.get(path, NOT_BEGUN)

    def status(self, path: str) -> NodeStatus:
        record = self[path]
        if self.shapes[path].orphaned:
            return "orphaned"
        if not record.over and any(self[above].status == "skipped" for above in lineage(path)):
            return "skipped"
        return record.status

    def report(self, path: str) -> NodeReport:
        shape, record = self.shapes[path], self[path]
        detail = record.detail or ""
        if shape.kind == "While" and record.over and record.output == "max":
            detail = f"It reached its limit of {plural(record.iteration, 'turn')}."
        return NodeReport(
            path,
            shape.kind,
            self.status(path),
            shape.label,
            shape.position,
            record.output if record.over else None,
            detail,
            record.subtasks,
        )

    def reports(self) -> Iterator[NodeReport]:
        return map(self.report, list(self.shapes))
