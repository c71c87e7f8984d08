"""Orders a ladder of models by what they have done so far, by Thompson sampling."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from selfmend.core.policy import Routing

PRIOR = 3
"""Imagined successes, and as many failures: two lucky calls do not make a favourite."""


@dataclass(frozen=True)
class Record:
    calls: int = 0
    successes: int = 0
    mean_cost: float | None = None


def route(
    models: Sequence[str], records: Mapping[str, Record], routing: Routing, chance: random.Random
) -> tuple[str, ...]:
    """Trying models in order of cost over chance of success makes a success cheapest.

    Each chance is drawn from what its record leaves plausible, so doubt earns a model its turn.
    """
    if routing == "fixed":
        return tuple(models)
    known = {model: records.get(model, Record()) for model in models}
    cheapest = min((r.mean_cost for r in known.values() if r.mean_cost is not None), default=0.0)

    def rank(model: str) -> tuple[float, float]:
        record = known[model]
        failures = record.calls - record.successes
        likely = chance.betavariate(PRIOR + record.successes, PRIOR + failures)
        cost = cheapest if record.mean_cost is None else record.mean_cost
        # One call is the only way to learn a price.
        return cost / likely if routing == "cost" and record.calls else 0.0, -likely

    return tuple(sorted(known, key=rank))
