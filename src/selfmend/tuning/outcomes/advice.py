"""What each issue is a symptom of, and what tends to help."""

from typing import NamedTuple

SEVERE = frozenset(
    {"tool_error", "empty_response", "wrong_output", "cost_overrun", "session_reset", "wal_miss"}
    | {"auth", "quota_exhausted"}
)
"""One occurrence of these is a pattern."""
BEYOND_A_PROMPT = frozenset({"model_routing", "tool_reliability", "environment", "error_cluster"})
"""The categories in which no wording of a prompt is likely to help."""


class Advice(NamedTuple):
    category: str
    action: str


_ISSUES = {
    Advice("model_routing", "Back off for longer, or send some of the work to another model."): (
        "rate_limit overloaded quota_exhausted"
    ),
    Advice("model_routing", "Choose another model for this task type."): (
        "model_fallback model_not_found wrong_model_tier slow_response cost_overrun"
    ),
    Advice("tool_reliability", "Allow more time, or make the task smaller."): "timeout",
    Advice("tool_reliability", "Retry after a pause."): "network empty_response tool_error",
    Advice("memory_continuity", "Send less context, and keep what matters outside the session."): (
        "context_overflow context_loss compaction_lost_context memory_miss session_reset "
        "hydration_fail wal_miss"
    ),
    Advice("skill_gap", "Add a lesson to the prompt, or use a stronger model."): (
        "skill_gap wrong_output test_failure syntax_error malformed_output incomplete_task"
    ),
    Advice("skill_gap", "Install what is missing."): "missing_tool missing_dependency",
    Advice("behavior_pattern", "Correct the agent's instructions."): (
        "repeated_mistake over_confirmation bad_routing content_filter"
    ),
    Advice("environment", "Correct the credentials or permissions."): "auth permission_denied",
    Advice("environment", "Free or add memory and disk space."): "resource_exhausted",
}
_ADVICE = {issue: advice for advice, issues in _ISSUES.items() for issue in issues.split()}
ISSUES = frozenset(_ADVICE)
_UNKNOWN = Advice("other", "Read the sample errors for a common cause.")
_UNEXPLAINED = Advice("other", "Record each failure's error, so that a common cause can be seen.")
ERROR_GROUP = Advice("error_cluster", "Look for the one cause behind these errors.")


def advice_for(issue: str, *, has_errors: bool = True) -> Advice:
    return _ADVICE.get(issue, _UNKNOWN if has_errors else _UNEXPLAINED)
