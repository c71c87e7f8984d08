"""False promotions and power of `PairedTest` and of trials, by simulation.

Each is read after every task. The baseline keeps a change whenever it scored higher.
"""

import argparse
import random
from collections.abc import Callable
from itertools import islice

from selfmend import PairedTest
from selfmend.core.evidence import wilson
from selfmend.core.paired import alpha_for
from selfmend.tuning.policies.evidence import neighbours, weigh
from selfmend.tuning.policies.trials import ALPHA, MAX_PAIRS
from selfmend.tuning.policies.tweaks import Goal, Sample

chance = random.Random(0).random


def paired(old: float, new: float, pairs: int) -> bool:
    test = PairedTest(alpha=0.05)
    while test.verdict == "undecided" and test.pairs < pairs:
        test.add(old=chance() < old, new=chance() < new)
    return test.verdict == "better"


def scored_higher(old: float, new: float, pairs: int) -> bool:
    return sum((chance() < new) - (chance() < old) for _ in range(pairs)) > 0


def trial(
    rate: Callable[[bool, int], float],
    earlier: int = 0,
    goal: Goal = "success",
    *,
    price: float = 0.5,
    quality: tuple[float, float] | None = None,
) -> str:
    """`rate` is the chance of success, given the arm and the task's number.

    The new arm costs `price` times as much. With `quality`, the mean of the old arm and of the
    new, each success is rated from 1 to 5.
    """

    def sample(number: int) -> Sample:
        new = chance() < 0.5
        success = chance() < rate(new, number)
        rating = 3 if success else 2
        if quality and success:
            rating = 1 + sum(chance() < (quality[new] - 1) / 4 for _ in range(4))
        cost = chance() * (price if new else 1)
        return Sample("new" if new else "old", success, rating, cost, 1_000 * chance())

    pairs = islice(neighbours(map(sample, range(10**6))), MAX_PAIRS)
    return weigh(pairs, goal, alpha_for(ALPHA, earlier, 0)).verdict


def steady(old: float, new: float) -> Callable[[bool, int], float]:
    return lambda is_new, _number: new if is_new else old


def recovering(_is_new: bool, number: int) -> float:
    return 0.1 if number < 150 else 0.9


CASES: dict[str, Callable[[], bool]] = {
    "PairedTest promotes: 50% to 50%, 200 pairs": lambda: paired(0.5, 0.5, 200),
    "PairedTest promotes: 50% to 50%, 2,000 pairs": lambda: paired(0.5, 0.5, 2_000),
    "PairedTest promotes: 50% to 70%, 200 pairs": lambda: paired(0.5, 0.7, 200),
    "scored higher promotes: 50% to 50%, 200 pairs": lambda: scored_higher(0.5, 0.5, 200),
    "trial verifies: 50% to 50%": lambda: trial(steady(0.5, 0.5)) == "better",
    "trial verifies: no effect, an outage ends": lambda: trial(recovering) == "better",
    "trial verifies: any of 10 with no effect": lambda: any(
        trial(steady(0.5, 0.5), earlier) == "better" for earlier in range(10)
    ),
    "trial verifies: 50% to 70%": lambda: trial(steady(0.5, 0.7)) == "better",
    "trial verifies: 50% to 70%, the tenth": lambda: trial(steady(0.5, 0.7), 9) == "better",
    "trial rolls back: 70% to 50%": lambda: trial(steady(0.7, 0.5)) == "worse",
    **{
        f"trial verifies: half the cost, {old:.0%} to {new:.0%}": lambda old=old, new=new: (
            trial(steady(old, new), goal="cost") == "better"
        )
        for old, new in [(0.95, 0.95), (0.75, 0.75), (0.95, 0.90)]
    },
    **{
        f"trial verifies: half the cost, quality 4 to {new}": lambda new=new: (
            trial(steady(1, 1), goal="cost", quality=(4, new)) == "better"
        )
        for new in (4, 3.75)
    },
    "trial verifies: 70% to 90%, quality 4.5 to 3.5": lambda: (
        trial(steady(0.7, 0.9), quality=(4.5, 3.5)) == "better"
    ),
    **{
        f"user's trial verifies: quality 4 to {new}": lambda new=new: (
            trial(steady(0.95, 0.95), goal="any", price=1, quality=(4, new)) == "better"
        )
        for new in (4, 4.5)
    },
    "user's trial verifies: no effect, an outage ends": lambda: (
        trial(recovering, goal="any", price=1) == "better"
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000, help="simulations of each case")
    runs = parser.parse_args().runs
    if runs < 1:
        parser.error("--runs must be 1 or more")
    for name, case in CASES.items():
        hits = sum(case() for _ in range(runs))
        low, high = wilson(hits, runs)
        print(f"{name:<50}{hits / runs:>7.1%}  (95% interval {low:.1%} to {high:.1%})", flush=True)


if __name__ == "__main__":
    main()
