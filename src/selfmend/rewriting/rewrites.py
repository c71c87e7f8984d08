"""Rewrites in the record of changes: approving, verifying and rolling back.

Only this module writes to the user's plan.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from selfmend.core.change import OPEN, Change, ChangeStatus
from selfmend.core.errors import ConflictError, UsageError
from selfmend.ledger.changes import Changes, run_exists
from selfmend.ledger.codec import as_record
from selfmend.ledger.ledger import Ledger
from selfmend.rewriting.records import PERFORMANCE, Trouble
from selfmend.workspace.disk import explained
from selfmend.workspace.moves import Move
from selfmend.workspace.store import Store

KIND = "rewrite"
NOT_EFFECTS = "That restores the source, not what its nodes have done."


@dataclass(frozen=True)
class RewriteDetails:
    folder: str
    origin: str
    """The user's version."""
    before: str
    after: str
    parent: str | None
    """The rewrite that made `before`."""
    trouble: Trouble
    touched: tuple[str, ...]
    """The nodes that it adds or changes."""
    stale: tuple[str, ...]
    """Finished, repeatable nodes whose results it may have outdated."""
    deferred: bool
    """It is for the next run, and not for the one that made it."""


@dataclass(frozen=True)
class Rewrite:
    change: Change
    details: RewriteDetails

    @property
    def id(self) -> str:
        return self.change.id

    @property
    def for_performance(self) -> bool:
        return self.details.trouble.trigger in PERFORMANCE

    @property
    def outlives_its_run(self) -> bool:
        return self.details.deferred or self.for_performance


class Rewrites:
    """The rewrites of one workflow."""

    def __init__(self, ledger: Ledger, store: Store, subject: str) -> None:
        self._ledger, self._store, self._subject = ledger, store, subject
        self._changes = Changes(ledger)

    def all(self) -> list[Rewrite]:
        """The oldest first, except those whose files are on another machine."""
        found = map(self._read, self._changes.all(KIND, subject=self._subject))
        return [one for one in found if self._store.holds(one.details.after)]

    def get(self, change_id: str | None) -> Rewrite | None:
        change = self._changes.get(change_id) if change_id else None
        return self._read(change) if change else None

    def add(self, change: Change, details: RewriteDetails) -> Rewrite:
        for version in (details.origin, details.before, details.after):
            self._store.keep(f"change {change.id}", version)
        self._changes.add(replace(change, details=asdict(details)))
        return self._read(self._changes.find(change.id))

    def move(self, rewrite: Rewrite, status: ChangeStatus, result: str, **evidence: Any) -> Change:
        known = rewrite.change.evidence
        return self._changes.move(rewrite.change, status, result, evidence={**known, **evidence})

    def lineage(self, rewrite: Rewrite | None) -> Iterator[Rewrite]:
        """The rewrite, and then those that it builds on."""
        while rewrite:
            yield rewrite
            rewrite = self.get(rewrite.details.parent)

    def fits(self, rewrite: Rewrite, version: str) -> bool:
        """Whether each file of `version` is as it was before the rewrite or after it."""
        details = rewrite.details
        now, old, new = (
            self._store.tree(v).files for v in (version, details.origin, details.after)
        )
        return all(now.get(name) in (old[name], new[name]) for name in old)

    def verify(self, rewrite: Rewrite, proof: str, **evidence: Any) -> Change:
        """Mark it verified, and write it into the user's files unless those have been edited."""
        details = rewrite.details
        try:
            self._write(details, details.origin, details.after)
            written, said = True, f"`selfmend rollback {rewrite.id}` restores your version."
        except ConflictError as conflict:
            written, said = False, f"You have edited {conflict.paths[0]}, so it was not written."
        for earlier in reversed(list(self.lineage(rewrite))[1:]):
            self.move(earlier, "verified", f"Verified together with {rewrite.id}.")
        return self.move(rewrite, "verified", f"{proof} {said}", written=written, **evidence)

    def withdraw(self, rewrite: Rewrite, why: str, **evidence: Any) -> Change:
        """Reject or roll back a rewrite that was never written, and all that build on it."""
        for later in self._open_on(rewrite):
            self.move(later, _ended(later), f"It builds on {rewrite.id}.")
        return self.move(rewrite, _ended(rewrite), why, **evidence)

    def roll_back(self, rewrite: Rewrite) -> Change:
        """Take a rewrite back, with all those that were verified together with it."""
        if rewrite.change.status != "verified":
            return self.withdraw(rewrite, f"Rolled back by the user. {NOT_EFFECTS}")
        last, *_ = tied = self.tied_to(rewrite)
        if last.change.evidence.get("written"):
            try:
                self._write(last.details, last.details.after, last.details.origin)
            except ConflictError as conflict:
                raise UsageError(
                    f"{conflict.paths[0]} has changed since {rewrite.id} was written, so it was "
                    "left alone. Take back the later edit or rewrite first."
                ) from None
        for one in tied:
            self.move(one, "rolled_back", f"Rolled back by the user. {NOT_EFFECTS}")
        return self._changes.find(rewrite.id)

    def tied_to(self, rewrite: Rewrite) -> list[Rewrite]:
        """The rewrite and all that would be rolled back with it, the newest first."""
        if rewrite.change.status != "verified":
            return [*reversed(self._open_on(rewrite)), rewrite]
        verified = (one for one in self._building_on(rewrite) if one.change.status == "verified")
        return list(self.lineage([rewrite, *verified][-1]))

    def _open_on(self, rewrite: Rewrite) -> list[Rewrite]:
        return [one for one in self._building_on(rewrite) if one.change.status in OPEN]

    def _building_on(self, rewrite: Rewrite) -> Sequence[Rewrite]:
        family, found = {rewrite.id}, []
        for one in self.all():
            if one.details.parent in family:
                family.add(one.id)
                found.append(one)
        return found

    def _write(self, details: RewriteDetails, before: str, after: str) -> None:
        with explained("write the plan", "Put that right and try again; nothing is lost."):
            Move(self._store, Path(details.folder), before, after).carry_out()

    def _read(self, change: Change) -> Rewrite:
        return Rewrite(change, as_record(RewriteDetails, self._ledger.codec.unpack(change.details)))


def approval(change: Change, *, deferred: bool) -> str:
    if deferred:
        return f"Approved. The next run of {change.subject} tries it."
    return f"Approved. `selfmend resume {change.run_id}` switches to it and goes on."


def _ended(rewrite: Rewrite) -> ChangeStatus:
    return "rejected" if rewrite.change.status == "proposed" else "rolled_back"


def approve(ledger: Ledger, store: Store, change: Change) -> Change:
    rewrites, rewrite = _opened(ledger, store, change)
    if cause := outdated(ledger, store, change):
        raise UsageError(cause)
    return rewrites.move(rewrite, "applied", approval(change, deferred=rewrite.details.deferred))


def outdated(ledger: Ledger, store: Store, change: Change) -> str:
    """Why a proposed rewrite can no longer be approved. Empty if it can."""
    rewrites, rewrite = _opened(ledger, store, change)
    origin, exists = rewrite.details.origin, run_exists(ledger, change)
    if not (exists or rewrite.outlives_its_run):
        return f"Its run, {change.run_id}, has been deleted, so nothing would switch to it."
    if not store.holds(origin):
        return "Its files are on another machine. Approve it there."
    since = f"since {change.id} was proposed"
    for name in store.files(origin):
        file = Path(rewrite.details.folder, name)
        if not file.is_file():
            return f"{name} has been renamed or deleted {since}. Put it back to approve this."
        if (now := file.read_bytes()) == store.read(origin, name):
            continue
        cause, whose = f"{name} has been edited {since}", "your"
        for other in rewrites.all():
            if other.change.evidence.get("written") and now == store.read(
                other.details.after, name
            ):
                cause = f"Run {other.change.run_id} has rewritten {name} ({other.id}) {since}"
                whose = "that"
        advice = f" `selfmend resume {change.run_id}` goes on with {whose} version."
        return f"{cause}, so its diff no longer holds.{advice if exists else ''}"
    return ""


def followers(ledger: Ledger, store: Store, change: Change) -> list[Change]:
    """The other rewrites that rolling this one back would end."""
    rewrites, rewrite = _opened(ledger, store, change)
    return [one.change for one in rewrites.tied_to(rewrite) if one.id != change.id]


def roll_back(ledger: Ledger, store: Store, change: Change) -> Change:
    rewrites, rewrite = _opened(ledger, store, change)
    return rewrites.roll_back(rewrite)


def _opened(ledger: Ledger, store: Store, change: Change) -> tuple[Rewrites, Rewrite]:
    rewrites = Rewrites(ledger, store, change.subject)
    rewrite = rewrites.get(change.id)
    assert rewrite is not None
    return rewrites, rewrite
