"""What the trials show: each agent's record, which differences are proven, and the best ladder."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from statistics import median

from selfmend.bench.trials import Trial
from selfmend.core.evidence import wilson
from selfmend.core.paired import PairedTest
from selfmend.core.usage import Usage

ALPHA = 0.05
"""The chance that a report calls any agent better than another that is just as good."""
MAX_RUNGS = 3
Results = Mapping[str, Mapping[str, Trial]]
"""By agent and commit, the trials that count."""


@dataclass(frozen=True)
class AgentRecord:
    agent: str
    tasks: int
    """Those that it has finished. An outage or a broken check leaves a task out."""
    solved: int
    held: int
    rate: float | None
    interval: tuple[float, float]
    """The 95% interval of `rate`."""
    attempts: int
    findings: int
    breaches: int
    calls: int
    tokens: int | None
    cost_usd: float | None
    cost_per_solved: float | None
    seconds: float
    median_seconds: float | None


@dataclass(frozen=True)
class Comparison:
    """Two agents on the tasks that both have finished. The first solved no fewer."""

    first: str
    second: str
    tasks: int
    only_first: int
    only_second: int
    proven: bool


@dataclass(frozen=True)
class Ladder:
    """What these agents would have done in this order, on the tasks that all have finished."""

    agents: tuple[str, ...]
    tasks: int
    solved: int
    cost_usd: float | None
    seconds: float

    @property
    def toml(self) -> str:
        text = json.dumps(self.agents, ensure_ascii=False).replace("\x7f", "\\u007f")
        return f"agent = {text}"


def results_of(agents: Sequence[str], trials: Sequence[Trial]) -> Results:
    counted = [trial for trial in trials if trial.outcome != "void"]
    return {agent: {t.commit: t for t in counted if t.agent == agent} for agent in agents}


def record_of(agent: str, results: Results) -> AgentRecord:
    trials = list(results[agent].values())
    solved, usage = sum(map(_won, trials)), sum((trial.usage for trial in trials), Usage())
    cost, times = _cost(trials), [trial.seconds for trial in trials]
    return AgentRecord(
        agent=agent,
        tasks=len(trials),
        solved=solved,
        held=sum(trial.outcome == "held" for trial in trials),
        rate=solved / len(trials) if trials else None,
        interval=wilson(solved, len(trials)) if trials else (0.0, 1.0),
        attempts=sum(trial.attempts for trial in trials),
        findings=sum(len(trial.findings) for trial in trials),
        breaches=sum(trial.breaches for trial in trials),
        calls=usage.calls,
        tokens=usage.tokens,
        cost_usd=cost,
        cost_per_solved=cost / solved if cost is not None and solved else None,
        seconds=round(sum(times), 2),
        median_seconds=round(median(times), 2) if times else None,
    )


def comparisons(results: Results) -> list[Comparison]:
    """By a test that stays valid however often a bench is read, stopped or resumed."""
    pairs = list(combinations(results, 2))
    # Each pair can err in two directions.
    return [_compared(results, *pair, ALPHA / (2 * len(pairs))) for pair in pairs]


def best_ladder(results: Results) -> Ladder | None:
    """Of those that solve the most, the cheapest. Without every price, the quickest."""
    tried = [agent for agent in results if results[agent]]
    commits = dict.fromkeys(commit for agent in tried for commit in results[agent])
    shared = [commit for commit in commits if all(commit in results[one] for one in tried)]
    orders = (order for size in range(MAX_RUNGS) for order in permutations(tried, size + 1))
    ladders = [_climbed(results, order, shared) for order in orders]
    priced = all(ladder.cost_usd is not None for ladder in ladders)

    def rank(ladder: Ladder) -> tuple[float, ...]:
        cost = round(ladder.cost_usd or 0, 6) if priced else 0
        return -ladder.solved, cost, ladder.seconds, len(ladder.agents)

    return min((ladder for ladder in ladders if ladder.solved), key=rank, default=None)


def _compared(results: Results, one: str, other: str, alpha: float) -> Comparison:
    shared = [commit for commit in results[one] if commit in results[other]]
    won = {agent: [_won(results[agent][commit]) for commit in shared] for agent in (one, other)}
    first, second = sorted(won, key=lambda agent: -sum(won[agent]))
    test, pairs = PairedTest(alpha), list(zip(won[second], won[first], strict=True))
    for pair in pairs:
        test.add(*pair)
    only = (pairs.count((False, True)), pairs.count((True, False)))
    return Comparison(first, second, len(pairs), *only, proven=test.verdict == "better")


def _climbed(results: Results, order: tuple[str, ...], commits: Sequence[str]) -> Ladder:
    used, left = [], list(commits)
    for agent in order:
        used += [results[agent][commit] for commit in left]
        left = [commit for commit in left if not _won(results[agent][commit])]
    seconds = round(sum(trial.seconds for trial in used), 2)
    return Ladder(order, len(commits), len(commits) - len(left), _cost(used), seconds)


def _cost(trials: Sequence[Trial]) -> float | None:
    """Unknown if that of any trial is, since a part would pass for the whole."""
    costs = [trial.usage.cost_usd for trial in trials if trial.usage.calls]
    return None if None in costs or not trials else sum(filter(None, costs), 0.0)


def _won(trial: Trial) -> bool:
    return trial.outcome == "solved"
