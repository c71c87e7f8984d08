"""Related issues that different sources met close together, which points to a shared cause."""

from collections.abc import Iterable
from typing import Any

CLOSE_SECONDS = 3_600

RELATED = {
    ("context_loss", "session_reset"): "context_management",
    ("context_loss", "hydration_fail"): "session_recovery",
    ("cost_overrun", "wrong_model_tier"): "model_routing",
    ("empty_response", "tool_error"): "tool_reliability",
    ("overloaded", "rate_limit"): "provider_capacity",
    ("network", "timeout"): "connectivity",
}
RELATED_ISSUES = frozenset(issue for pair in RELATED for issue in pair)


def correlate(sightings: Iterable[tuple[float, str, str]]) -> list[dict[str, Any]]:
    """From the time, issue and source of each sighting, oldest first."""
    latest: dict[str, dict[str, float]] = {issue: {} for issue in RELATED_ISSUES}
    involved: dict[tuple[str, str], set[str]] = {pair: set() for pair in RELATED}
    for at, issue, source in sightings:
        latest[issue][source] = at
        for pair, sources in involved.items():
            if issue in pair:
                partners = latest[pair[0] if issue == pair[1] else pair[1]]
                close = {other for other, then in partners.items() if at - then <= CLOSE_SECONDS}
                if close - {source}:
                    sources.update(close, [source])
    return [
        {"issues": list(pair), "correlation": RELATED[pair], "sources": sorted(sources)}
        for pair, sources in involved.items()
        if sources
    ]
