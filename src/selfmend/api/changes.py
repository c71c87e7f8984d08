"""Lists the changes to policies and workflows, and approves, rejects or rolls them back."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from selfmend.api.documents import timestamp
from selfmend.api.home import Home, open_home
from selfmend.core.change import IN_EFFECT, Change
from selfmend.core.errors import UsageError
from selfmend.ledger.changes import Changes, require_status
from selfmend.ledger.ledger import Ledger
from selfmend.rewriting import rewrites
from selfmend.tuning.config import Config
from selfmend.tuning.policies import trials
from selfmend.tuning.policies.fix import adopt
from selfmend.tuning.store import OutcomeStore
from selfmend.workspace.store import Store as Snapshots

Action = Callable[[Home, Change], Change]


def _refuse(_home: Home, change: Change) -> Change:
    raise UsageError(
        f"Change {change.id} is advice for a person, with nothing for selfmend to apply. "
        f"`selfmend reject {change.id}` dismisses it."
    )


def _reject(home: Home, change: Change) -> Change:
    return Changes(home.ledger).move(change, "rejected", "Rejected by the user.")


@dataclass(frozen=True)
class Actions:
    """What the verbs do to one kind of change. Each is called only in a status that allows it."""

    approve: Action = _refuse
    reject: Action = _reject
    rollback: Action = _refuse


def _on_policy(action: Callable[[Ledger, Change], Change]) -> Action:
    def act(home: Home, change: Change) -> Change:
        with trials.exclusively(home.ledger):
            return action(home.ledger, change)

    return act


def _on_rewrite(action: Callable[[Ledger, Snapshots, Change], Change]) -> Action:
    return lambda home, change: action(home.ledger, home.project.store, change)


KINDS: Mapping[str, Actions] = {
    "policy": Actions(approve=_on_policy(trials.begin), rollback=_on_policy(trials.roll_back)),
    "rewrite": Actions(
        approve=_on_rewrite(rewrites.approve), rollback=_on_rewrite(rewrites.roll_back)
    ),
}


def listed(directory: Path) -> list[Change]:
    """All changes, the newest first."""
    with _homes(directory) as homes:
        found = [change for home in homes for change in Changes(home.ledger).all()]
    return sorted(found, key=lambda change: -change.created_at)


def find(directory: Path, reference: str) -> Change:
    with _found(directory, reference) as (_, change, _):
        return change


def approve(directory: Path, reference: str) -> Change:
    with _found(directory, reference) as (home, change, actions):
        require_status(change, ["proposed"], "approved")
        return actions.approve(home, change)


def reject(directory: Path, reference: str) -> Change:
    with _found(directory, reference) as (home, change, actions):
        if change.status in IN_EFFECT:
            raise UsageError(
                f"Change {change.id} is {change.status} already, so it cannot be rejected. "
                f"`selfmend rollback {change.id}` takes it back."
            )
        require_status(change, ["proposed"], "rejected")
        return actions.reject(home, change)


def rollback(directory: Path, reference: str) -> Change:
    with _found(directory, reference) as (home, change, actions):
        require_status(change, IN_EFFECT, "rolled back")
        return actions.rollback(home, change)


def by_pattern(directory: Path) -> dict[str, Change]:
    """The newest proposal for each pattern that has one, by the pattern's id."""
    oldest_first = reversed(listed(directory))
    return {one.details["pattern_id"]: one for one in oldest_first if "pattern_id" in one.details}


def to_json(change: Change) -> dict[str, Any]:
    shown = ("id", "kind", "status", "subject", "reason", "result", "diff", "run_id", "evidence")
    times = {"created_at": timestamp(change.created_at), "moved_at": timestamp(change.moved_at)}
    return {name: getattr(change, name) for name in shown} | times


@contextmanager
def _found(directory: Path, reference: str) -> Iterator[tuple[Home, Change, Actions]]:
    with _homes(directory) as (home, *others):
        for other in others:
            if any(one.id.startswith(reference.lower()) for one in Changes(other.ledger).all()):
                home = other
        change = Changes(home.ledger).find(reference)
        yield home, change, KINDS.get(change.kind, Actions())


@contextmanager
def _homes(directory: Path) -> Iterator[list[Home]]:
    """The project's home, and a second if the folder is also an `RSILoop`'s `data_dir`."""
    with open_home(directory) as home:
        store = OutcomeStore(Config(project=home.root))
        with store.open() as ledger:
            adopt(store.inherited, ledger)
            apart = ledger.folder != home.ledger.folder
            yield [home, replace(home, ledger=ledger)] if apart else [home]
