"""Which change, if any, a pattern gets now. Pure, and unwilling to repeat itself."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime

from selfmend.core.change import OPEN, Change
from selfmend.ledger.tallies import DAY
from selfmend.tuning.analysis.advice import ERROR_GROUP
from selfmend.tuning.analysis.patterns import Pattern
from selfmend.tuning.fixing.history import RECENT_OUTCOMES, History
from selfmend.tuning.fixing.lessons import Lesson
from selfmend.tuning.fixing.rules import remedies
from selfmend.tuning.fixing.tweaks import KIND, Details

ADVICE = "advice"
"""The kind of a proposal that only a person can act on."""
REMEMBERED_DAYS = 90
"""How long a change that was taken back stays out of the question."""


def concerns(pattern: Pattern, history: History) -> bool:
    """Not an error group, which repeats other patterns, nor the doing of a change on trial."""
    if pattern.task_type != history.start.task_type or pattern.category == ERROR_GROUP.category:
        return False
    return {outcome.arm for outcome in history.recent if pattern.issue in outcome.issues} != {"new"}


def propose(
    pattern: Pattern,
    history: History,
    advice: Sequence[Change],
    lesson: Lesson | None,
    recurrence_threshold: int,
) -> Change:
    """A new proposal, or the earlier one that stands in its way."""
    earlier = [
        one for one in (*advice, *history.changes) if one.details["pattern_id"] == pattern.id
    ]
    last = max(
        earlier,
        key=lambda one: (one.kind == KIND and one.status in OPEN, one.moved_at),
        default=None,
    )
    if last and last.kind == KIND and last.status in OPEN:
        return last
    if (
        last
        and last.status not in OPEN
        and not _recurred(pattern, history, last, recurrence_threshold)
    ):
        return last
    seen = pattern.description or f"{pattern.issue} in {pattern.task_type}"
    for why, details in remedies(pattern, history, lesson):
        if blocker := open_on_same_knob(details, history):
            return blocker
        if not _ruled_out(details, history):
            return Change(
                KIND,
                pattern.task_type,
                f"{seen}. {why}",
                details.tweak.diff,
                details=asdict(details),
            )
    if last and last.status != "rejected":
        return last
    about = {"pattern_id": pattern.id, "frequency": pattern.frequency}
    reason = f"{seen}. {pattern.suggested_action}".strip()
    return Change(ADVICE, pattern.task_type, reason, "", details=about)


def _recurred(pattern: Pattern, history: History, last: Change, threshold: int) -> bool:
    """Since the last decision. To reopen a refusal takes as much evidence again."""
    refused = last.details["frequency"] if last.status == "rejected" else 0
    since = sum(
        pattern.issue in outcome.issues
        and datetime.fromisoformat(outcome.timestamp).timestamp() > last.moved_at
        for outcome in history.recent
    )
    return since >= max(threshold, min(refused, RECENT_OUTCOMES // 20))


def open_on_same_knob(details: Details, history: History) -> Change | None:
    open_ones = (change for change in history.changes if change.status in OPEN)
    return next((one for one in open_ones if Details.of(one).tweak.clashes(details.tweak)), None)


def _ruled_out(details: Details, history: History) -> bool:
    """It has had its trial, or the user has refused it for another pattern."""
    since = time.time() - REMEMBERED_DAYS * DAY
    return not details.tweak.fits(history.policy) or any(
        change.status == "rolled_back" or change.details["pattern_id"] != details.pattern_id
        for change in history.changes
        if change.status in ("rolled_back", "rejected")
        and change.moved_at > since
        and Details.of(change).tweak == details.tweak
    )
