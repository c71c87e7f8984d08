"""Stores each job's waivers, so that every later run of its commands judges as its attempts did."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from selfmend.core.ending import FINISHED
from selfmend.core.waivers import NO_WAIVERS, Waivers, shared
from selfmend.ledger.journal import Journal
from selfmend.ledger.log import RunLog
from selfmend.runtime.rounds import latest_rounds

PREFIX = "waivers:"


@dataclass(frozen=True)
class _JobWaivers:
    by_command: Mapping[str, Waivers]


def of_node(journal: Journal, node: str) -> Mapping[str, Waivers]:
    """By command. The attempts that write a job's tests have the job's."""
    record = journal.get(PREFIX + node, _JobWaivers)
    record = record or journal.get(PREFIX + node.removesuffix(":tests"), _JobWaivers)
    return record.by_command if record else {}


def of_nodes(journal: Journal, nodes: Iterable[str], command: str) -> Waivers:
    """For files that hold the edits of all these nodes."""
    return shared([of_node(journal, node).get(command, NO_WAIVERS) for node in nodes])


def of_run(log: RunLog, node: str, command: str) -> Waivers:
    """For files that hold the edits of `node` and of every finished job.

    Only a job that had to make the command pass has a say in what may fail.
    """
    if not (known := _known(log.journal, command)):
        return NO_WAIVERS
    rounds = (one for one in latest_rounds(log) if one.ended in FINISHED or one.node == node)
    owners = [one.node for one in rounds if command in one.commands]
    theirs = of_nodes(log.journal, owners, command)
    found = shared([theirs, *(replace(one, targets={}) for one in known)])
    return replace(found, failing=theirs.failing, unloaded=theirs.unloaded)


def of_others(journal: Journal, node: str, command: str) -> Waivers:
    """For another job's command that now applies to `node` too."""
    return shared([one for one in _known(journal, command, but=node) if one.keep_going])


def save(journal: Journal, node: str, by_command: Mapping[str, Waivers]) -> None:
    by_command = {command: one for command, one in by_command.items() if one != NO_WAIVERS}
    if by_command != of_node(journal, node):
        journal.put(PREFIX + node, _JobWaivers(by_command))


def _known(journal: Journal, command: str, but: str | None = None) -> list[Waivers]:
    records = (record for node, record in journal.items(PREFIX, _JobWaivers) if node != but)
    return [record.by_command[command] for record in records if command in record.by_command]
