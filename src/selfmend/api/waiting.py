"""The one list of all that waits for the user: questions, changes, unfinished runs and passes.

A dismissal is an empty file, named for an item and its state. So it ends when the item moves on,
alters no record, and hides nothing from a teammate who shares the ledger.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from selfmend.api import changes
from selfmend.api.advice import as_it_stands
from selfmend.api.edits import holds_a_pass
from selfmend.api.home import Home, open_home
from selfmend.api.results import ending_of, questions_of
from selfmend.core.change import Change
from selfmend.core.ending import FINISHED, WAITING, Status
from selfmend.delivery import records
from selfmend.ledger.listing import RunListing, Wanted
from selfmend.ledger.log import RunLog
from selfmend.ledger.search import searcher
from selfmend.workflow.questions import Question, open_questions
from selfmend.workflow.records import Recorded

STALLED: tuple[Status, ...] = (*WAITING, "crashed")
UNFINISHED: tuple[Status, ...] = (*STALLED, "interrupted")
RECENT_PASSES = 100
"""Only so many finished runs are searched for an unapplied pass, since that reads their records."""
NOT_APPLIED = "It has finished, and its edits have not been applied."


@dataclass(frozen=True)
class Item:
    id: str
    """The change's, or else the run's."""
    state: str
    """A digest that differs once there is something new to see."""
    run_id: str | None
    change: Change | None = None

    @property
    def marker(self) -> str:
        return f"{self.id}.{self.state}"


@dataclass(frozen=True)
class Waiting:
    """Questions of live runs, changes, unfinished runs and unapplied passes, each newest first."""

    open: list[Item]
    dismissed: list[Item]

    def find(self, item_id: str) -> Item | None:
        return next((one for one in (*self.open, *self.dismissed) if one.id == item_id), None)


@dataclass(frozen=True)
class WaitingRun:
    title: str
    kind: str
    status: Status
    started_at: float
    why: str
    questions: tuple[Question, ...]


def listed(directory: Path, kind: str = "", text: str = "") -> Waiting:
    """With a filter, a change counts if its run matches or, given no kind, if its own words do."""
    found = changes.listed(directory)
    proposed = [one for one in found if one.status == "proposed" and one.diff]
    proposals = [one for one in changes.as_they_stand(directory, proposed) if not one.outdated]
    with open_home(directory) as home:
        listing = RunListing(home.ledger)
        items = [
            *_asking(home, listing),
            *(Item(one.id, _digest(one.moved_at), one.run_id, one) for one in proposals),
            *_unfinished(home, listing, found, {one.run_id for one in proposals}),
            *_unapplied(home, listing),
        ]
        if kind or text:
            run_ids = {*listing.ids(Wanted((*UNFINISHED, *FINISHED, "running"), kind, text))}
            items = [
                one
                for one in items
                if one.run_id in run_ids or (one.change and not kind and _says(one.change, text))
            ]
        markers = {file.name for file in _markers(home).glob("*")}
    return Waiting(
        [one for one in items if one.marker not in markers],
        [one for one in items if one.marker in markers],
    )


def asking(directory: Path) -> list[str]:
    """The ids of the live runs that have an open question."""
    with open_home(directory) as home:
        return [one.id for one in _asking(home, RunListing(home.ledger))]


def described(directory: Path, items: Sequence[Item]) -> list[tuple[Item, Change | WaitingRun]]:
    """Each with its subject. That reads a run's whole journal, so ask only for those to show."""
    with open_home(directory) as home:
        return [(one, one.change or _run(home, RunLog(home.ledger, one.id))) for one in items]


def set_dismissed(directory: Path, item: Item, *, dismissed: bool) -> None:
    with open_home(directory) as home:
        (folder := _markers(home)).mkdir(exist_ok=True)
        for earlier in folder.glob(f"{item.id}.*"):
            earlier.unlink(missing_ok=True)
        if dismissed:
            (folder / item.marker).touch()


def drop_ended_dismissals(directory: Path) -> None:
    """Delete the files of the items that are gone, or have moved on."""
    with open_home(directory) as home:
        files = {file.name: file for file in _markers(home).glob("*")}
    if files:
        for marker in files.keys() - {one.marker for one in listed(directory).dismissed}:
            files[marker].unlink(missing_ok=True)


def _asking(home: Home, listing: RunListing) -> Iterator[Item]:
    for run_id in listing.ids(Wanted(["running"])):
        recorded = Recorded.of(RunLog(home.ledger, run_id).journal)
        # With the earlier answers, since a node may ask the same again.
        if asked := [(one, recorded[one.node].answers) for one in open_questions(recorded)]:
            yield Item(run_id, _digest(asked), run_id)


def _unfinished(
    home: Home, listing: RunListing, found: Sequence[Change], proposing: set[str | None]
) -> Iterator[Item]:
    """A run that waits only for its rewrite is left out, since that stands for it."""
    last_decided = {one.run_id: (one.id, one.status) for one in reversed(found)}
    for run_id, *progress in listing.progress(Wanted(UNFINISHED)):
        if run_id not in proposing or questions_of(RunLog(home.ledger, run_id)):
            yield Item(run_id, _digest([*progress, last_decided.get(run_id)]), run_id)


def _unapplied(home: Home, listing: RunListing) -> Iterator[Item]:
    """A pass that went to a branch has been delivered."""
    for run_id in listing.not_applying(Wanted(FINISHED), RECENT_PASSES):
        if holds_a_pass(log := RunLog(home.ledger, run_id)) and not records.commits_of(log):
            yield Item(run_id, _digest(log.record().seconds), run_id)


def _run(home: Home, log: RunLog) -> WaitingRun:
    record, questions = log.record(), questions_of(log)
    ending = as_it_stands(home, log, ending_of(record), asks=bool(questions))
    why = NOT_APPLIED if record.status in FINISHED else ending.recommendation
    return WaitingRun(record.title, record.kind, record.status, record.started_at, why, questions)


def _says(change: Change, text: str) -> bool:
    return searcher(text)(change.id, f"{change.subject}\0{change.reason}")


def _markers(home: Home) -> Path:
    return home.ledger.folder / "dismissed"


def _digest(state: object) -> str:
    return hashlib.sha256(ascii(state).encode()).hexdigest()[:16]
