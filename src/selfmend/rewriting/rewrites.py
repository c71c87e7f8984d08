"""Rewrites in the record of changes, and the only two writes to the user's source."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from selfmend.core.change import Change, ChangeStatus
from selfmend.core.errors import ConflictError, UsageError
from selfmend.ledger.changes import Changes
from selfmend.ledger.codec import as_record
from selfmend.ledger.ledger import Ledger
from selfmend.rewriting.records import PERFORMANCE, Trouble
from selfmend.workspace.disk import explained
from selfmend.workspace.moves import Move
from selfmend.workspace.store import Store

KIND = "rewrite"
NOT_EFFECTS = "That restores the source, not what its nodes have done."


@dataclass(frozen=True)
class Details:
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
    details: Details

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
    """Those of one workflow."""

    def __init__(self, ledger: Ledger, store: Store, subject: str) -> None:
        self._ledger, self._store, self._subject = ledger, store, subject
        self._changes = Changes(ledger)

    def all(self) -> list[Rewrite]:
        """The oldest first. In a shared ledger, some have their files on another machine."""
        found = map(self._read, self._changes.all(KIND, subject=self._subject))
        return [one for one in found if self._store.holds(one.details.after)]

    def get(self, change_id: str | None) -> Rewrite | None:
        change = self._changes.get(change_id) if change_id else None
        return self._read(change) if change else None

    def add(self, change: Change, details: Details) -> Rewrite:
        for version in (details.origin, details.before, details.after):
            self._store.keep(f"change {change.id}", version)
        self._changes.add(replace(change, details=asdict(details)))
        return self._read(self._changes.find(change.id))

    def move(self, rewrite: Rewrite, status: ChangeStatus, result: str, **evidence: Any) -> Change:
        known = rewrite.change.evidence
        return self._changes.move(rewrite.change, status, result, evidence={**known, **evidence})

    def lineage(self, rewrite: Rewrite | None) -> Iterator[Rewrite]:
        """It, and then those that it builds on."""
        while rewrite:
            yield rewrite
            rewrite = self.get(rewrite.details.parent)

    def fits(self, rewrite: Rewrite, version: str) -> bool:
        """The user's files are as it found them, or a kill came while it was being written."""
        details = rewrite.details
        now, old, new = (
            self._store.tree(v).files for v in (version, details.origin, details.after)
        )
        return all(now.get(name) in (old[name], new[name]) for name in old)

    def verify(self, rewrite: Rewrite, proof: str, **evidence: Any) -> Change:
        """Write it into the user's files, unless they have edited those."""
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
        """End one that is not in the user's files, and all that build on it."""
        for later in self._building_on(rewrite):
            if later.change.status in ("proposed", "applied"):
                self.move(later, _ended(later), f"It builds on {rewrite.id}.")
        return self.move(rewrite, _ended(rewrite), why, **evidence)

    def roll_back(self, rewrite: Rewrite) -> Change:
        """Rewrites that were verified together go back together."""
        if rewrite.change.status != "verified":
            return self.withdraw(rewrite, f"Rolled back by the user. {NOT_EFFECTS}")
        verified = (one for one in self._building_on(rewrite) if one.change.status == "verified")
        last = [rewrite, *verified][-1]
        if last.change.evidence.get("written"):
            try:
                self._write(last.details, last.details.after, last.details.origin)
            except ConflictError as conflict:
                raise UsageError(
                    f"{conflict.paths[0]} has changed since {rewrite.id} was written, so it was "
                    "left alone. Take back the later edit or rewrite first."
                ) from None
        for one in list(self.lineage(last)):
            self.move(one, "rolled_back", f"Rolled back by the user. {NOT_EFFECTS}")
        return self._changes.find(rewrite.id)

    def _building_on(self, rewrite: Rewrite) -> Sequence[Rewrite]:
        family, found = {rewrite.id}, []
        for one in self.all():
            if one.details.parent in family:
                family.add(one.id)
                found.append(one)
        return found

    def _write(self, details: Details, before: str, after: str) -> None:
        with explained("write the plan", "Put that right and try again; nothing is lost."):
            Move(self._store, Path(details.folder), before, after).carry_out()

    def _read(self, change: Change) -> Rewrite:
        return Rewrite(change, as_record(Details, self._ledger.codec.decode(change.details)))


def approval(change: Change, *, deferred: bool) -> str:
    if deferred:
        return f"Approved. The next run of {change.subject} tries it."
    return f"Approved. `selfmend resume {change.run_id}` switches to it and goes on."


def _ended(rewrite: Rewrite) -> ChangeStatus:
    return "rejected" if rewrite.change.status == "proposed" else "rolled_back"
