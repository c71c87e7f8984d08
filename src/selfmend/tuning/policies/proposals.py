"""Chooses the change to propose for a pattern. Pure, and never repeats a recent proposal."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from statistics import fmean, median

from selfmend.core.change import OPEN, Change
from selfmend.core.policy import Routing
from selfmend.ledger.tallies import DAY
from selfmend.tuning.analysis.advice import ERROR_GROUP
from selfmend.tuning.analysis.patterns import Pattern
from selfmend.tuning.outcomes.outcome import SOURCE
from selfmend.tuning.policies.history import RECENT_OUTCOMES, History
from selfmend.tuning.policies.lessons import Lesson
from selfmend.tuning.policies.risks import risk_of
from selfmend.tuning.policies.trials import spent
from selfmend.tuning.policies.tweaks import KIND, Goal, TrialDetails, Tweak

ADVICE = "advice"
"""The kind of a proposal that only a person can act on."""
REMEMBERED_DAYS = 90
"""How long a change that was rolled back or rejected is not proposed again."""

MAX_RETRIES = 10
MAX_BACKOFF = 60.0
MAX_TIMEOUT_FACTOR = 10
"""The longest timeout, as a multiple of the one that the user started from."""
ENOUGH_CALLS = 10
_THROTTLED = {"rate_limit", "overloaded"}
_TRANSIENT = {"empty_response", "malformed_output"}
"""In selfmend's own runs these get another attempt anyway."""
_NO_MODELS_FAULT = {"auth", "permission_denied", "resource_exhausted", "missing_dependency"}
Remedy = tuple[str, TrialDetails]
"""Why it might help, and what it is."""


def concerns(pattern: Pattern, history: History) -> bool:
    """Whether the pattern is this task type's, and not an error group or caused by a trial."""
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
    """A new proposal for the pattern, or the earlier one that blocks it."""
    earlier = [
        one for one in (*advice, *history.changes) if one.details["pattern_id"] == pattern.id
    ]
    last = max(
        earlier,
        key=lambda one: (one.kind == KIND and one.status in OPEN, one.moved_at),
        default=None,
    )
    if last and _blocks(last, pattern, history, recurrence_threshold):
        return last
    seen = pattern.description or f"{pattern.issue} in {pattern.task_type}"
    for why, details in remedies(pattern, history, lesson):
        if blocker := open_on_same_knob(details, history):
            return blocker
        if not _ruled_out(details, history):
            reason, diff = f"{seen}. {why}", details.tweak.diff
            return Change(KIND, pattern.task_type, reason, diff, details=asdict(details))
    if last and last.status != "rejected":
        return last
    about = {"pattern_id": pattern.id, "frequency": pattern.frequency}
    reason = f"{seen}. {pattern.suggested_action}".strip()
    return Change(ADVICE, pattern.task_type, reason, "", details=about)


def _blocks(last: Change, pattern: Pattern, history: History, threshold: int) -> bool:
    """Whether `last` is an open policy change, or the pattern has not recurred since its verdict.

    After a rejection, it must recur as often as it had before.
    """
    if last.status in OPEN:
        return last.kind == KIND
    refused = last.details["frequency"] if last.status == "rejected" else 0
    since = sum(
        pattern.issue in outcome.issues
        and datetime.fromisoformat(outcome.timestamp).timestamp() > last.moved_at
        for outcome in history.recent
    )
    return since < max(threshold, min(refused, RECENT_OUTCOMES // 20))


def open_on_same_knob(details: TrialDetails, history: History) -> Change | None:
    open_ones = (change for change in history.changes if change.status in OPEN)
    return next(
        (one for one in open_ones if TrialDetails.of(one).tweak.clashes(details.tweak)), None
    )


def _ruled_out(details: TrialDetails, history: History) -> bool:
    """Whether the tweak no longer fits, was rolled back, or was rejected for another pattern."""
    since = time.time() - REMEMBERED_DAYS * DAY
    return not details.tweak.fits(history.policy) or any(
        change.status == "rolled_back" or change.details["pattern_id"] != details.pattern_id
        for change in history.changes
        if change.status in ("rolled_back", "rejected")
        and change.moved_at > since
        and TrialDetails.of(change).tweak == details.tweak
    )


def remedies(pattern: Pattern, history: History, lesson: Lesson | None) -> Iterator[Remedy]:
    """The changes that might mend the pattern, the most promising first."""
    for category, goal, why, tweak in _by_rule(pattern, history):
        if tweak:
            ceiling = _ceiling(history, goal)
            details = TrialDetails(tweak, category, pattern.id, pattern.frequency, goal, ceiling)
            yield why, replace(details, risk=risk_of(tweak, history))
    if lesson:
        tweak, runs = Tweak(lesson=lesson.text), lesson.runs
        details = TrialDetails(tweak, "lessons", pattern.id, pattern.frequency, learnt_from=runs)
        yield lesson.basis, details


def overspending(history: History) -> Pattern | None:
    """A pattern if a success costs over twice as much with the usual model as with another."""
    records = {
        model: history.records[model] for model in history.models if model in history.records
    }
    prices = {
        model: record.mean_cost * record.calls / record.successes
        for model, record in records.items()
        if record.mean_cost is not None and record.successes and record.calls >= ENOUGH_CALLS
    }
    if not prices:
        return None
    usual = max(prices, key=lambda model: records[model].calls)
    cheapest = min(prices, key=prices.__getitem__)
    if prices[usual] <= 2 * prices[cheapest]:
        return None
    costs = " and ".join(f"${prices[model]:.4f} with {model}" for model in (usual, cheapest))
    task_type, said = history.start.task_type, f"A success costs {costs}"
    return Pattern(f"cost:{task_type}", task_type=task_type, issue="cost_overrun", description=said)


def _by_rule(pattern: Pattern, history: History) -> Iterator[tuple[str, Goal, str, Tweak]]:
    issue, policy = pattern.issue, history.policy
    retries = max(policy.retries, min(policy.retries + 2, MAX_RETRIES))
    if issue in _THROTTLED:
        for factor in (2, 8):
            backoff = max(policy.backoff, min(policy.backoff * factor, MAX_BACKOFF))
            tweak = Tweak.of(policy, {"retries": retries, "backoff": backoff})
            yield "retry_logic", "success", "Waiting longer may outlast the limit.", tweak
    elif issue == "network" or (issue in _TRANSIENT and pattern.sources != [SOURCE]):
        tweak = Tweak.of(policy, {"retries": retries})
        yield "retry_logic", "success", "Another call may get through.", tweak
    elif issue == "timeout":
        for factor in (3, MAX_TIMEOUT_FACTOR):
            timeout = min(policy.timeout * factor, history.start.timeout * MAX_TIMEOUT_FACTOR)
            tweak = Tweak.of(policy, {"timeout": round(timeout, 3)})
            yield "threshold_tuning", "success", "The calls may only need more time.", tweak
    elif issue == "slow_response" and (usual := _usual_seconds(history)):
        timeout = min(policy.timeout, round(2 * usual, 3))
        if timeout < policy.timeout:
            tweak = Tweak.of(policy, {"timeout": timeout, "retries": max(policy.retries, 1)})
            why = "Giving up on a slow call and making another may be quicker."
            yield "threshold_tuning", "time", why, tweak
    if len(history.models) > 1 and issue not in _NO_MODELS_FAULT and issue != "slow_response":
        yield _rerouted(history, "cost" if issue == "cost_overrun" else "success")


def _rerouted(history: History, aim: Routing) -> tuple[str, Goal, str, Tweak]:
    first = "cheapest success" if aim == "cost" else "likeliest success"
    why = f"The router would put the {first} first, among {', '.join(history.models)}."
    goal: Goal = "cost" if aim == "cost" else "success"
    tweak = Tweak.of(history.policy, {"routing": aim})
    return "routing_config", goal, why, replace(tweak, models=tuple(sorted(history.models)))


def _amounts(history: History, goal: Goal) -> list[float]:
    return sorted(filter(None, (spent(outcome, goal) for outcome in history.recent)))


def _usual_seconds(history: History) -> float | None:
    amounts = _amounts(history, "time")
    return median(amounts) / 1_000 if amounts else None


def _ceiling(history: History, goal: Goal) -> float:
    """The cap on a task's cost or time in a trial: above most tasks, but near their mean."""
    amounts = _amounts(history, goal)
    return max(amounts[len(amounts) * 95 // 100], 2 * fmean(amounts)) if amounts else 1.0
