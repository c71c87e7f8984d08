"""All that the ledger knows about one task type, read once and then asked many things."""

import random
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from selfmend.core.change import Change
from selfmend.core.policy import Policy
from selfmend.ledger.changes import Changes
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.policies import StartingPolicies
from selfmend.ledger.tallies import DAY
from selfmend.tuning.fixing import versions
from selfmend.tuning.fixing.router import Record, route
from selfmend.tuning.fixing.tweaks import KIND, MAX_TRIAL_DAYS, Knob
from selfmend.tuning.observing.outcome import SOURCE, Outcome, outcome_of

RECENT_OUTCOMES = 2_000
RECENT_DAYS = 30


@dataclass(frozen=True)
class History:
    start: Policy
    changes: Sequence[Change]
    recent: Sequence[Outcome] = ()

    @classmethod
    def read(cls, ledger: Ledger, task_type: str) -> "History":
        """Without the recent outcomes, which take longer."""
        changes = Changes(ledger).all(KIND, subject=task_type)
        return cls(StartingPolicies(ledger).get(task_type), changes)

    def with_recent(self, ledger: Ledger) -> "History":
        since = time.time() - RECENT_DAYS * DAY
        records = Outcomes(ledger).latest(self.start.task_type, since, RECENT_OUTCOMES)
        return replace(self, recent=[*map(outcome_of, records)])

    def ready(self, ledger: Ledger) -> "History":
        """With all that `assign` needs."""
        return self.with_recent(ledger) if self.routes else self

    def starting_from(self, ledger: Ledger, start: Policy) -> "History":
        if start != self.start:
            StartingPolicies(ledger).put(start)
        return replace(self, start=start)

    @cached_property
    def policy(self) -> Policy:
        return versions.standing(self.start, self.changes)

    @property
    def trials(self) -> list[Change]:
        """One whose time is up takes no more tasks, even if no cycle comes to close it."""
        since = time.time() - MAX_TRIAL_DAYS * DAY
        return [one for one in self.changes if one.status == "applied" and one.moved_at > since]

    @cached_property
    def records(self) -> dict[str, Record]:
        turns: defaultdict[str, list[tuple[bool, float | None]]] = defaultdict(list)
        for outcome in self.recent:
            for model, cost in _costs(outcome).items():
                turns[model].append((outcome.success and model == outcome.model, cost))
        return {model: _record(its) for model, its in turns.items() if model}

    @property
    def models(self) -> tuple[str, ...]:
        """Those that the user named, or else has used for this task type."""
        return self.start.ladder or tuple(self.records)

    def assign(self, chance: random.Random, fixed: Collection[Knob] = ()) -> Policy:
        """The policy for one task."""
        return self.routed(versions.assign(self.policy, self.trials, chance, fixed), chance)

    def routed(self, policy: Policy, chance: random.Random) -> Policy:
        if policy.routing == "fixed":
            return policy
        return replace(policy, ladder=route(self.models, self.records, policy.routing, chance))

    @property
    def routes(self) -> bool:
        """Whether `assign` needs the recent outcomes."""
        on_trial = any("routing" in trial.details["tweak"]["after"] for trial in self.trials)
        return on_trial or self.policy.routing != "fixed"


def _costs(outcome: Outcome) -> dict[str, float | None]:
    """A run's own outcome names each agent that had a turn, since the others failed at it."""
    own = outcome.metadata.get("agents") if outcome.source == SOURCE else None
    return own if isinstance(own, dict) else {outcome.model: outcome.cost_usd}


def _record(turns: Sequence[tuple[bool, float | None]]) -> Record:
    costs = [cost for _, cost in turns if isinstance(cost, int | float)]
    return Record(len(turns), sum(won for won, _ in turns), fmean(costs) if costs else None)
