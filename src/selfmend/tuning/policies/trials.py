"""The trial of a policy change: its start, its evidence, and its verdict or rollback."""

import heapq
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from itertools import islice, takewhile

from selfmend.core.change import IN_EFFECT, OPEN, Change
from selfmend.core.durations import format_duration
from selfmend.core.errors import UsageError
from selfmend.core.paired import alpha_for
from selfmend.ledger.changes import Changes
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.tallies import DAY
from selfmend.tuning.outcomes.outcome import SOURCE, outcome_of
from selfmend.tuning.policies import tweaks
from selfmend.tuning.policies.evidence import Evidence, Pair, neighbours, weigh
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.tweaks import MAX_TRIAL_DAYS, Goal, Replayed, Sample, TrialDetails

ALPHA = 0.05
MAX_PAIRS = 500
MIN_UNASSIGNED = 20
"""How many outcomes with no arm show that an agent ignores the trial, and was not just mid-task."""
UNASSIGNED = (
    "On trial, but the outcomes since then name no policy, so they are no evidence. Ask for a "
    "policy before each task, and record it with `policy=`, or as `trial` and `arm`."
)
REOPENED = "Reopened, since feedback overturned its verdict."
OUTDATED = "The policy has changed since it was proposed."


def exclusively(ledger: Ledger) -> AbstractContextManager[None]:
    """A lock on decisions about policies, so that two cycles cannot propose the same change."""
    return ledger.exclusively("tuning")


def outdated(history: History, change: Change) -> str:
    """Why an open change cannot take effect, or a verified one has none. Empty if all is well."""
    tweak = TrialDetails.of(change).tweak
    policy, fitted = tweaks.built_from(history.start, history.changes)
    if change.status == "verified" and any(one.id == change.id for one in fitted):
        kept = not tweak.lesson or tweak.lesson in policy.lessons
        return "" if kept else "Newer lessons have taken its place."
    if tweak.fits(policy) and change.status in OPEN:
        return ""
    for other in reversed(fitted):
        if other.moved_at > change.created_at and TrialDetails.of(other).tweak.clashes(tweak):
            return f"Change {other.id} has since changed the same setting."
    for knob, value in tweak.before.items():
        if (now := getattr(policy, knob)) != value:
            if isinstance(now, int | float):
                return f"It was made for `{knob} = {value}`, and that is now {now}."
            return f"It was made for another `{knob}` than the policy has now."
    return "The policy has new starting values."


def level(history: History) -> float:
    """The significance level of the task type's next trial."""
    earlier = sum(bool(one.details["version"]) for one in history.changes)
    promoted = sum(one.evidence.get("verdict") == "better" for one in history.changes)
    return alpha_for(ALPHA, earlier, promoted)


def begin(ledger: Ledger, change: Change) -> Change:
    history, details = History.read(ledger, change.subject), TrialDetails.of(change)
    if cause := outdated(history, change):
        raise UsageError(f"{OUTDATED} {cause} `selfmend improve` replaces change {change.id}.")
    details = replace(details, version=tweaks.next_version(history.changes), alpha=level(history))
    said = "On trial: each task gets the old policy or the new at random."
    if details.share < 1:
        said = f"On trial: {details.share / 2:.0%} of tasks, chosen at random, get the new policy."
    return Changes(ledger).move(change, "applied", said, details=details)


def review(ledger: Ledger, change: Change) -> Change:
    """Weigh an open trial's evidence, and end the trial if it is decided or at its bound."""
    changes, details = Changes(ledger), TrialDetails.of(change)
    policy = History.read(ledger, change.subject).policy
    if not details.tweak.fits(policy):
        return changes.move(change, "rolled_back", f"Withdrawn. {OUTDATED}")
    evidence = _evidence(ledger, change, policy.feedback_wait)
    expired = time.time() - change.moved_at > MAX_TRIAL_DAYS * DAY + policy.feedback_wait
    if evidence.verdict != "undecided" or evidence.pairs >= MAX_PAIRS or expired:
        return _conclude(ledger, change, evidence)
    said = f"On trial, not decided yet. {evidence.figures}"
    if not evidence.pairs:
        said = UNASSIGNED if _is_ignored(ledger, change) else change.result
        if policy.feedback_wait and said != UNASSIGNED:
            wait = format_duration(policy.feedback_wait)
            said = f"On trial. An outcome counts once it has had {wait} for feedback."
    if (said, evidence.pairs) == (change.result, change.evidence.get("pairs")):
        return change  # A write would make every agent read its policy again.
    return changes.move(change, "applied", said, evidence={**vars(evidence), "at": time.time()})


def reconsider(ledger: Ledger, change: Change) -> Change:
    """Weigh an ended trial again after feedback, and reopen it if its verdict no longer follows.

    A verdict that stands is thus always that of the outcomes as they are now, so amending them
    gives a change no second chance.
    """
    changes, history = Changes(ledger), History.read(ledger, change.subject)
    details = replace(TrialDetails.of(change), amended=False)
    evidence = _evidence(ledger, change, history.policy.feedback_wait)
    if evidence.verdict == change.evidence.get("verdict"):
        return _conclude(ledger, change, evidence)
    if change.status == "verified":
        _take_back_followers(ledger, change, "reopened")
    elif not details.tweak.fits(history.policy) or any(
        other.status in OPEN and TrialDetails.of(other).tweak.clashes(details.tweak)
        for other in history.changes
    ):
        said = f"Feedback has overturned its verdict, but it stays withdrawn. {OUTDATED}"
        return changes.move(change, change.status, said, evidence=evidence, details=details)
    details = replace(details, lost=False)
    change = review(ledger, changes.move(change, "applied", "On trial.", details=details))
    return changes.move(change, change.status, f"{REOPENED} {change.result}")


def _verdict(evidence: Evidence, *, undecided: str) -> str:
    effect = {"better": "It helped", "worse": "It did harm"}.get(evidence.verdict)
    return f"{effect}: {evidence.finding}." if effect else undecided


def _conclude(ledger: Ledger, change: Change, evidence: Evidence) -> Change:
    won = evidence.verdict == "better"
    said = _verdict(evidence, undecided="Withdrawn for want of evidence.")
    return Changes(ledger).move(
        change,
        "verified" if won else "rolled_back",
        f"{said} {evidence.figures}" if evidence.pairs else said,
        evidence=evidence,
        details=replace(TrialDetails.of(change), lost=not won, amended=False),
    )


def add_tested(ledger: Ledger, change: Change, evidence: Evidence) -> Change:
    """Record a change whose whole trial took place elsewhere. Its `result` has the figures."""
    changes, history = Changes(ledger), History.read(ledger, change.subject)
    details, won = TrialDetails.of(change), evidence.verdict == "better"
    details = replace(details, version=tweaks.next_version(history.changes), lost=not won)
    said = _verdict(evidence, undecided="Unproven, so it is not kept.")
    if not (fits := details.tweak.fits(history.policy)):
        said = f"Withdrawn. {OUTDATED}"
    change = replace(
        change,
        status="verified" if won and fits else "rolled_back",
        result=f"{said} {change.result}",
        evidence=asdict(evidence),
        details=asdict(details),
    )
    changes.add(change)
    for other in history.changes:
        same = other.status in OPEN and TrialDetails.of(other).tweak == details.tweak
        if same and evidence.verdict != "undecided":
            changes.move(other, "rolled_back", f"Withdrawn. Change {change.id} takes its place.")
    return change


def add_replay(ledger: Ledger, trial: Change, replayed: Replayed) -> None:
    with exclusively(ledger):
        changes = Changes(ledger)
        trial = changes.find(trial.id)
        details = TrialDetails.of(trial)
        if trial.status == "applied" and all(r.run_id != replayed.run_id for r in details.replays):
            details = replace(details, replays=(*details.replays, replayed))
            review(ledger, changes.move(trial, "applied", trial.result, details=details))


def roll_back(ledger: Ledger, change: Change, why: str = tweaks.TAKEN_BACK) -> Change:
    """Rolls back a change, with the later changes that built on it."""
    details = replace(TrialDetails.of(change), amended=False)
    if change.status == "verified":
        _take_back_followers(ledger, change, "taken back")
        siblings = History.read(ledger, change.subject).changes
        details = replace(details, version_without=tweaks.next_version(siblings))
    return Changes(ledger).move(change, "rolled_back", why, details=details)


def _take_back_followers(ledger: Ledger, change: Change, fate: str) -> None:
    said = f"It built on {change.id}, which was {fate}."
    for later in followers(ledger, change):
        details = replace(TrialDetails.of(later), amended=False)
        Changes(ledger).move(later, "rolled_back", said, details=details)


def followers(ledger: Ledger, change: Change) -> Iterator[Change]:
    """The changes in effect that built on this one, which only a verified change can have."""
    details = TrialDetails.of(change)
    for later in History.read(ledger, change.subject).changes:
        theirs = TrialDetails.of(later)
        follows = theirs.version > details.version and theirs.tweak.clashes(details.tweak)
        if follows and later.status in IN_EFFECT and change.status == "verified":
            yield later


def _is_ignored(ledger: Ledger, trial: Change) -> bool:
    """Whether an outside agent keeps recording tasks, none of which joins any trial."""
    latest = Outcomes(ledger).latest(trial.subject, trial.moved_at, MIN_UNASSIGNED)
    outside = [one for one in map(outcome_of, latest) if one.source != SOURCE]
    return sum(not (one.trial and one.arm) for one in outside) == MIN_UNASSIGNED


def _evidence(ledger: Ledger, trial: Change, wait: float) -> Evidence:
    """Weighs the pairs in the order that they became known, which new evidence never changes."""
    details = TrialDetails.of(trial)
    replayed: list[Pair] = [
        ([_restored(one.old, details.goal)], [_restored(one.new, details.goal)])
        for one in details.replays
    ]
    samples = _samples(ledger, trial)
    if wait:
        # Even an outcome that has had its feedback waits, since bad news may come sooner than good.
        settled = time.time() - wait
        samples = takewhile(lambda sample: sample.at <= settled, samples)
    live = neighbours(samples)
    pairs = heapq.merge(replayed, live, key=lambda pair: max(side[-1].at for side in pair))
    return weigh(islice(pairs, MAX_PAIRS), details.goal, details.alpha)


def _restored(sample: Sample, goal: Goal) -> Sample:
    if sample.spent is not None and goal == "cost":
        return replace(sample, cost=sample.spent)
    return sample if sample.spent is None else replace(sample, time=sample.spent)


def _samples(ledger: Ledger, trial: Change) -> Iterator[Sample]:
    for record, _ in Outcomes(ledger).entries(trial=trial.id):
        if record.get("arm") in ("old", "new"):
            spent = record.get("cost_usd"), record.get("duration_ms") or None
            yield Sample(record["arm"], record["success"], record["quality"], *spent, record["at"])
