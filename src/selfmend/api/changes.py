"""Lists the changes to policies and workflows, and approves, rejects or rolls them back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from selfmend.api import advice
from selfmend.api.documents import timestamp
from selfmend.api.home import Home, open_home
from selfmend.core.change import IN_EFFECT, OPEN, Change
from selfmend.core.errors import NotFoundError, UsageError
from selfmend.ledger.changes import Changes, require_status, run_exists
from selfmend.rewriting import rewrites
from selfmend.tuning.config import Config
from selfmend.tuning.policies import trials
from selfmend.tuning.policies.fix import adopt
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.tweaks import REMEMBERED_DAYS as REMEMBERED_DAYS
from selfmend.tuning.store import OutcomeStore

MAX_REASON = 2_000


@dataclass(frozen=True)
class CurrentChange(Change):
    """A stored change, with what has become of its subject and its run."""

    outdated: str = ""
    """Why it can no longer be approved, or is no longer in effect."""
    has_run: bool = False


def listed(directory: Path) -> list[Change]:
    """All changes, the newest first."""
    with _homes(directory) as homes:
        found = [change for home in homes for change in Changes(home.ledger).all()]
    return sorted(found, key=lambda change: -change.created_at)


def find(directory: Path, reference: str) -> Change:
    with _found(directory, reference) as (_, change):
        return change


def as_they_stand(directory: Path, found: Sequence[Change]) -> list[CurrentChange]:
    if not found:
        return []
    with _homes(directory) as homes:
        histories = [cache(partial(History.read, home.ledger)) for home in homes]

        def current(change: Change) -> CurrentChange:
            apart = bool(homes[1:] and Changes(homes[1].ledger).get(change.id))
            home, outdated = homes[apart], ""
            if change.kind == "rewrite" and change.status == "proposed":
                outdated = rewrites.outdated(home.ledger, home.project.store, change)
            elif change.kind == "policy" and change.status in (*OPEN, *IN_EFFECT):
                outdated = trials.outdated(histories[apart](change.subject), change)
            has_run = run_exists(home.ledger, change)
            return CurrentChange(**vars(change), outdated=outdated, has_run=has_run)

        return [*map(current, found)]


def followers(directory: Path, reference: str) -> list[Change]:
    """The other changes that a rollback of this one would take back."""
    with _found(directory, reference) as (home, change):
        require_status(change, IN_EFFECT, "rolled back")
        if change.kind == "rewrite":
            return rewrites.followers(home.ledger, home.project.store, change)
        _require_policy(change)
        return [*trials.followers(home.ledger, change)]


def approve(directory: Path, reference: str) -> Change:
    with _found(directory, reference) as (home, change):
        require_status(change, ["proposed"], "approved")
        if change.kind == "rewrite":
            return rewrites.approve(home.ledger, home.project.store, change)
        _require_policy(change)
        with trials.exclusively(home.ledger):
            return trials.begin(home.ledger, change)


def reject(directory: Path, reference: str, reason: str = "") -> Change:
    """The reason for rejecting a rewrite is shown to whoever writes the next."""
    if len(reason) > MAX_REASON:
        raise UsageError(f"A reason may have up to {MAX_REASON:,} characters.")
    with _found(directory, reference) as (home, change):
        if change.status in IN_EFFECT:
            raise UsageError(
                f"Change {change.id} is {change.status} already, so it cannot be rejected. "
                f"`selfmend rollback {change.id}` takes it back."
            )
        require_status(change, ["proposed"], "rejected")
        said = (
            f"Rejected by the user: {reason}"
            if (reason := reason.strip())
            else "Rejected by the user."
        )
        evidence = {**change.evidence, **({"objection": reason} if reason else {})}
        return Changes(home.ledger).move(change, "rejected", said, evidence=evidence)


def next_step(directory: Path, change: Change) -> str:
    """What to do about the run that stopped for this rewrite, if one did."""
    if change.kind != "rewrite" or not change.run_id:
        return ""
    with open_home(directory) as home, suppress(NotFoundError):
        ending = home.log(change.run_id).record().ending
        if ending and advice.awaited(change, ending.recommendation):
            return advice.after_decision(change)
    return ""


def rollback(directory: Path, reference: str) -> Change:
    with _found(directory, reference) as (home, change):
        require_status(change, IN_EFFECT, "rolled back")
        if change.kind == "rewrite":
            return rewrites.roll_back(home.ledger, home.project.store, change)
        _require_policy(change)
        with trials.exclusively(home.ledger):
            return trials.roll_back(home.ledger, change)


def to_json(change: Change) -> dict[str, Any]:
    shown = ("id", "kind", "status", "subject", "reason", "result", "diff", "run_id", "evidence")
    times = {"created_at": timestamp(change.created_at), "moved_at": timestamp(change.moved_at)}
    return {name: getattr(change, name) for name in shown} | times


def _require_policy(change: Change) -> None:
    if change.kind != "policy":
        raise UsageError(
            f"Change {change.id} is advice for a person, with nothing for selfmend to apply. "
            f"`selfmend reject {change.id}` dismisses it."
        )


@contextmanager
def _found(directory: Path, reference: str) -> Iterator[tuple[Home, Change]]:
    with _homes(directory) as (home, *others):
        for other in others:
            if any(one.id.startswith(reference.lower()) for one in Changes(other.ledger).all()):
                home = other
        yield home, Changes(home.ledger).find(reference)


@contextmanager
def _homes(directory: Path) -> Iterator[list[Home]]:
    """The project's home, and a second if the folder is also an `RSILoop`'s `data_dir`."""
    with open_home(directory) as home:
        store = OutcomeStore(Config(project=home.root))
        with store.open() as ledger:
            adopt(store.inherited, ledger)
            apart = ledger.folder != home.ledger.folder
            yield [home, replace(home, ledger=ledger)] if apart else [home]
