"""Reads one run from the ledger: its result, diff, frames, attempts and events.

`show`, `diff` and `artifact` are for the user's own terminal and hide nothing. The functions for
servers redact secrets.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from selfmend.api.attempts import attempt_numbered, edit_of_attempt, nodes_under
from selfmend.api.edits import diff_of, edits_of, failures_of, patch_of
from selfmend.api.home import Home, open_home
from selfmend.api.results import Result, result_of
from selfmend.core.attempt import Attempt
from selfmend.core.change import Change
from selfmend.core.ending import FINISHED
from selfmend.core.errors import NotFoundError, UsageError
from selfmend.core.text import plural, some_of
from selfmend.core.tree import NodeReport, is_lone_task
from selfmend.delivery import writes
from selfmend.intervention.pacing import Intervention
from selfmend.ledger import artifacts, events
from selfmend.ledger.calls import Exchange
from selfmend.ledger.changes import Changes
from selfmend.ledger.events import StoredEvent as StoredEvent
from selfmend.ledger.interventions import Interventions
from selfmend.ledger.ledger import RunRecord
from selfmend.ledger.log import RunLog
from selfmend.runtime.rounds import latest_rounds
from selfmend.workflow import frames, undone

LATEST_EVENTS = 8
EVENTS_AT_ONCE = 500


def show(directory: Path, reference: str) -> Result:
    with open_home(directory) as home:
        return result_of(home, home.log(reference))


def diff(
    directory: Path, reference: str, attempt: int | None = None, node: str | None = None
) -> tuple[str, str]:
    """The run's id, and as a patch its best work, one node's, or one attempt."""
    with open_home(directory) as home:
        log = home.log(reference)
        if attempt is None:
            return log.id, diff_of(home, log, None if node is None else nodes_under(log, node))
        chosen = attempt_numbered(log, attempt, node)
        if chosen.kind == "breach" and chosen.solution.startswith("diff --git"):
            return log.id, chosen.solution  # Its snapshot lacks what was refused.
        return log.id, patch_of(home, log, edit_of_attempt(log, chosen))


def frame(directory: Path, reference: str, number: int) -> tuple[str, int, str]:
    """The run's id, how many frames it has, and this one as XML."""
    with open_home(directory) as home:
        log = home.log(reference)
        count = frames.count(log.journal)
        if not 1 <= number <= count:
            raise UsageError(f"Run {log.id} has {plural(count, 'frame')}, counted from 1.")
        return log.id, count, frames.as_xml(frames.frame(log.journal, number).reports())


def artifact(directory: Path, reference: str, name: str) -> bytes:
    with open_home(directory) as home:
        log = home.log(reference)
        try:
            return artifacts.artifact(log, name)
        except KeyError:
            kept = some_of([one.name for one in artifacts.artifacts_of(log)], 20) or "none"
            raise UsageError(f"Run {log.id} has no artifact {name!r}. It has: {kept}.") from None


@dataclass(frozen=True)
class ApproachChange:
    """An intervention in a task, and its cause."""

    node: str
    after: int
    """The last iteration before it."""
    technique: str | None
    cause: str


@dataclass(frozen=True)
class RunDetails:
    result: Result
    nodes: tuple[NodeReport, ...]
    """In the frame that was asked for."""
    baselines: Mapping[str, float]
    """Each node's score before its first attempt."""
    metrics: Mapping[str, float]
    """The same for the value of a metric, where a node has one."""
    approach_changes: tuple[ApproachChange, ...]
    changes: list[Change]
    latest: list[StoredEvent]
    resumable: bool
    """Whether resuming could get further under the run's present limits."""
    failures: tuple[str, ...]
    """What fails in the changes that only a forced apply would write."""
    applicable: bool
    """Whether an apply that is not forced has anything to write."""
    offered: set[tuple[str, int]]
    """The node and iteration of each attempt that has its own change to the project's files."""
    doubted: set[tuple[str, int]]
    """The same for those that passed, but that the review doubts."""


def redacted(directory: Path, reference: str) -> Result:
    """The run's result, with secrets redacted in its solution too."""
    with open_home(directory) as home:
        return _result(home, home.log(reference))


def run_details(directory: Path, reference: str, frame: int | None = None) -> RunDetails:
    """All that the dashboard shows of a run, with its nodes as they were at `frame`."""
    with open_home(directory) as home:
        log = home.log(reference)
        result, nodes = _result(home, log), None
        if frame is not None and frame < result.frames:
            nodes = tuple(frames.frame(log.journal, frame).reports())
        judged = (one for one in latest_rounds(log) if one.number == 1 and one.baseline.feedback)
        return RunDetails(
            result,
            result.nodes if nodes is None else nodes,
            {one.node: one.baseline.score for one in judged},
            {
                one.node: got.before
                for one in latest_rounds(log)
                if (got := one.baseline.measurement)
            },
            tuple(_approach_changes(log)),
            Changes(home.ledger).all(run_id=log.id),
            events.latest(log, LATEST_EVENTS),
            _resumable(log.record()) or _has_undone_tasks(log),
            result.failures,
            _is_applicable(log),
            _offered(log),
            {(one.node, one.iteration) for one in log.attempts if one.accepted and one.doubts},
        )


def attempt(
    directory: Path, reference: str, node: str, iteration: int
) -> tuple[str, Attempt, Exchange | None]:
    """The run's id, the attempt, and what the agent was asked for it and replied."""
    with open_home(directory) as home:
        log = home.log(reference)
        for one in log.attempts.of(node):
            if one.iteration == iteration:
                redacted = home.ledger.codec.redacted(one)
                return log.id, redacted, log.calls.exchange(one.call) if one.call else None
        raise NotFoundError(f"Run {log.id} has no attempt {iteration} at {node!r}.")


def identify(directory: Path, reference: str) -> str:
    """The full id of the run that an id's start, or `last`, refers to."""
    with open_home(directory) as home:
        return home.log(reference).id


def events_after(directory: Path, run_id: str, number: int) -> tuple[list[StoredEvent], bool]:
    """The next events, and whether more may come."""
    with open_home(directory) as home:
        log = RunLog(home.ledger, run_id)
        live = log.record().status == "running"  # Read first, so that no last event is missed.
        return events.after(log, number, EVENTS_AT_ONCE), live


def _result(home: Home, log: RunLog) -> Result:
    result = result_of(home, log)
    return replace(result, solution=home.redactor.redact(result.solution))


def _resumable(record: RunRecord) -> bool:
    if record.status in (*FINISHED, "running", "budget_exhausted"):
        return False
    if not is_lone_task(record.kind):
        return True  # Its source may have been edited.
    return record.spec.get("checks") is not None and record.status != "max_iterations_reached"


def _is_applicable(log: RunLog) -> bool:
    applied = {write.edit for write in writes.in_effect(log)}
    return bool({*edits_of(log)} - applied - failures_of(log).keys())


def _offered(log: RunLog) -> set[tuple[str, int]]:
    """A bench's attempts and a rewrite's have no round here, since they work on other files."""
    tasks = {one.node for one in latest_rounds(log) if one.project}
    return {
        (one.node, one.iteration)
        for one in log.attempts
        if one.node in tasks and one.snapshot and one.kind not in ("breach", "repeat")
    }


def _has_undone_tasks(log: RunLog) -> bool:
    record = log.record()
    return record.status in FINISHED and not is_lone_task(record.kind) and bool(undone.tasks(log))


def _approach_changes(log: RunLog) -> Iterator[ApproachChange]:
    for node in dict.fromkeys(one.node for one in log.attempts):
        for one in Interventions(log.ledger, log.id, node, Intervention).all().values():
            cause = log.ledger.codec.text(one.diagnosis.root_cause)
            yield ApproachChange(node, one.after, one.technique, cause)
