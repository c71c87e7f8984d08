"""Chooses the change to propose for a pattern. Pure, and never repeats a recent proposal."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from statistics import median

from selfmend.core.change import OPEN, Change
from selfmend.core.policy import Routing
from selfmend.ledger.tallies import DAY
from selfmend.tuning.analysis.patterns import Pattern
from selfmend.tuning.outcomes.advice import BEYOND_A_PROMPT, ERROR_GROUP, advice_for
from selfmend.tuning.outcomes.outcome import SOURCE
from selfmend.tuning.policies.history import RECENT_OUTCOMES, History, ModelRecord
from selfmend.tuning.policies.risks import risk_of
from selfmend.tuning.policies.tweaks import KIND, REMEMBERED_DAYS, Goal, TrialDetails, Tweak

ADVICE = "advice"
"""The kind of a proposal that only a person can act on."""

MAX_RETRIES = 10
MAX_BACKOFF = 60.0
MAX_TIMEOUT_FACTOR = 10
"""The longest timeout, as a multiple of the one that the user started from."""
ENOUGH_CALLS = 10
UNTRIED_SHARE = 0.5
"""The tasks that join the trial of a model with no record. Half of them get that model."""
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
    pattern: Pattern, history: History, advice: Sequence[Change], recurrence_threshold: int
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
    for why, details in remedies(pattern, history):
        if blocker := open_on_same_knob(details, history):
            return blocker
        if not _ruled_out(details, history):
            reason, diff = f"{seen}. {why}", details.tweak.diff
            return Change(KIND, pattern.task_type, reason, diff, details=asdict(details))
    if last and last.status != "rejected":
        return last
    about = {"pattern_id": pattern.id, "frequency": pattern.frequency}
    reason = f"{seen}. {pattern.suggested_action}".strip()
    if advice_for(pattern.issue).category not in BEYOND_A_PROMPT:
        reason += (
            " `selfmend improve --lessons` has an agent write a lesson from the failures, and "
            "`selfmend propose` puts a prompt, lesson or model of yours on trial."
        )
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


def covering(pattern: Pattern, history: History) -> Change | None:
    """The open change, made for another pattern, that stands in place of a proposal for this."""
    for _, details in remedies(pattern, history):
        if (blocker := open_on_same_knob(details, history)) or not _ruled_out(details, history):
            return blocker
    return None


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


def remedies(pattern: Pattern, history: History) -> Iterator[Remedy]:
    """The changes that might mend the pattern, the most promising first."""
    for category, goal, why, tweak in _by_rule(pattern, history):
        if tweak:
            details = TrialDetails(tweak, category, pattern.id, pattern.frequency, goal)
            yield why, replace(details, risk=risk_of(tweak, history))


def untried_model(history: History) -> Change | None:
    """A trial of a listed model that has no outcomes, once there is a cost for it to beat."""
    policy = history.policy
    usual = history.records.get(policy.model or "", ModelRecord())
    own_runs = any(outcome.source == SOURCE for outcome in history.recent)
    # Any other routing tries such a model by itself.
    if policy.routing != "fixed" or own_runs or usual.priced < ENOUGH_CALLS or not usual.mean_cost:
        return None
    since = time.time() - REMEMBERED_DAYS * DAY
    tried = [TrialDetails.of(one).tweak for one in history.changes if one.moved_at > since]
    for model in (model for model in policy.ladder if model not in history.records):
        others = (other for other in policy.ladder if other != model)
        tweak = Tweak.of(policy, {"ladder": (model, *others)})
        details = TrialDetails(tweak, "routing_config", "", goal="cost", share=UNTRIED_SHARE)
        if tweak.fits(policy) and tweak not in tried and not open_on_same_knob(details, history):
            reason = (
                f"{model} is listed but has no outcomes. "
                f"It goes first if it proves as good as {policy.model}, and cheaper."
            )
            return Change(KIND, policy.task_type, reason, tweak.diff, details=asdict(details))
    return None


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
    if prices[usual] <= 2 * prices[cheapest] or _has_gone_first(cheapest, history):
        return None
    costs = " and ".join(f"${prices[model]:.4f} with {model}" for model in (usual, cheapest))
    task_type, said = history.start.task_type, f"A success costs {costs}"
    return Pattern(f"cost:{task_type}", task_type=task_type, issue="cost_overrun", description=said)


def _has_gone_first(model: str, history: History) -> bool:
    """Whether a trial of its own is deciding about the model, or has decided lately."""
    since = time.time() - REMEMBERED_DAYS * DAY
    ladders = (
        TrialDetails.of(change).tweak.after.get("ladder", ())
        for change in history.changes
        if change.status != "rolled_back" or change.moved_at > since
    )
    return any(ladder[:1] == (model,) for ladder in ladders)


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


def _usual_seconds(history: History) -> float | None:
    amounts = [outcome.duration_ms for outcome in history.recent if outcome.duration_ms]
    return median(amounts) / 1_000 if amounts else None
