"""How often each intervention technique was used in a project, and how often it worked."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from selfmend.api.home import open_home
from selfmend.core.evidence import Tally, wilson
from selfmend.core.usage import Usage
from selfmend.intervention.library import techniques
from selfmend.ledger.interventions import Results, results, with_unpriced_calls


@dataclass(frozen=True)
class Effectiveness:
    name: str
    issued: int
    fixed: int
    decomposed: int
    escalate: int
    verified: int
    """Those after which the task's own check passed."""
    verified_rate: float | None
    interval: tuple[float, float] | None
    """The rate's 95% confidence interval."""
    calls: int
    cost_usd: float | None
    cost_is_partial: bool
    """The cost leaves out calls of unknown price."""

    @property
    def usage(self) -> Usage:
        return Usage(self.calls, cost_usd=self.cost_usd, cost_is_partial=self.cost_is_partial)


@dataclass(frozen=True)
class TechniqueRecord(Effectiveness):
    by_failure: tuple[Effectiveness, ...]


@dataclass(frozen=True)
class Techniques:
    total: Effectiveness
    most_effective: str | None
    """By the lower end of its interval, so that one lucky try does not lead."""
    techniques: tuple[TechniqueRecord, ...]
    none_left: Effectiveness
    """The escalations that came when no technique was left. They are part of the total."""


def report(directory: Path) -> Techniques:
    with open_home(directory) as home:
        rows = results(home.ledger, of_all_projects=False)
        record = partial(_record, with_unpriced_calls(home.ledger))
    names = dict.fromkeys([*techniques(), *(row.technique for row in rows if row.technique)])
    records = [
        _technique(record, name, [row for row in rows if row.technique == name]) for name in names
    ]
    records.sort(key=lambda one: (-one.interval[0] if one.interval else 0, -one.issued))
    best = records[0].name if records[0].verified else None
    none_left = record("none_left", [row for row in rows if not row.technique])
    return Techniques(record("all", rows), best, tuple(records), none_left)


def _technique(
    record: Callable[..., Effectiveness], name: str, rows: Sequence[Results]
) -> TechniqueRecord:
    troubles = sorted({row.trouble for row in rows})
    by_failure = (record(one, [row for row in rows if row.trouble == one]) for one in troubles)
    return TechniqueRecord(**vars(record(name, rows)), by_failure=tuple(by_failure))


def _record(
    unpriced: Container[tuple[str | None, str]], name: str, rows: Sequence[Results]
) -> Effectiveness:
    tally = sum((row.tally for row in rows), Tally())
    issued, verified = int(tally.issued), int(tally.verified)
    priced = any(row.priced for row in rows)
    fixed, decomposed, escalate = (
        int(sum(row.tally.issued for row in rows if row.kind == kind))
        for kind in ("fixed", "decomposed", "escalate")
    )
    return Effectiveness(
        name,
        issued,
        fixed,
        decomposed,
        escalate,
        verified,
        verified / issued if issued else None,
        wilson(verified, issued) if issued else None,
        int(tally.calls),
        tally.cost if priced else None,
        priced and any((row.technique, row.trouble) in unpriced for row in rows),
    )
