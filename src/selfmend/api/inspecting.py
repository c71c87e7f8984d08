"""One run in depth, fit to leave the machine: secrets are redacted in all of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from selfmend.api.home import Home, open_home
from selfmend.api.results import Result, result_of
from selfmend.core.attempt import Attempt
from selfmend.core.change import Change
from selfmend.core.ending import FINISHED
from selfmend.core.errors import NotFoundError
from selfmend.core.tree import NodeReport
from selfmend.intervention.record import Intervention
from selfmend.ledger import events
from selfmend.ledger.calls import Exchange
from selfmend.ledger.changes import Changes
from selfmend.ledger.codec import as_record
from selfmend.ledger.events import StoredEvent as StoredEvent
from selfmend.ledger.interventions import Interventions
from selfmend.ledger.ledger import RunRecord
from selfmend.ledger.log import RunLog
from selfmend.refinement.rounds import latest_rounds
from selfmend.workflow import frames

LATEST_EVENTS = 8
EVENTS_AT_ONCE = 500


@dataclass(frozen=True)
class Turn:
    """A change of approach."""

    node: str
    after: int
    """The last iteration before it."""
    technique: str | None
    cause: str


@dataclass(frozen=True)
class Dossier:
    result: Result
    nodes: tuple[NodeReport, ...]
    """In the frame that was asked for."""
    baselines: Mapping[str, float]
    """Each node's score before its first attempt."""
    turns: tuple[Turn, ...]
    changes: list[Change]
    latest: list[StoredEvent]
    resumable: bool
    """It could get further under the limits that it has."""


def run(directory: Path, reference: str) -> Result:
    with open_home(directory) as home:
        return _result(home, home.log(reference))


def dossier(directory: Path, reference: str, frame: int | None = None) -> Dossier:
    with open_home(directory) as home:
        log = home.log(reference)
        result, nodes = _result(home, log), None
        if frame is not None and frame < result.frames:
            nodes = tuple(frames.frame(log.journal, frame).reports())
        judged = (one for one in latest_rounds(log) if one.number == 1 and one.baseline.feedback)
        return Dossier(
            result,
            result.nodes if nodes is None else nodes,
            {one.node: one.baseline.score for one in judged},
            tuple(_turns(log)),
            Changes(home.ledger).all(run_id=log.id),
            events.latest(log, LATEST_EVENTS),
            _resumable(log.record()),
        )


def attempt(
    directory: Path, reference: str, node: str, iteration: int
) -> tuple[str, Attempt, Exchange | None]:
    """The run's id, the attempt, and what the agent was asked for it and replied."""
    with open_home(directory) as home:
        log = home.log(reference)
        for one in log.attempts.of(node):
            if one.iteration == iteration:
                redacted = as_record(Attempt, home.ledger.codec.encode(one))
                return log.id, redacted, log.calls.exchange(one.call) if one.call else None
        raise NotFoundError(f"Run {log.id} has no attempt {iteration} at {node!r}.")


def identify(directory: Path, reference: str) -> str:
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
    if record.kind != "fix":
        return True  # Its source may have been edited.
    return record.spec.get("checks") is not None and record.status != "max_iterations_reached"


def _turns(log: RunLog) -> Iterator[Turn]:
    for node in dict.fromkeys(one.node for one in log.attempts):
        for one in Interventions(log.ledger, log.id, node, Intervention).all().values():
            cause = log.ledger.codec.text(one.diagnosis.root_cause)
            yield Turn(node, one.after, one.technique, cause)
