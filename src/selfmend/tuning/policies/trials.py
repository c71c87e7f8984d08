"""The trial of a policy change: its start, its evidence, and its verdict or rollback."""

import heapq
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean

from selfmend.core.change import IN_EFFECT, Change
from selfmend.core.durations import format_duration
from selfmend.core.errors import UsageError
from selfmend.core.paired import Bet, PairedVerdict, alpha_for
from selfmend.core.policy import Arm
from selfmend.core.text import plural
from selfmend.ledger.changes import Changes
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.tallies import DAY
from selfmend.tuning.outcomes.outcome import SOURCE, Outcome, outcome_of
from selfmend.tuning.policies import tweaks
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.tweaks import MAX_TRIAL_DAYS, Goal, Replayed, Sample, TrialDetails

HARM_ALPHA = 0.05
"""The significance level for harm. A needless rollback is cheap, so trials do not share it."""
MARGIN = 0.05
"""To save cost or time, a change must be shown to lose less success than this."""


Pair = tuple[Sequence[Sample], Sequence[Sample]]
"""Tasks under the old policy and under the new, from the same moment."""

ALPHA = 0.05
MAX_PAIRS = 500
MIN_UNASSIGNED = 20
"""How many outcomes with no arm show that an agent ignores the trial, and was not just mid-task."""
UNASSIGNED = (
    "On trial, but the outcomes since then name no policy, so they are no evidence. Ask for a "
    "policy before each task, and record it with `policy=`, or as `trial` and `arm`."
)
OUTDATED = "The policy has changed since it was proposed."


@dataclass(frozen=True)
class ArmTotals:
    tasks: int
    successes: int
    mean_spent: float | None


@dataclass(frozen=True)
class Evidence:
    verdict: PairedVerdict
    pairs: int
    old: ArmTotals
    new: ArmTotals


def neighbours(samples: Iterable[Sample]) -> Iterator[Pair]:
    """Pair each streak of one arm with the task that ends it.

    A fair coin decides which arm comes first, so a service that recovers or decays favours
    neither. Pairing each arm's nth task would let the two drift apart in time.
    """
    streak: list[Sample] = []
    for sample in samples:
        if not streak or streak[0].arm == sample.arm:
            streak.append(sample)
        else:
            yield (streak, [sample]) if sample.arm == "new" else ([sample], streak)
            streak = []


def weigh(pairs: Iterable[Pair], details: TrialDetails) -> Evidence:
    """Reads pairs until they give a verdict. The test stays valid however often it is repeated."""
    saving = details.goal != "success"
    needed = succeeds, saves = Bet(-MARGIN if saving else 0.0), Bet()
    harms = fails, wastes = Bet(), Bet()
    read: list[Pair] = []
    verdict: PairedVerdict = "undecided"
    for old, new in pairs:
        read.append((old, new))
        gain = fmean(one.success for one in new) - fmean(one.success for one in old)
        succeeds.add(gain)
        fails.add(-gain)
        before, after = _mean_spent(old, details.ceiling), _mean_spent(new, details.ceiling)
        if saving and before is not None and after is not None:
            saves.add((before - after) / details.ceiling)
            wastes.add((after - before) / details.ceiling)
        if any(bet.won(HARM_ALPHA) for bet in harms):
            verdict = "worse"
        elif all(bet.won(details.alpha) for bet in (needed if saving else [succeeds])):
            verdict = "better"
        if verdict != "undecided":
            break
    old, new = ([sample for pair in read for sample in pair[side]] for side in (0, 1))
    return Evidence(verdict, len(read), _tally(old), _tally(new))


def _mean_spent(samples: Sequence[Sample], ceiling: float = float("inf")) -> float | None:
    known = [min(max(one.spent, 0), ceiling) for one in samples if one.spent is not None]
    return fmean(known) if known else None


def _tally(samples: Sequence[Sample]) -> ArmTotals:
    return ArmTotals(len(samples), sum(one.success for one in samples), _mean_spent(samples))


def exclusively(ledger: Ledger) -> AbstractContextManager[None]:
    """A lock on decisions about policies, so that two cycles cannot propose the same change."""
    return ledger.exclusively("tuning")


def begin(ledger: Ledger, change: Change) -> Change:
    history, details = History.read(ledger, change.subject), TrialDetails.of(change)
    if not details.tweak.fits(history.policy):
        raise UsageError(f"{OUTDATED} `selfmend improve` replaces change {change.id}.")
    earlier = sum(bool(one.details["version"]) for one in history.changes)
    promoted = sum(one.evidence.get("verdict") == "better" for one in history.changes)
    alpha = min(ALPHA, alpha_for(ALPHA, earlier, promoted))
    details = replace(details, version=tweaks.next_version(history.changes), alpha=alpha)
    said = "On trial: each task gets the old policy or the new at random."
    return Changes(ledger).move(change, "applied", said, details=details)


def review(ledger: Ledger, change: Change) -> Change:
    """Weigh an open trial's evidence, and end the trial if it is decided or at its bound."""
    changes, details = Changes(ledger), TrialDetails.of(change)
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
        details = TrialDetails.of(trial)
        if trial.status == "applied" and all(r.run_id != replayed.run_id for r in details.replays):
            details = replace(details, replays=(*details.replays, replayed))
            review(ledger, changes.move(trial, "applied", trial.result, details=details))


def roll_back(ledger: Ledger, change: Change, why: str = "Taken back by the user.") -> Change:
    """Rolls back a change, with the later changes that built on it."""
    changes, details = Changes(ledger), TrialDetails.of(change)
    siblings = History.read(ledger, change.subject).changes
    if change.status == "verified":
        for later in siblings:
            theirs = TrialDetails.of(later)
            follows = theirs.version > details.version and theirs.tweak.clashes(details.tweak)
            if follows and later.status in IN_EFFECT:
                changes.move(
                    later, "rolled_back", f"It built on {change.id}, which was taken back."
                )
        details = replace(details, version_without=tweaks.next_version(siblings))
    return changes.move(change, "rolled_back", why, details=details)


def spent(outcome: Outcome, goal: Goal) -> float | None:
    return {"cost": outcome.cost_usd, "time": outcome.duration_ms or None}.get(goal)


def _is_ignored(ledger: Ledger, trial: Change) -> bool:
    """Whether an outside agent keeps recording tasks, none of which joins any trial."""
    latest = Outcomes(ledger).latest(trial.subject, trial.moved_at, MIN_UNASSIGNED)
    outside = [one for one in map(outcome_of, latest) if one.source != SOURCE]
    return sum(not (one.trial and one.arm) for one in outside) == MIN_UNASSIGNED


def _pairs(ledger: Ledger, trial: Change) -> Iterator[Pair]:
    """The trial's pairs in the order that they became known, which new evidence never changes."""
    replayed: list[Pair] = [([one.old], [one.new]) for one in TrialDetails.of(trial).replays]
    live = neighbours(_samples(ledger, trial))
    return iter(heapq.merge(replayed, live, key=lambda pair: max(side[-1].at for side in pair)))


def _samples(ledger: Ledger, trial: Change) -> Iterator[Sample]:
    goal = TrialDetails.of(trial).goal
    for entry in Outcomes(ledger).entries(trial=trial.id):
        outcome = outcome_of(entry.record)
        if outcome.arm in ("old", "new"):
            arm: Arm = "new" if outcome.arm == "new" else "old"
            yield Sample(arm, outcome.success, spent(outcome, goal), entry.record["at"])


def _figures(evidence: Evidence, goal: Goal) -> str:
    def side(tally: ArmTotals) -> str:
        passed = f"{tally.successes:,} of {plural(tally.tasks, 'task')} passed"
        if (mean := tally.mean_spent) is None:
            return passed
        return f"{passed} at {f'${mean:.4f}' if goal == 'cost' else _time(mean)} each"

    return f"{side(evidence.new)} with it, and {side(evidence.old)} without."


def _time(milliseconds: float) -> str:
    return f"{milliseconds:.0f} ms" if milliseconds < 1_000 else format_duration(milliseconds / 1e3)
