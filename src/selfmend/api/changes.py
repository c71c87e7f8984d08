"""The record of changes, and the user's say over each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selfmend.api.home import Home, open_home
from selfmend.api.results import timestamp
from selfmend.core.change import IN_EFFECT, Change
from selfmend.core.errors import UsageError
from selfmend.ledger.changes import Changes, require_status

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


KINDS: Mapping[str, Actions] = {}


def listed(directory: Path) -> list[Change]:
    """The newest first."""
    with open_home(directory) as home:
        return Changes(home.ledger).all()[::-1]


def find(directory: Path, reference: str) -> Change:
    with open_home(directory) as home:
        return Changes(home.ledger).find(reference)


def approve(directory: Path, reference: str) -> Change:
    with open_home(directory) as home:
        change = Changes(home.ledger).find(reference)
        require_status(change, ["proposed"], "approved")
        return KINDS.get(change.kind, Actions()).approve(home, change)


def reject(directory: Path, reference: str) -> Change:
    with open_home(directory) as home:
        change = Changes(home.ledger).find(reference)
        require_status(change, ["proposed"], "rejected")
        return KINDS.get(change.kind, Actions()).reject(home, change)


def rollback(directory: Path, reference: str) -> Change:
    with open_home(directory) as home:
        change = Changes(home.ledger).find(reference)
        require_status(change, IN_EFFECT, "rolled back")
        return KINDS.get(change.kind, Actions()).rollback(home, change)


def to_json(change: Change) -> dict[str, Any]:
    shown = ("id", "kind", "status", "subject", "reason", "result", "diff", "run_id", "evidence")
    times = {"created_at": timestamp(change.created_at), "moved_at": timestamp(change.moved_at)}
    return {name: getattr(change, name) for name in shown} | times
