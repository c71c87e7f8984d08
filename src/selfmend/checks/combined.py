"""Several checks that must all pass."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from selfmend.checks.metric import Metric
from selfmend.core.check import Candidate, Check, CheckTraits, TestOutcome, Verdict
from selfmend.core.errors import UsageError

_NOT_ASKED = Verdict(0.0)
_NEAR_A_PASS = 0.98
_BEST_TO_WORST: tuple[TestOutcome, ...] = ("passed", "skipped", "failed")


@dataclass(frozen=True)
class AllOf:
    """Runs its checks in order; a metric, judge or holdout only once all before it pass."""

    checks: tuple[Check, ...]
    traits = CheckTraits()

    def __post_init__(self) -> None:
        if not self.checks:
            raise UsageError("The list of checks is empty. Give at least one.")
        if sum(bool(one.traits.metric) for one in members(self)) > 1:
            raise UsageError("A check can hold one Metric. Have one command combine the numbers.")

    @property
    def label(self) -> str:
        return " and ".join(check.label for check in members(self))

    async def evaluate(self, candidate: Candidate) -> Verdict:
        checks = members(self)
        baselines = candidate.baseline.parts if candidate.baseline else (None,) * len(checks)
        parts: list[Verdict] = []
        for check, baseline in zip(checks, baselines, strict=True):
            traits = check.traits
            waits = traits.agent or traits.hidden or (traits.metric and baseline)
            if waits and not all(part.passed for part in parts):
                parts.append(_NOT_ASKED)
            else:
                parts.append(await check.evaluate(replace(candidate, baseline=baseline)))
        return merged(checks, parts)


def as_check(check: Check | Sequence[Check]) -> Check:
    """One check from what a caller gave, or a `UsageError` that says how to make one."""
    given: object = check
    if isinstance(given, str):
        raise UsageError(f"A check cannot be a string. Wrap it: Command({given!r}).")
    if isinstance(given, type):
        raise UsageError(f"A check cannot be a class. Call it: {given.__name__}(...).")
    if isinstance(given, Check):
        return given
    if isinstance(given, list | tuple):
        checks = tuple(map(as_check, given))
        return checks[0] if len(checks) == 1 else AllOf(checks)
    if callable(given):
        name = getattr(given, "__name__", "")
        example = f"Function({name if name.isidentifier() else '...'})"
        raise UsageError(f"A check cannot be a bare function. Wrap it: {example}.")
    raise UsageError(
        f"{reprlib.repr(given)} is not a check. Use Command, Function, Judge, Metric or a list."
    )


def members(check: Check | None) -> tuple[Check, ...]:
    """The single checks within `check`, in the order in which they run."""
    if not isinstance(check, AllOf):
        return () if check is None else (check,)
    singles = [single for nested in check.checks for single in members(nested)]
    return tuple(sorted(singles, key=_place))


def _place(check: Check) -> tuple[bool, bool, bool]:
    return check.traits.hidden, bool(check.traits.agent), bool(check.traits.metric)


def commands_of(check: Check | None) -> tuple[str, ...]:
    """The shell commands that `check` runs."""
    return tuple(one.traits.command for one in members(check) if one.traits.command)


def metric_of(check: Check | None) -> Metric | None:
    return next((one for one in members(check) if isinstance(one, Metric)), None)


def all_commands_of(check: Check | None) -> tuple[str, ...]:
    """`commands_of`, and the metric's, which passes or fails nothing by its exit code alone."""
    metric = metric_of(check)
    return (*commands_of(check), *([metric.cmd] if metric else []))


def with_verdicts(check: Check | None, verdict: Verdict) -> list[tuple[Check, Verdict]]:
    """Each single check within `check`, with its own part of the verdict."""
    return list(zip(members(check), verdict.parts or (verdict,), strict=check is not None))


def _below_one(score: float) -> float:
    """A check can fail with a full score. The highest are squeezed, so that any gain shows."""
    return min(score, (score + _NEAR_A_PASS) / 2)


def _score(checks: Sequence[Check], parts: Sequence[Verdict]) -> float:
    visible = [part for check, part in zip(checks, parts, strict=True) if not check.traits.hidden]
    asked = [part for part in visible if part is not _NOT_ASKED]
    # Partial credit adds up to less than one pass, so no score makes up for a failed check.
    credit = [_below_one(part.score) for part in asked if not part.passed]
    score = (len(asked) - len(credit) + fmean(credit or [0])) / len(visible)
    return _below_one(score) if score == 1 and not all(part.passed for part in parts) else score


def merged(checks: Sequence[Check], parts: Sequence[Verdict]) -> Verdict:
    """One verdict from each check's own."""
    asked = [(c.label, p) for c, p in zip(checks, parts, strict=True) if p is not _NOT_ASKED]
    failed = [(label, part) for label, part in asked if not part.passed]
    breakdown: dict[str, float] = {}
    tests: dict[str, TestOutcome] = {}
    for label, part in asked:
        breakdown[label] = min(part.score, breakdown.get(label, 1.0))
        breakdown.update({f"{label}: {name}": value for name, value in part.breakdown.items()})
        for test, outcome in part.tests.items():
            tests[test] = max(outcome, tests.get(test, outcome), key=_BEST_TO_WORST.index)
    return Verdict(
        _score(checks, parts),
        "\n\n".join(
            f"{label}: {part.feedback}" for label, part in failed or asked if part.feedback
        ),
        breakdown,
        passed=not failed,
        tests=tests,
        faults=tuple(dict.fromkeys(found for _, part in failed for found in part.faults)),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        parts=tuple(parts),
        measurement=next((part.measurement for part in parts if part.measurement), None),
        waived=tuple(test for part in parts for test in part.waived),
    )
