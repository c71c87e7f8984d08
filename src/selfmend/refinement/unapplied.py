"""The edits that a plan has passed and not applied, as with `apply = false`.

They form a chain, each made on the one before. Later work starts from the end of it.
"""

import asyncio
from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from selfmend.core.ending import Halt
from selfmend.core.errors import ConflictError
from selfmend.core.job import Edit
from selfmend.delivery import writes
from selfmend.delivery.separation import beside
from selfmend.ledger.log import RunLog

if TYPE_CHECKING:  # Showing a run reads the chain, and should not load all that runs one.
    from selfmend.runtime.context import RunContext

_COUNT = "unapplied edits"


@dataclass(frozen=True)
class Link:
    """An edit in the chain, with the whole project's snapshots before and after it."""

    edit: Edit
    before: str
    after: str


def chain(log: RunLog) -> list[Link]:
    """Every edit that was held back, oldest first, even if it has been applied since."""
    numbers = range(log.journal.get(_COUNT, int) or 0)
    return [link for number in numbers if (link := log.journal.get(f"unapplied:{number}", Link))]


def pending(log: RunLog) -> list[Link]:
    """Those of the chain that are not applied now."""
    links = chain(log)
    applied = applied_rounds(log) if links else set()
    return [link for link in links if (link.edit.node, link.edit.round) not in applied]


def applied_rounds(log: RunLog) -> set[tuple[str, int]]:
    """The node and round of each edit that is in the user's files."""
    return {(write.edit.node, write.edit.round) for write in writes.in_effect(log) if write.edit}


def add(run: "RunContext", link: Link) -> None:
    """Append to the chain. Safe to repeat."""
    links = chain(run.log)
    if all(one.edit != link.edit for one in links):
        for snapshot in (link.before, link.after):
            run.project.store.keep(run.id, snapshot)
        run.journal.stage(f"unapplied:{len(links)}", link)
        run.journal.put(_COUNT, len(links) + 1)


def drop(run: "RunContext", nodes: Container[str]) -> None:
    """Take these nodes' edits out of the chain, with the journal's next commit."""
    log, links = run.log, chain(run.log)
    if (kept := [link for link in links if link.edit.node not in nodes]) != links:
        writes.note_withdrawn(log, paths_of(run, [link for link in links if link not in kept]))
        for number, link in enumerate(kept):
            log.journal.stage(f"unapplied:{number}", link)
        log.journal.stage(_COUNT, len(kept))


def paths_of(run: "RunContext", links: Iterable[Link]) -> set[str]:
    changes = (run.project.store.changes(link.before, link.after) for link in links)
    return {one.path for some in changes for one in some}


async def files(run: "RunContext") -> str:
    """A snapshot of the user's files, with the pending edits in it."""
    links, store = pending(run.log), run.project.store
    snapshot = await asyncio.to_thread(run.project.snapshot)
    try:
        for before, after in _joined(links):
            shared = writes.shared_paths(run.log)
            snapshot = await asyncio.to_thread(beside, store, before, after, snapshot, shared)
    except ConflictError as error:
        said = (
            f"This run has edits that are not applied. {error} Take those changes back and "
            f"`selfmend resume {run.id}`, or start a new run. `selfmend diff {run.id}` shows them."
        )
        raise Halt("human_needed", said) from None
    return snapshot


async def are_missing(run: "RunContext") -> bool:
    """Whether the user's files lack some. The user may also have applied them as a patch."""
    if not pending(run.log):
        return False
    async with run.project.lock():
        return await files(run) != await asyncio.to_thread(run.project.snapshot)


def _joined(links: list[Link]) -> list[tuple[str, str]]:
    """The links as few changes, each a pair of snapshots."""
    changes: list[tuple[str, str]] = []
    for link in links:
        follows = changes and changes[-1][1] == link.before
        changes.append((changes.pop()[0] if follows else link.before, link.after))
    return changes
