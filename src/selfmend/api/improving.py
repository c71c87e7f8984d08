"""Tuning a project's policies, and reading them."""

import random
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from selfmend.api.changes import to_json
from selfmend.api.outcomes import project_config
from selfmend.api.replaying import Replay, Tell, replay
from selfmend.api.rsi_loop import RSILoop
from selfmend.core.change import Change
from selfmend.core.policy import Policy
from selfmend.ledger.changes import Changes
from selfmend.ledger.policies import StartingPolicies
from selfmend.ledger.tallies import Tallies
from selfmend.tuning.analysis.analyzer import Analyzer
from selfmend.tuning.fixing.fixer import Fixer
from selfmend.tuning.fixing.history import History
from selfmend.tuning.fixing.tweaks import KIND
from selfmend.tuning.store import Store


@dataclass(frozen=True)
class Cycle:
    outcomes: int
    health: float | None
    patterns: int
    changes: list[Change]
    """Those that are new, have a new status, or are on trial."""
    replay: Replay | None = None


@dataclass(frozen=True)
class Standing:
    policy: Policy
    """What a task gets outside any trial."""
    trials: list[Change]

    def to_json(self) -> dict[str, Any]:
        fields = {k: v for k, v in asdict(self.policy).items() if k not in ("trial", "arm")}
        return fields | {"model": self.policy.model, "trials": [*map(to_json, self.trials)]}


def improve(directory: Path) -> Cycle:
    config = project_config(directory)
    analysis = Analyzer(config).report()
    changes = Fixer(config).improve(analysis.patterns)
    return Cycle(analysis.outcomes, analysis.health, len(analysis.patterns), changes)


async def improve_by_replay(directory: Path, given: Mapping[str, Any], tell: Tell) -> Cycle:
    """A cycle, and then stored tasks as evidence for whatever is on trial."""
    cycle = improve(directory)
    replayed = await replay(directory, given, tell)
    with Store(project_config(directory)).open() as ledger:
        now = [Changes(ledger).find(change.id) for change in cycle.changes]
    return replace(cycle, changes=now, replay=replayed)


def assign(directory: Path, task_type: str) -> Policy:
    """The policy for one task, which may be one arm of a trial."""
    return RSILoop(project_config(directory)).policy(task_type)


def policies(directory: Path) -> list[Standing]:
    """One for each task type that is known."""
    store = Store(project_config(directory))
    with store.open() as ledger:
        names = {one.task_type for one in Tallies(ledger).between("all", store.window_start(None))}
        names |= {change.subject for change in Changes(ledger).all(KIND)}
        names |= {*StartingPolicies(ledger).task_types()}
        histories = [History.read(ledger, name).ready(ledger) for name in sorted(names)]
    chance = random.Random(0)
    return [Standing(one.routed(one.policy, chance), one.trials) for one in histories]
