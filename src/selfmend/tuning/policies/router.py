"""Orders a ladder of models by what they have done so far, by Thompson sampling."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from selfmend.core.policy import Routing

PRIOR = 3
"""Successes, and as many failures, assumed at the start, so that a few calls count for little."""


@dataclass(frozen=True)
class ModelRecord:
    calls: int = 0
    successes: int = 0
    mean_cost: float | None = None


def route(
    models: Sequence[str],
    records: Mapping[str, ModelRecord],
    routing: Routing,
    chance: random.Random,
) -> tuple[str, ...]:
    """The models in the order to try them: by chance of success, or by cost over that chance.

    Each chance is sampled from the model's record, so a model with little evidence is tried
    sometimes.
    """
    if routing == "fixed":
        return tuple(models)
    known = {model: records.get(model, ModelRecord()) for model in models}
    cheapest = min((r.mean_cost for r in known.values() if r.mean_cost is not None), default=0.0)

    def rank(model: str) -> tuple[float, float]:
        record = known[model]
        failures = record.calls - record.successes
        likely = chance.betavariate(PRIOR + record.successes, PRIOR + failures)
        cost = cheapest if record.mean_cost is None else record.mean_cost
        # One call is the only way to learn a price.
        return cost / likely if routing == "cost" and record.calls else 0.0, -likely

    return tuple(sorted(known, key=rank))
