"""Chooses the technique to try and the candidate to build on, by Thompson sampling.

Each option draws a success rate from what is known about it, and the highest draw wins. So the
options that have worked are mostly chosen, and the uncertain ones still get a turn.
"""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from random import Random

from selfmend.core.attempt import Attempt
from selfmend.core.ending import Halt
from selfmend.core.errors import SelfmendError
from selfmend.core.evidence import Tally
from selfmend.intervention.technique import Remedy, Reorder, Situation, Technique

MIN_SUITABILITY = 0.3
PRIOR_TRIALS = 6
"""The weight of a technique's own `suitability`, as a number of real results."""
SCORE_TRIALS = 12


def rank(
    suitability: Mapping[str, float], results: Mapping[str, Tally], random: Random
) -> list[str]:
    """The suitable techniques, most promising for its cost first."""
    overall = sum(results.values(), Tally())

    def draw(name: str) -> float:
        # Squared, since a technique that half suits works far less than half the time.
        prior, tally = min(suitability[name] ** 2, 0.95), results.get(name, Tally())
        wins = PRIOR_TRIALS * prior + tally.verified
        losses = PRIOR_TRIALS * (1 - prior) + tally.issued - tally.verified
        return random.betavariate(wins, losses) / _relative_cost(tally, overall)

    suitable = sorted(name for name, value in suitability.items() if value >= MIN_SUITABILITY)
    return sorted(suitable, key=draw, reverse=True)


def relevance(same_trouble: bool, same_agent: bool) -> float:
    """How much a past result says about the case at hand."""
    return (1 if same_trouble else 0.5) * (1 if same_agent else 0.25)


def foundation(
    history: Sequence[Attempt], baseline: float, random: Random, *, persist: bool = True
) -> int:
    """The iteration to build on, or 0 for the starting point. It has the best score so far.

    Among equals, each dead end counts against one. Without `persist`, edits that gained nothing
    are dropped: a small model's are mostly damage.
    """
    scores = {0: baseline} | {one.iteration: one.score for one in history if one.kind == "checked"}
    score = max(scores.values())
    equals = [iteration for iteration in scores if scores[iteration] == score]

    def draw(iteration: int) -> float:
        dead_ends = sum(one.parent == iteration and one.score <= score for one in history)
        return random.betavariate(
            1 + SCORE_TRIALS * score, 1 + SCORE_TRIALS * (1 - score) + dead_ends
        )

    return max(equals, key=draw) if persist else equals[0]


def _relative_cost(tally: Tally, overall: Tally) -> float:
    """In dollars where they are known, else in calls; 1 for an average or untried technique."""
    own, total = (tally.cost, overall.cost) if overall.cost else (tally.calls, overall.calls)
    return (1 + own * overall.issued / total) / (1 + tally.issued) if total else 1.0


async def offers(
    techniques: Mapping[str, Technique],
    situation: Situation,
    results: Mapping[str, Tally],
    random: Random,
    warn: Callable[[str], None],
) -> AsyncIterator[tuple[str, Remedy | None]]:
    """What each suitable technique offers, the most promising first. A faulty one has nothing."""
    suitability = {}
    for name, technique in techniques.items():
        try:
            suitability[name] = float(technique.suitability(situation))
        except Exception as error:
            warn(f"The technique {name} is passed over, since it raised {error!r}.")
    for name in rank(suitability, results, random):
        try:
            remedy = await techniques[name].apply(situation)
        except (Halt, SelfmendError):
            raise
        except Exception as error:
            warn(f"The technique {name} is passed over, since it raised {error!r}.")
            remedy = None
        if remedy is not None and not _is_possible(remedy, situation):
            warn(f"The technique {name} is passed over, since {remedy!r} cannot be carried out.")
            remedy = None
        yield name, remedy


def _is_possible(remedy: object, situation: Situation) -> bool:
    if isinstance(remedy, Reorder):
        return remedy.first in situation.other_tasks
    return isinstance(remedy, Remedy)
