"""Routing learnt online from nothing, on recorded results of several models.

The CSV file has the columns task, model, success (0 or 1) and cost. Tasks arrive in a shuffled
order. Each climbs the ladder that `RSILoop.policy` gives until a model passes or the rungs run out,
and the router sees only the results of the models that were tried.
"""

import argparse
import csv
import random
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import permutations
from pathlib import Path
from statistics import fmean, stdev

from selfmend import RSILoop

Task = dict[str, tuple[bool, float]]
"""Each model's success and cost."""


def read_tasks(path: Path) -> list[Task]:
    tasks: defaultdict[str, Task] = defaultdict(dict)
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            tasks[row["task"]][row["model"]] = bool(int(row["success"])), float(row["cost"])
    if len({frozenset(task) for task in tasks.values()}) != 1:
        raise ValueError("every task needs a row for every model")
    return list(tasks.values())


def climb(task: Task, ladder: Sequence[str]) -> list[str]:
    """The models that get a turn."""
    passing = (rung for rung, model in enumerate(ladder, 1) if task[model][0])
    return list(ladder[: next(passing, len(ladder))])


def score(tasks: Sequence[Task], turns: Callable[[Task], list[str]]) -> tuple[float, float]:
    """The share of tasks that pass, and the mean cost of one."""
    results = [[task[model] for model in turns(task)] for task in tasks]
    return fmean(r[-1][0] for r in results), fmean(sum(cost for _, cost in r) for r in results)


def fixed(tasks: Sequence[Task], ladder: Sequence[str]) -> tuple[float, float]:
    return score(tasks, lambda task: climb(task, ladder))


def learnt(tasks: Sequence[Task], rungs: int, shuffle: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        loop = RSILoop(data_dir=folder)

        def turns(task: Task) -> list[str]:
            policy = loop.policy("task", models=sorted(task), routing="cost")
            tried = climb(task, policy.ladder[:rungs])
            for model in tried:
                success, cost = task[model]
                loop.observer.record_simple("task", success, model=model, cost_usd=cost)
            return tried

        return score(random.Random(shuffle).sample(tasks, len(tasks)), turns)


def report(name: str, results: Iterable[tuple[float, float]]) -> None:
    passed, costs = zip(*results, strict=True)
    line = f"{name:<34}{fmean(passed):>6.1%}  ${fmean(costs):.3f}"
    if costs[1:]:
        margin = 1.96 / len(costs) ** 0.5
        line += f"  (±{margin * stdev(passed):.1%}, ±${margin * stdev(costs):.3f})"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a CSV file")
    parser.add_argument("--shuffles", type=int, default=10, choices=range(1, 101), metavar="N")
    parser.add_argument("--rungs", type=int, nargs="+", default=[3, 4, 5], choices=range(1, 11))
    arguments = parser.parse_args()
    try:
        tasks = read_tasks(arguments.data)
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read results from {arguments.data}: {error!r}")
    models, shuffles = sorted(tasks[0]), range(arguments.shuffles)

    print(f"{len(tasks)} tasks, {len(models)} models; ± is a 95% interval over the shuffles")
    best = max(fixed(tasks, [model]) for model in models)
    report("best single model, in hindsight", [best])
    ladders = (fixed(tasks, ladder) for ladder in permutations(models, min(3, len(models))))
    as_good = (result for result in ladders if result[0] >= best[0])
    report("cheapest 3 as good, in hindsight", [min(as_good, key=lambda result: result[1])])
    for rungs in arguments.rungs:
        drawn = (random.Random(n).sample(models, len(models))[:rungs] for n in shuffles)
        report(f"{rungs} rungs, chosen at random", (fixed(tasks, ladder) for ladder in drawn))
        report(f"{rungs} rungs, learnt", (learnt(tasks, rungs, n) for n in shuffles))


if __name__ == "__main__":
    main()
