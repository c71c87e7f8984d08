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
    shown: bool | None = None
    """Whether its prompt held a line of the fault. Unset without a call, or a known fault."""
    change: str = ""
    """The diff of a pass."""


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

    def is_solved_within(self, calls: int) -> bool:
        return any(step.passed for step in self.within(calls))


def report(arms: Mapping[str, Sequence[Trace]], limits: Mapping[str, int]) -> str:
    cold = {arm: traces for arm, traces in arms.items() if arm != "learning"}
    plainest = next((cold[arm] for arm in cold if arm != "interventions"), None)
    rows = [_row("one attempt", plainest, 1)] if plainest else []
    rows += [_row("the search alone", cold["interventions"], 0)] if "interventions" in cold else []
    for calls in sorted({EARLY, *limits.values()}):
        rows += (_row(arm, cold[arm], calls) for arm in cold if calls <= limits[arm])
    tables = [table(_HEADINGS, rows)]
    if "interventions" in arms:
        tables.append(_techniques(arms["interventions"], limits["interventions"]))
    if any(step.shown is not None for one in next(iter(cold.values())) for step in one.steps):
        tables.append(table(_LOSSES, [_losses(arm, cold[arm], limits[arm]) for arm in cold]))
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
_LOSSES = (
    "Failed calls",
    "Fault not shown",
    "Shown, but unusable or a repeat",
    "Usable, but wrong",
)


def _losses(name: str, traces: Sequence[Trace], calls: int) -> Sequence[object]:
    steps = [step for trace in traces for step in trace.within(calls) if not step.passed]
    shown = [step for step in steps if step.shown]
    usable = sum(step.kind == "checked" for step in shown)
    return name, sum(step.shown is False for step in steps), len(shown) - usable, usable


def _row(name: str, traces: Sequence[Trace], calls: int) -> Sequence[object]:
    solved = sum(trace.is_solved_within(calls) for trace in traces)
    ends = [end for trace in traces for end in trace.within(calls)[-1:] if end.calls]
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
