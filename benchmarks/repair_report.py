"""The tables of the repair benchmark."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchmarks.tables import table
from selfmend.core.evidence import wilson

EARLY = 5
"""A run with a higher limit is also read at this many calls."""


@dataclass(frozen=True)
class Step:
    """An attempt, with all that its run had spent by its end."""

    kind: str
    technique: str | None
    passed: bool
    calls: int
    tokens: int | None


@dataclass(frozen=True)
class Trace:
    bug: str
    arm: str
    limit: int
    steps: list[Step]
    lessons: dict[str, list[dict]]
    """What its run added to the ledger's evidence."""

    def within(self, calls: int) -> list[Step]:
        return [step for step in self.steps if step.calls <= calls]

    def solved_within(self, calls: int) -> int:
        """The calls that it took, or 0."""
        return next((step.calls for step in self.within(calls) if step.passed), 0)


def report(arms: Mapping[str, Sequence[Trace]], limits: Mapping[str, int]) -> str:
    cold = {arm: traces for arm, traces in arms.items() if arm != "learning"}
    rows = [_row("one attempt", next(iter(cold.values())), 1)]
    for calls in sorted({EARLY, *limits.values()}):
        rows += (_row(arm, cold[arm], calls) for arm in cold if calls <= limits[arm])
    tables = [table(_HEADINGS, rows)]
    if "interventions" in arms:
        tables.append(_techniques(arms["interventions"], limits["interventions"]))
    if warm := arms.get("learning"):
        later = {"empty": arms["interventions"][-len(warm) :], "warm": warm}
        rows = [
            _row(f"second half, {ledger} ledger", later[ledger], calls)
            for calls in sorted({min(EARLY, limits["learning"]), limits["learning"]})
            for ledger in later
        ]
        tables.append(table(_HEADINGS, rows))
    return "\n\n".join(tables)


_HEADINGS = ("Arm", "Calls a bug", "Solved", "95% interval", "Calls", "Repeats", "Tokens")


def _row(name: str, traces: Sequence[Trace], calls: int) -> Sequence[object]:
    solved = sum(bool(trace.solved_within(calls)) for trace in traces)
    ends = [trace.within(calls)[-1] for trace in traces]
    tokens = [end.tokens for end in ends]
    return (
        name,
        calls,
        f"{solved} of {len(traces)}",
        "{:.0%} to {:.0%}".format(*wilson(solved, len(traces))),
        sum(end.calls for end in ends),
        sum(step.kind == "repeat" for trace in traces for step in trace.within(calls)),
        "unknown" if None in tokens else f"{sum(tokens):,}",
    )


def _techniques(traces: Sequence[Trace], calls: int) -> str:
    steps = [step for trace in traces for step in trace.within(calls)]
    tried = Counter(step.technique or "none yet" for step in steps)
    solved = Counter(step.technique or "none yet" for step in steps if step.passed)
    rows = ((name, count, solved[name]) for name, count in tried.most_common())
    return table(("Technique", "Attempts", "Solved"), rows)
