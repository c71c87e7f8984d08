"""What a run's journal holds about the user's commits: its base, and those that it made."""

from dataclasses import dataclass
from typing import Literal

from selfmend.ledger.log import RunLog

BASE = "base commit"
_PREFIX = "commit:"


@dataclass(frozen=True)
class Commit:
    id: str
    parent: str
    branch: str
    """Empty on a detached HEAD."""
    new_branch: bool
    edits: tuple[str, ...]
    """The snapshot of each edit that it holds."""
    uncommitted: tuple[str, ...] = ()
    """The user's files that it lacks, if the check needs any of them."""
    notes: tuple[str, ...] = ()
    state: Literal["begun", "made", "undone"] = "begun"
    """It is recorded as begun before any branch points at it."""
    reverses: tuple[str, ...] = ()
    """The snapshot of each edit of an earlier commit that it takes out again."""

    def save(self, log: RunLog) -> "Commit":
        log.journal.put(_PREFIX + self.id, self)
        return self


def commits_of(log: RunLog, state: str = "made") -> list[Commit]:
    """Oldest first."""
    return [commit for commit in log.journal.under(_PREFIX, Commit) if commit.state == state]


def base_of(log: RunLog) -> str | None:
    """What HEAD was when the run began."""
    return log.journal.get(BASE, str)
