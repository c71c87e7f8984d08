"""The record of which sandbox a run's checks and agents had."""

from dataclasses import dataclass

from selfmend.ledger.journal import Journal

WEAKEST_FIRST = ("none", "Landlock", "Seatbelt", "bubblewrap")
_USED = "sandbox:"


@dataclass(frozen=True)
class _Use:
    mechanism: str
    note: str


def record_protection(journal: Journal, mechanism: str | None, note: str) -> None:
    if not journal.get(_USED + note, _Use):
        journal.put(_USED + note, _Use(mechanism or "none", note))


def protection_of(journal: Journal) -> tuple[str | None, list[str]]:
    """The weakest sandbox that any of a run's checks and agents had, and a note on each."""
    uses = list(journal.under(_USED, _Use))
    weakest = min((use.mechanism for use in uses), key=WEAKEST_FIRST.index, default=None)
    return weakest and weakest.lower(), [use.note for use in uses]
