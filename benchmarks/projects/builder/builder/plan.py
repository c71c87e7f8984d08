from builder.order import build_order
from builder.rules import parse


def is_stale(target, needs, times, rebuilt):
    """A target is stale if it is missing, or if a prerequisite is newer or being rebuilt."""
    if target not in times:
        return True
    return any(need in rebuilt or times[need] > times[target] for need in needs)


def plan(text, goal, times):
    rules, rebuilt = parse(text), []
    for target in build_order(rules, goal):
        if target in rules and is_stale(target, rules[target], times, rebuilt):
            rebuilt.append(target)
    return rebuilt
