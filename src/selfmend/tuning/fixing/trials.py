"""A policy change's life: put on trial, then verified, rolled back or withdrawn."""

import heapq
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import islice

from selfmend.core.change import IN_EFFECT, Change
from selfmend.core.durations import format_duration
from selfmend.core.errors import UsageError
from selfmend.core.paired import alpha_for
from selfmend.core.policy import Arm
from selfmend.core.text import plural
from selfmend.ledger.changes import Changes
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.tallies import DAY
from selfmend.tuning.fixing import versions
from selfmend.tuning.fixing.evidence import Evidence, Pair, Tally, neighbours, weigh
from selfmend.tuning.fixing.history import History
from selfmend.tuning.fixing.tweaks import MAX_TRIAL_DAYS, Details, Goal, Replayed, Sample
from selfmend.tuning.observing.outcome import SOURCE, Outcome, outcome_of

ALPHA = 0.05
MAX_PAIRS = 500
MIN_UNASSIGNED = 20
"""Fewer may be only the tasks that were under way when the trial began."""
UNASSIGNED = (
    "On trial, but the outcomes since then name no policy, so they are no evidence. Ask for a "
    "policy before each task, and record it with `policy=`, or as `trial` and `arm`."
)
OUTDATED = "The policy has changed since it was proposed."


def exclusively(ledger: Ledger) -> AbstractContextManager[None]:
    """One decision about policies at a time, so that two cycles cannot propose the same."""
    return ledger.exclusively("tuning")


def begin(ledger: Ledger, change: Change) -> Change:
    history, details = History.read(ledger, change.subject), Details.of(change)
    if not details.tweak.fits(history.policy):
        raise UsageError(f"{OUTDATED} `selfmend improve` replaces change {change.id}.")
    earlier = sum(bool(one.details["version"]) for one in history.changes)
    promoted = sum(one.evidence.get("verdict") == "better" for one in history.changes)
    alpha = min(ALPHA, alpha_for(ALPHA, earlier, promoted))
    details = replace(details, version=versions.next_version(history.changes), alpha=alpha)
    said = "On trial: each task gets the old policy or the new at random."
    return Changes(ledger).move(change, "applied", said, details=details)


def review(ledger: Ledger, change: Change) -> Change:
    """Weigh an open trial's evidence, and end the trial if it is decided or at its bound."""
    changes, details = Changes(ledger), Details.of(change)
    if not details.tweak.fits(History.read(ledger, change.subject).policy):
        return changes.move(change, "rolled_back", f"Withdrawn. {OUTDATED}")
    evidence = weigh(islice(_pairs(ledger, change), MAX_PAIRS), details)
    figures = _figures(evidence, details.goal)
    if evidence.verdict == "better":
        return changes.move(change, "verified", f"It helped: {figures}", evidence=evidence)
    if evidence.verdict == "worse":
        return changes.move(change, "rolled_back", f"It did harm: {figures}", evidence=evidence)
    if evidence.pairs >= MAX_PAIRS or time.time() - change.moved_at > MAX_TRIAL_DAYS * DAY:
        said = f"Withdrawn for want of evidence: {figures}"
        return changes.move(change, "rolled_back", said, evidence=evidence)
    said = f"On trial, not decided yet: {figures}"
    if not evidence.pairs:
        said = UNASSIGNED if _is_ignored(ledger, change) else change.result
    return changes.move(change, "applied", said, evidence=evidence)


def add_replay(ledger: Ledger, trial: Change, replayed: Replayed) -> None:
    with exclusively(ledger):
        changes = Changes(ledger)
        trial = changes.find(trial.id)
        details = Details.of(trial)
        if trial.status == "applied" and all(r.run_id != replayed.run_id for r in details.replays):
            details = replace(details, replays=(*details.replays, replayed))
            review(ledger, changes.move(trial, "applied", trial.result, details=details))


def roll_back(ledger: Ledger, change: Change) -> Change:
    """Take it back, with the later changes that built on it."""
    changes, details = Changes(ledger), Details.of(change)
    siblings = History.read(ledger, change.subject).changes
    if change.status == "verified":
        for later in siblings:
            theirs = Details.of(later)
            follows = theirs.version > details.version and theirs.tweak.clashes(details.tweak)
            if follows and later.status in IN_EFFECT:
                changes.move(
                    later, "rolled_back", f"It built on {change.id}, which was taken back."
                )
        details = replace(details, version_without=versions.next_version(siblings))
    return changes.move(change, "rolled_back", "Taken back by the user.", details=details)


def spent(outcome: Outcome, goal: Goal) -> float | None:
    return {"cost": outcome.cost_usd, "time": outcome.duration_ms or None}.get(goal)


def _is_ignored(ledger: Ledger, trial: Change) -> bool:
    """An outside agent goes on recording tasks, and none of them joins any trial."""
    latest = Outcomes(ledger).latest(trial.subject, trial.moved_at, MIN_UNASSIGNED)
    outside = [one for one in map(outcome_of, latest) if one.source != SOURCE]
    return sum(not (one.trial and one.arm) for one in outside) == MIN_UNASSIGNED


def _pairs(ledger: Ledger, trial: Change) -> Iterator[Pair]:
    """In the order that they became known, so that new evidence never reorders the old."""
    replayed: list[Pair] = [([one.old], [one.new]) for one in Details.of(trial).replays]
    live = neighbours(_samples(ledger, trial))
    return iter(heapq.merge(replayed, live, key=lambda pair: max(side[-1].at for side in pair)))


def _samples(ledger: Ledger, trial: Change) -> Iterator[Sample]:
    goal = Details.of(trial).goal
    for entry in Outcomes(ledger).entries(trial=trial.id):
        outcome = outcome_of(entry.record)
        if outcome.arm in ("old", "new"):
            arm: Arm = "new" if outcome.arm == "new" else "old"
            yield Sample(arm, outcome.success, spent(outcome, goal), entry.record["at"])


def _figures(evidence: Evidence, goal: Goal) -> str:
    def side(tally: Tally) -> str:
        passed = f"{tally.successes:,} of {plural(tally.tasks, 'task')} passed"
        if (mean := tally.mean_spent) is None:
            return passed
        return f"{passed} at {f'${mean:.4f}' if goal == 'cost' else _time(mean)} each"

    return f"{side(evidence.new)} with it, and {side(evidence.old)} without."


def _time(milliseconds: float) -> str:
    return f"{milliseconds:.0f} ms" if milliseconds < 1_000 else format_duration(milliseconds / 1e3)
