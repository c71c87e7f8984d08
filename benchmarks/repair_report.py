"""The tables of the repair benchmark."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from selfmend.core.evidence import wilson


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

    def within(self, calls: int) -> list[Step]:
        return [step for step in self.steps if step.calls <= calls]

    def solved_within(self, calls: int) -> int:
        """The calls that it took, or 0."""
        return next((step.calls for step in self.within(calls) if step.passed), 0)


def report(arms: Mapping[str, Sequence[Trace]], calls: int) -> str:
    first = next(iter(arms.values()))
    rows = [_row("one attempt", first, 1)]
    for limit in sorted({min(5, calls), calls}):
        rows += (_row(arm, arms[arm], limit) for arm in arms if arm != "learning")
    tables = [_table(_HEADINGS, rows)]
    if "interventions" in arms:
        tables.append(_techniques(arms["interventions"], calls))
    if {"interventions", "learning"} <= arms.keys():
        half = len(first) // 2
        later = {"empty": arms["interventions"][half:], "warm": arms["learning"][half:]}
        rows = [
            _row(f"second half, {ledger} ledger", later[ledger], limit)
            for limit in sorted({min(5, calls), calls})
            for ledger in later
        ]
        tables.append(_table(_HEADINGS, rows))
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
    return _table(("Technique", "Attempts", "Solved"), rows)


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])
