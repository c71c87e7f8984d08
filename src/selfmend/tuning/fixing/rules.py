"""The changes that might mend a pattern, the most promising first. Only a trial can tell."""

from collections.abc import Iterator
from statistics import fmean, median

from selfmend.core.policy import Routing
from selfmend.tuning.analysis.patterns import Pattern
from selfmend.tuning.fixing.history import History
from selfmend.tuning.fixing.lessons import Lesson
from selfmend.tuning.fixing.trials import spent
from selfmend.tuning.fixing.tweaks import Details, Goal, Tweak
from selfmend.tuning.observing.outcome import SOURCE

MAX_RETRIES = 10
MAX_BACKOFF = 60.0
MAX_TIMEOUT_FACTOR = 10
"""Of the timeout that the user started from."""
ENOUGH_CALLS = 10

_CROWDED = {"rate_limit", "overloaded"}
_UNLUCKY = {"empty_response", "malformed_output"}
"""In selfmend's own runs these get another attempt anyway."""
_NO_MODELS_FAULT = {"auth", "permission_denied", "resource_exhausted", "missing_dependency"}

Remedy = tuple[str, Details]
"""Why it might help, and what it is."""


def remedies(pattern: Pattern, history: History, lesson: Lesson | None) -> Iterator[Remedy]:
    for category, goal, why, tweak in _by_rule(pattern, history):
        if tweak:
            ceiling = _ceiling(history, goal)
            yield why, Details(tweak, category, pattern.id, pattern.frequency, goal, ceiling)
    if lesson:
        tweak, runs = Tweak(lesson=lesson.text), lesson.runs
        details = Details(tweak, "lessons", pattern.id, pattern.frequency, learnt_from=runs)
        yield lesson.basis, details


def overspending(history: History) -> Pattern | None:
    """Nothing need fail for the usual model to cost twice as much a success as another."""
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
    usual, cheapest = (
        max(prices, key=lambda m: records[m].calls),
        min(prices, key=prices.__getitem__),
    )
    if prices[usual] <= 2 * prices[cheapest]:
        return None
    costs = " and ".join(f"${prices[model]:.4f} with {model}" for model in (usual, cheapest))
    task_type, said = history.start.task_type, f"A success costs {costs}"
    return Pattern(f"cost:{task_type}", task_type=task_type, issue="cost_overrun", description=said)


def _by_rule(pattern: Pattern, history: History) -> Iterator[tuple[str, Goal, str, Tweak]]:
    issue, policy = pattern.issue, history.policy
    retries = max(policy.retries, min(policy.retries + 2, MAX_RETRIES))
    if issue in _CROWDED:
        for factor in (2, 8):
            backoff = max(policy.backoff, min(policy.backoff * factor, MAX_BACKOFF))
            tweak = Tweak.of(policy, {"retries": retries, "backoff": backoff})
            yield "retry_logic", "success", "Waiting longer may outlast the limit.", tweak
    elif issue == "network" or (issue in _UNLUCKY and pattern.sources != [SOURCE]):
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
    return "routing_config", goal, why, Tweak.of(history.policy, {"routing": aim})


def _amounts(history: History, goal: Goal) -> list[float]:
    return sorted(filter(None, (spent(outcome, goal) for outcome in history.recent)))


def _usual_seconds(history: History) -> float | None:
    amounts = _amounts(history, "time")
    return median(amounts) / 1_000 if amounts else None


def _ceiling(history: History, goal: Goal) -> float:
    """High enough to hide few dear tasks, low enough that a saving shows against it."""
    amounts = _amounts(history, goal)
    return max(amounts[len(amounts) * 95 // 100], 2 * fmean(amounts)) if amounts else 1.0
