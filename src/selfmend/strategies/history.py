"""What a prompt says about the present failure and about earlier attempts."""

from dataclasses import dataclass

from selfmend.checks.diagnostics.batch import listing
from selfmend.core import tokens
from selfmend.core.attempt import Attempt
from selfmend.core.check import Fault, Verdict
from selfmend.core.text import first_line, some_of, two_places
from selfmend.strategies.strategy import Brief

_ATTEMPTS = 5
_SMALLEST_SHARE = 120


@dataclass(frozen=True)
class AttemptSummary:
    iteration: int
    kind: str
    score: str
    is_base: bool
    approach: str
    fixed: str
    broke: str
    feedback: str
    """Empty for the base, whose feedback the prompt has already."""


def recall(brief: Brief, budget: int) -> list[AttemptSummary]:
    """The latest attempt, the best, and the most recent others that differ; oldest first."""
    if brief.retry.fresh or brief.retry.prune:
        return []
    history = [a for a in brief.history if a.round == brief.history[-1].round]
    best = best_attempt(brief)
    preferred = [*history[-1:], *([best] if best in history else []), *reversed(history)]
    distinct: dict[object, Attempt] = {}
    for attempt in filter(None, preferred):
        distinct.setdefault((attempt.kind, attempt.approach, attempt.score), attempt)
    chosen = list(distinct.values())[: min(_ATTEMPTS, budget // _SMALLEST_SHARE)]
    chosen.sort(key=lambda attempt: attempt.iteration)
    return [_summarise(attempt, brief.base, budget // len(chosen) - 50) for attempt in chosen]


def best_attempt(brief: Brief) -> Attempt | None:
    history = () if brief.retry.fresh else brief.history
    checked = [a for a in history if a.kind == "checked" and a.round == history[-1].round]
    return brief.base or max(checked, key=lambda attempt: attempt.score, default=None)


def stalls(brief: Brief) -> int:
    """How many attempts have failed to improve on the files as they are now."""
    if not brief.history:
        return 0
    latest, since = brief.history[-1], brief.base.iteration if brief.base else 0
    if latest.round == 1:
        return latest.iteration - since  # The history may hold only the last few.
    return sum(a.iteration > since and a.round == latest.round for a in brief.history)


def _summarise(attempt: Attempt, base: Attempt | None, budget: int) -> AttemptSummary:
    is_base = base is not None and attempt.iteration == base.iteration
    feedback = failures(attempt.verdict, budget // 2, most=2)
    return AttemptSummary(
        attempt.iteration,
        attempt.kind,
        two_places(attempt.score),
        is_base,
        tokens.fit(first_line(attempt.approach[:1000], 300), budget // 4),
        tokens.fit(some_of(attempt.fixed, 3), budget // 8),
        tokens.fit(some_of(attempt.broke, 3), budget // 8),
        "" if is_base or attempt.kind == "repeat" else feedback,
    )


def failures(verdict: Verdict | None, budget: int, *, most: int = 8) -> str:
    """The check's own feedback if it fits, and else its first faults."""
    if verdict is None or verdict.passed:
        return ""
    feedback = verdict.feedback.strip()
    if not verdict.faults or (feedback and tokens.fits(feedback, budget)):
        return tokens.fit(feedback, budget)
    if all(fault.is_diagnostic for fault in verdict.faults):
        total = sum(count.total for count in verdict.diagnostic_counts)
        listed = listing(verdict.faults, total, lambda text: tokens.fits(text, budget))
        return tokens.fit(listed, budget)
    shown = verdict.faults[: max(1, min(most, budget // _SMALLEST_SHARE))]
    parts = [tokens.fit(_describe(fault), (budget - 15) // len(shown) - 1) for fault in shown]
    more = len(verdict.faults) - len(shown)
    return "\n".join([*parts, f"And {more:,} more."] if more else parts)


def _describe(fault: Fault) -> str:
    place = f" ({fault.trace[-1].path}:{fault.trace[-1].line})" if fault.trace else ""
    return f"{fault.subject}{place}\n{fault.message.strip()}"
