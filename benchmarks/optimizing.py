"""How often a whole run of `optimize` reports a gain, by simulation with its own decisions.

Beside it is the naive rule, which keeps any candidate whose one measurement is better.
"""

import argparse
import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from benchmarks.tables import share, table
from selfmend.core import defaults
from selfmend.core.measurements import Pair, Proof, is_better, noise_of


@dataclass(frozen=True)
class Scenario:
    gain: float = 0.0
    """Of one candidate, at a random place. All the others change nothing."""
    noise: float = 0.05
    drift: float = 0.0
    """By how much the machine gets faster with each measurement."""
    outliers: float = 0.0
    """The share of measurements that take up to twice as long."""
    candidates: int = defaults.ATTEMPTS


class SimulatedMachine:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.runs, self._scenario, self._random = 0, scenario, Random(seed)
        lucky = self._random.randrange(scenario.candidates)
        self.effects = [1 - scenario.gain * (n == lucky) for n in range(scenario.candidates)]

    def measure(self, truth: float) -> float:
        self.runs += 1
        scenario, random = self._scenario, self._random
        outlier = random.uniform(1, 2) if random.random() < scenario.outliers else 1
        speed = math.exp(-scenario.drift * self.runs)
        return truth * speed * outlier * random.gauss(1, scenario.noise)

    def pair(self, old: float, new: float) -> Pair:
        values = {side: self.measure((old, new)[side]) for side in self._random.sample((0, 1), 2)}
        return values[0], values[1]


def by_evidence(machine: SimulatedMachine) -> float | None:
    """The true value of what is delivered, where the original's is 1, or `None` if nothing is."""
    values: list[float] = []
    while (noise := noise_of(values)) is None:
        values.append(machine.measure(1))

    def compare(old: float, new: float, proof: Proof | None = None) -> bool:
        pairs, better = [], None
        if noise:
            machine.pair(old, new)  # The warm-up.
        while better is None:
            pairs.append(machine.pair(old, new))
            better = is_better(pairs, noise, maximize=False, proof=proof)
        return better

    best, kept = 1.0, False
    for effect in machine.effects:
        if compare(best, best * effect):
            best, kept = best * effect, True
    return best if kept and compare(1, best, Proof()) else None


def naively(machine: SimulatedMachine) -> float | None:
    best, record, kept = 1.0, machine.measure(1), False
    for effect in machine.effects:
        if (value := machine.measure(best * effect)) < record:
            best, record, kept = best * effect, value, True
    return best if kept else None


def simulate(
    rule: Callable[[SimulatedMachine], float | None], scenario: Scenario, runs: int
) -> tuple[int, float]:
    """How many runs deliver the gain (anything, if there is none), and their mean measurements."""
    machines = [SimulatedMachine(scenario, seed) for seed in range(runs)]
    delivered = [value for value in map(rule, machines) if value is not None]
    hits = sum(value < 1 or not scenario.gain for value in delivered)
    return hits, sum(machine.runs for machine in machines) / runs


SCENARIOS = {
    "No gain": Scenario(),
    "No gain, 100 candidates": Scenario(candidates=100),
    "No gain, the machine speeds up 1% a measurement": Scenario(drift=0.01),
    "No gain, 10% outliers": Scenario(outliers=0.1),
    "A 10% gain": Scenario(0.1),
    "A 10% gain, the machine slows 1% a measurement": Scenario(0.1, drift=-0.01),
    "A 10% gain, 10% outliers": Scenario(0.1, outliers=0.1),
    "A 5% gain": Scenario(0.05),
    "A 1% gain, no noise": Scenario(0.01, noise=0),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000, help="simulations of each case")
    runs = parser.parse_args().runs
    if runs < 1:
        parser.error("--runs must be 1 or more")
    rows = []
    for name, scenario in SCENARIOS.items():
        (hits, cost), (naive, _) = (simulate(one, scenario, runs) for one in (by_evidence, naively))
        rows.append((name, share(hits, runs), share(naive, runs), f"{cost:.0f}"))
    print(table(("Case", "`optimize`", "The naive rule", "Measurements by `optimize`"), rows))


if __name__ == "__main__":
    main()
