"""The part of a run that the user names: a node, or an attempt as a change to the project."""

from selfmend.core.attempt import Attempt
from selfmend.core.errors import NotFoundError, UsageError
from selfmend.core.job import Edit
from selfmend.core.text import plural, some_of
from selfmend.core.tree import did_you_mean, is_lone_task, lineage, named
from selfmend.ledger.codec import as_record
from selfmend.ledger.log import RunLog
from selfmend.runtime.rounds import Round, latest_round
from selfmend.workflow.records import Recorded


def nodes_under(log: RunLog, name: str) -> set[str]:
    """The named node, and all nodes within it."""
    top = node_named(log, name)
    return {path for path in Recorded.of(log.journal).shapes if top in lineage(path)}


def node_named(log: RunLog, name: str) -> str:
    """The path that is `name`, or ends with it."""
    paths = list(Recorded.of(log.journal).shapes)
    if not (found := named(name, paths)):
        raise NotFoundError(f"Run {log.id} has no node {name!r}. {did_you_mean(name, paths)}")
    if found[1:]:
        raise UsageError(f"{name!r} could be several nodes: {some_of(found, 10)}. Give its path.")
    return found[0]


def attempt_numbered(log: RunLog, number: int, node: str | None) -> Attempt:
    """`node` is a path or its end. It is needed only where several nodes have such an attempt."""
    own = [one for one in log.attempts if node is None or f"/{one.node}".endswith(f"/{node}")]
    own = [one for one in own if one.node == node] or own
    found = [one for one in own if one.iteration == number]
    if node is None and is_lone_task(kind := log.record().kind):
        # A task's own attempt comes before those of its tests and subtasks.
        found = [one for one in found if one.node == kind] or found
    if not found:
        where = "" if node is None else f" at {node!r}"
        count = plural(len(own), "attempt")
        raise NotFoundError(f"Run {log.id} has no attempt {number}{where}. It made {count}{where}.")
    if found[1:]:
        nodes = some_of([one.node for one in found], 10)
        raise UsageError(f"Several nodes have an attempt {number}: {nodes}. Name one with --node.")
    return found[0]


def edit_of_attempt(log: RunLog, attempt: Attempt) -> Edit:
    round_ = _round(log, attempt.node, attempt.round)
    if round_ is None or attempt.snapshot in (None, round_.origin):
        raise UsageError(f"Attempt {attempt.iteration} of run {log.id} has no change to files.")
    files = (round_.project, round_.origin, str(attempt.snapshot))
    return Edit(attempt.node, attempt.round, *files, round_.commands if attempt.accepted else ())


def _round(log: RunLog, node: str, number: int) -> Round | None:
    if (latest := latest_round(log, node)) and latest.number == number:
        return latest
    stored = log.journal.history([f"round:{node}"])
    rounds = (as_record(Round, value) for _, value in reversed(stored) if value)
    return next((one for one in rounds if (one.node, one.number) == (node, number)), None)
