"""What a run tells its watchers. Each event reads as a line of text."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from selfmend.core.attempt import Attempt, AttemptKind
from selfmend.core.backend import Progress
from selfmend.core.durations import format_duration
from selfmend.core.ending import Status
from selfmend.core.text import first_line, plural, some_of, two_places
from selfmend.core.tree import NodeReport, NodeStatus, Subtask


@dataclass(frozen=True)
class Event:
    stored: ClassVar[bool] = True

    @property
    def type(self) -> str:
        return self.__class__.__name__


OnEvent = Callable[[Event], object]


@dataclass(frozen=True)
class RunStarted(Event):
    run_id: str
    limits: str
    resumed: bool

    def __str__(self) -> str:
        return f"{'Resuming' if self.resumed else 'Run'} {self.run_id}. Limits: {self.limits}."


@dataclass(frozen=True)
class Notice(Event):
    text: str
    warning: bool = False

    def __str__(self) -> str:
        return f"Warning: {self.text}" if self.warning else self.text


@dataclass(frozen=True)
class JobQueued(Event):
    stored = False
    node: str

    def __str__(self) -> str:
        return "Waiting for a free worker"


@dataclass(frozen=True)
class JobClaimed(Event):
    node: str
    worker: str
    taken_over: bool

    def __str__(self) -> str:
        return f"{'Taken over by' if self.taken_over else 'On'} worker {self.worker}"


@dataclass(frozen=True)
class CheckStarted(Event):
    stored = False
    node: str
    label: str

    def __str__(self) -> str:
        return f"Checking: {self.label}"


@dataclass(frozen=True)
class StillWorking(Event):
    stored = False
    node: str
    step: str
    seconds: float

    def __str__(self) -> str:
        return f"{self.step} ({format_duration(self.seconds)} so far)"


@dataclass(frozen=True)
class BaselineTaken(Event):
    node: str
    score: float
    feedback: str

    def __str__(self) -> str:
        return f"Baseline: score {two_places(self.score)}. {first_line(self.feedback, 200)}".strip()


@dataclass(frozen=True)
class AgentAsked(Event):
    node: str
    agent: str
    role: str

    def __str__(self) -> str:
        return f"Asking {first_line(self.agent)} ({self.role})"


@dataclass(frozen=True)
class AgentProgressed(Event):
    stored = False
    node: str
    progress: Progress

    def __str__(self) -> str:
        step = self.progress
        if step.kind == "download" and step.total:
            return f"{step.text} {step.done / step.total:.0%} of {step.total / 1e6:,.0f} MB"
        return first_line(step.text, 200)


@dataclass(frozen=True)
class Waiting(Event):
    node: str
    agent: str
    failure: str
    seconds: float

    def __str__(self) -> str:
        wait = format_duration(self.seconds)
        return f"Waiting {wait} for {first_line(self.agent)} ({self.failure}); no attempt is spent"


@dataclass(frozen=True)
class AttemptFinished(Event):
    node: str
    iteration: int
    kind: AttemptKind
    score: float
    passed: bool
    feedback: str

    @classmethod
    def of(cls, attempt: Attempt) -> "AttemptFinished":
        result = (attempt.score, attempt.verdict.passed, attempt.feedback)
        return cls(attempt.node, attempt.iteration, attempt.kind, *result)

    def __str__(self) -> str:
        result = f"score {two_places(self.score)}" if self.kind == "checked" else self.kind
        if self.passed:
            result = "passed"
        return f"Attempt {self.iteration}: {result}. {first_line(self.feedback, 200)}".strip()


@dataclass(frozen=True)
class InterventionTriggered(Event):
    node: str
    number: int
    """1 for the task's first."""
    reason: str
    root_cause: str

    def __str__(self) -> str:
        return f"Stuck, as {self.reason}. {first_line(self.root_cause, 200)}"


@dataclass(frozen=True)
class TaskModified(Event):
    node: str
    technique: str
    change: str

    def __str__(self) -> str:
        return f"Trying {self.technique}: {self.change}"


@dataclass(frozen=True)
class HumanNeeded(Event):
    node: str
    question: str

    def __str__(self) -> str:
        return f"A question for you: {first_line(self.question, 400)}"


@dataclass(frozen=True)
class TaskDecomposed(Event):
    """Emitted when a task is split, and again whenever a subtask's status changes."""

    node: str
    subtasks: tuple[Subtask, ...]

    def __str__(self) -> str:
        parts = (f"{first_line(one.description, 60)} ({one.status})" for one in self.subtasks)
        return f"Subtasks: {'; '.join(parts)}"


@dataclass(frozen=True)
class Applied(Event):
    node: str
    paths: tuple[str, ...]

    def __str__(self) -> str:
        return f"Applied to {_files(self.paths)}"


@dataclass(frozen=True)
class Undone(Event):
    paths: tuple[str, ...]

    def __str__(self) -> str:
        return f"You undid the edits to {_files(self.paths)}"


def _files(paths: tuple[str, ...]) -> str:
    return f"{plural(len(paths), 'file')}: {', '.join(paths[:5])}{', …' if paths[5:] else ''}"


@dataclass(frozen=True)
class PlanRendered(Event):
    """The nodes that are new or different since the last such event, and those that are gone."""

    stored = False
    nodes: tuple[NodeReport, ...]
    removed: tuple[str, ...]

    def __str__(self) -> str:
        return f"Planned {plural(len(self.nodes), 'node')}"


@dataclass(frozen=True)
class PlanEdited(Event):
    """What became of the work that had begun, now that the plan has changed."""

    kept: tuple[str, ...]
    again: tuple[str, ...]
    in_doubt: tuple[str, ...]
    orphaned: tuple[str, ...]
    reconsidered: tuple[str, ...] = ()
    """Approvals that hold only if the nodes before them give the same result again."""

    @property
    def lines(self) -> list[str]:
        fates = {
            "kept": self.kept,
            "run again": self.again,
            "run again if you say so": self.in_doubt,
            "asked again if the work before it differs": self.reconsidered,
            "orphaned": self.orphaned,
        }
        return [f"{heading}: {some_of(paths, 20)}" for heading, paths in fates.items() if paths]

    def __str__(self) -> str:
        return "\n  ".join(["The plan has changed.", *self.lines])


@dataclass(frozen=True)
class PlanAnalyzed(Event):
    trigger: str
    rewrite: bool
    reason: str

    def __str__(self) -> str:
        return f"The plan is {'' if self.rewrite else 'not '}at fault. {self.reason}"


@dataclass(frozen=True)
class RewriteChanged(Event):
    change_id: str
    status: str
    result: str

    def __str__(self) -> str:
        return f"Rewrite {self.change_id}: {self.status.replace('_', ' ')}. {self.result}".strip()


@dataclass(frozen=True)
class NodeChanged(Event):
    node: str
    kind: str
    status: NodeStatus
    detail: str

    def __str__(self) -> str:
        return f"{self.kind} {self.status}. {first_line(self.detail, 200)}".removesuffix(". ")


@dataclass(frozen=True)
class BenchProgressed(Event):
    stored = False
    doing: str
    done: int
    total: int
    """The tasks to find, and then the runs to make."""

    def __str__(self) -> str:
        return f"{self.doing} ({self.done} of {self.total} done)"


@dataclass(frozen=True)
class RunFinished(Event):
    run_id: str
    status: Status

    def __str__(self) -> str:
        return f"Run {self.run_id} ended: {self.status}"
