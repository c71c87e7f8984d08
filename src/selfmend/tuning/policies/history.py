"""A task type's policy, changes and recent outcomes, and the order of models that they suggest."""

import random
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt

from selfmend.core.change import Change
from selfmend.core.policy import Policy, Routing
from selfmend.ledger.changes import Changes
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.policies import StartingPolicies
from selfmend.ledger.tallies import DAY
from selfmend.tuning.outcomes.outcome import SOURCE, Outcome, outcome_of
from selfmend.tuning.policies import tweaks
from selfmend.tuning.policies.evidence import QUALITY_TOLERANCE
from selfmend.tuning.policies.tweaks import KIND, MAX_TRIAL_DAYS, Knob

RECENT_OUTCOMES = 2_000
RECENT_DAYS = 30
PRIOR = 3
"""Successes, and as many failures, assumed at the start, so that a few calls count for little."""


@dataclass(frozen=True)
class Ratings:
    count: int = 0
    total: int = 0
    squares: int = 0

    def plus(self, rating: int) -> "Ratings":
        return Ratings(self.count + 1, self.total + rating, self.squares + rating**2)

    def seem_below(self, other: "Ratings", chance: random.Random) -> bool:
        """Whether their mean is lower, in one draw from what it may truly be."""
        if not (self.count and other.count):
            return False
        scatter = sum(one.squares - one.total**2 / one.count for one in (self, other))
        error = sqrt(max(scatter, 0) / (self.count * other.count))
        gap = other.total / other.count - self.total / self.count
        return chance.gauss(gap, error) > QUALITY_TOLERANCE


@dataclass(frozen=True)
class ModelRecord:
    calls: int = 0
    successes: int = 0
    mean_cost: float | None = None
    priced: int = 0
    """The calls that `mean_cost` is the mean of."""
    ratings: Ratings = Ratings()
    """Those of its successes."""

    def plus(self, success: bool, cost: object, quality: int | None) -> "ModelRecord":
        mean, priced = self.mean_cost, self.priced
        if isinstance(cost, int | float):
            mean, priced = ((mean or 0) * priced + cost) / (priced + 1), priced + 1
        ratings = self.ratings.plus(quality) if success and quality else self.ratings
        return ModelRecord(self.calls + 1, self.successes + success, mean, priced, ratings)


@dataclass(frozen=True)
class History:
    start: Policy
    changes: Sequence[Change]
    recent: Sequence[Outcome] = ()

    @classmethod
    def read(cls, ledger: Ledger, task_type: str) -> "History":
        """Reads the policy and its changes. `with_recent` adds the outcomes, which take longer."""
        changes = Changes(ledger).all(KIND, subject=task_type)
        return cls(StartingPolicies(ledger).get(task_type), changes)

    def with_recent(self, ledger: Ledger) -> "History":
        since = time.time() - RECENT_DAYS * DAY
        records = Outcomes(ledger).latest(self.start.task_type, since, RECENT_OUTCOMES)
        return replace(self, recent=[*map(outcome_of, records)])

    def ready(self, ledger: Ledger) -> "History":
        """This history, with the recent outcomes if `assign` needs them."""
        return self.with_recent(ledger) if self.routes else self

    def starting_from(self, ledger: Ledger, start: Policy) -> "History":
        if start != self.start:
            StartingPolicies(ledger).put(start)
        return replace(self, start=start)

    @cached_property
    def policy(self) -> Policy:
        return tweaks.standing(self.start, self.changes)

    @property
    def trials(self) -> list[Change]:
        """The changes on trial, without those that have passed `MAX_TRIAL_DAYS`."""
        since = time.time() - MAX_TRIAL_DAYS * DAY
        return [one for one in self.changes if one.status == "applied" and one.moved_at > since]

    @cached_property
    def records(self) -> dict[str, ModelRecord]:
        records: dict[str, ModelRecord] = {}
        for outcome in self.recent:
            _count(outcome, records)
        return records

    def count(self, outcome: Outcome) -> None:
        """Adds to the models' records an outcome that came after `recent`."""
        _count(outcome, self.records)

    @property
    def models(self) -> tuple[str, ...]:
        """The models that the user named, or else those used for this task type."""
        return self.start.ladder or tuple(self.records)

    def assign(self, chance: random.Random, fixed: Collection[Knob] = ()) -> Policy:
        """The policy for one task."""
        return self.routed(tweaks.assign(self.policy, self.trials, chance, fixed), chance)

    def routed(self, policy: Policy, chance: random.Random) -> Policy:
        if policy.routing == "fixed":
            return policy
        # A user who starts from a routing and lists no models has asked for the recorded ones.
        models = policy.ladder or (() if self.start.routing == "fixed" else self.models)
        most_used = max(self.records, key=lambda model: self.records[model].calls, default=None)
        usual = policy.model if self.start.ladder else most_used
        return replace(policy, ladder=route(models, self.records, policy.routing, chance, usual))

    @cached_property
    def routes(self) -> bool:
        """Whether `assign` needs the recent outcomes."""
        on_trial = any("routing" in trial.details["tweak"]["after"] for trial in self.trials)
        return on_trial or self.policy.routing != "fixed"


def _costs(outcome: Outcome) -> dict[str, float | None]:
    """The cost of each model that worked on the task. One of selfmend's own may have several."""
    own = outcome.metadata.get("agents") if outcome.source == SOURCE else None
    return own if isinstance(own, dict) else {outcome.model: outcome.cost_usd}


def _count(outcome: Outcome, records: dict[str, ModelRecord]) -> None:
    # A run's own quality counts its attempts, which a ladder's later rungs cannot help.
    quality = None if outcome.source == SOURCE else outcome.quality
    for model, cost in _costs(outcome).items():
        if model:
            won = outcome.success and model == outcome.model
            records[model] = records.get(model, ModelRecord()).plus(won, cost, quality)


def route(
    models: Sequence[str],
    records: Mapping[str, ModelRecord],
    routing: Routing,
    chance: random.Random,
    usual: str | None = None,
) -> tuple[str, ...]:
    """The models in the order to try them: by chance of success, or by cost over that chance.

    Each chance is sampled from the model's record (Thompson sampling), so a model with little
    evidence is tried sometimes. Its quality is sampled too, and if that is below the `usual`
    model's it goes last: a trial cannot vouch for what the router learns after the verdict.
    """
    if routing == "fixed":
        return tuple(models)
    known = {model: records.get(model, ModelRecord()) for model in models}
    cheapest = min((r.mean_cost for r in known.values() if r.mean_cost is not None), default=0.0)

    standard = records.get(usual or "", ModelRecord()).ratings

    def rank(model: str) -> tuple[bool, float, float]:
        record = known[model]
        worse = model != usual and record.ratings.seem_below(standard, chance)
        failures = record.calls - record.successes
        likely = chance.betavariate(PRIOR + record.successes, PRIOR + failures)
        cost = cheapest if record.mean_cost is None else record.mean_cost
        # One call is the only way to learn a price.
        return worse, cost / likely if routing == "cost" and record.calls else 0.0, -likely

    return tuple(sorted(known, key=rank))
