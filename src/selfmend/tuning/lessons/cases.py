"""Chooses the failures that a lesson is written from."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from selfmend.core.change import OPEN
from selfmend.core.failures import Failure
from selfmend.tuning.analysis.patterns import Pattern
from selfmend.tuning.outcomes.advice import BEYOND_A_PROMPT, advice_for
from selfmend.tuning.outcomes.outcome import Outcome
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.tweaks import TrialDetails

MIN_FAILURES = 3
MAX_FAILURES = 8
_TEXTS = ("input", "output", "expected", "error_message", "notes")


@dataclass(frozen=True)
class Case:
    """A pattern that a lesson might prevent."""

    pattern: Pattern
    history: History
    failures: list[Outcome]


def case_for(pattern: Pattern, history: History) -> Case | None:
    """The pattern's case, if enough has failed since its last lesson, and that one is decided."""
    if advice_for(pattern.issue).category in BEYOND_A_PROMPT or Failure(pattern.issue).outage:
        return None
    earlier = [
        change
        for change in history.changes
        if change.details["pattern_id"] == pattern.id and TrialDetails.of(change).tweak.lesson
    ]
    if any(change.status in OPEN for change in earlier):
        return None
    since = max((change.moved_at for change in earlier), default=0.0)
    failures = [
        outcome
        for outcome in reversed(history.recent)
        if pattern.issue in outcome.issues and texts_of(outcome)
        # What failed under a change on trial may be that change's fault.
        if outcome.arm != "new" and datetime.fromisoformat(outcome.timestamp).timestamp() > since
    ]
    chosen = _most_varied(failures)
    return Case(pattern, history, chosen) if len(chosen) >= MIN_FAILURES else None


def texts_of(outcome: Outcome) -> dict[str, str]:
    """What an outcome says of its task, by field."""
    return {name: text for name in _TEXTS if (text := getattr(outcome, name))}


def all_text(history: History) -> Iterator[str]:
    """Whatever in the recent outcomes may be a user's text."""
    for outcome in history.recent:
        yield from texts_of(outcome).values()
        yield from outcome.tags
        yield from (value for value in outcome.metadata.values() if isinstance(value, str))


def _most_varied(failures: list[Outcome]) -> list[Outcome]:
    """Failures that read alike come only after all that differ."""
    distinct: dict[str, Outcome] = {}
    for one in failures:
        distinct.setdefault(repr(texts_of(one)), one)
    ordered = {one.id: one for one in (*distinct.values(), *failures)}
    return [*ordered.values()][: max(MIN_FAILURES, min(len(distinct), MAX_FAILURES))]
