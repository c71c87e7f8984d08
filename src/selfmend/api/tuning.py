"""Runs a project's tuning cycle, and reads its policies."""

import random
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selfmend.api.changes import to_json
from selfmend.api.outcomes import project_config
from selfmend.api.rsi_loop import RSILoop
from selfmend.core.change import Change
from selfmend.core.encodings import charset_of
from selfmend.core.errors import UsageError
from selfmend.core.policy import MAX_PROMPT, Policy
from selfmend.ledger.changes import Changes
from selfmend.ledger.policies import StartingPolicies
from selfmend.ledger.tallies import Tallies
from selfmend.tuning.analysis.analyzer import Analyzer
from selfmend.tuning.policies.fix import change_of
from selfmend.tuning.policies.fixer import Fixer, run_cycle
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.tweaks import KIND
from selfmend.tuning.store import OutcomeStore

if TYPE_CHECKING:
    from selfmend.tuning.policies.replay import Replay


@dataclass(frozen=True)
class Cycle:
    outcomes: int
    health: float | None
    patterns: int
    changes: list[Change]
    """Those that are new, have a new status, or are on trial."""
    replay: "Replay | None" = None


@dataclass(frozen=True)
class CurrentPolicy:
    policy: Policy
    """What a task gets outside any trial."""
    trials: list[Change]

    def to_json(self) -> dict[str, Any]:
        fields = {k: v for k, v in asdict(self.policy).items() if k not in ("trial", "arm")}
        return fields | {"model": self.policy.model, "trials": [*map(to_json, self.trials)]}


def improve(directory: Path) -> Cycle:
    config = project_config(directory)
    analysis = Analyzer(config).report()
    changes = run_cycle(Fixer(config), analysis.patterns)
    return Cycle(analysis.outcomes, analysis.health, len(analysis.patterns), changes)


def assign(directory: Path, task_type: str) -> Policy:
    """The policy for one task, which may be one arm of a trial."""
    return RSILoop(project_config(directory)).policy(task_type)


def propose(directory: Path, task_type: str, **given: Any) -> Change:
    """Put the user's own change on trial. The keywords are those of `RSILoop.propose`."""
    return change_of(RSILoop(project_config(directory)).propose(task_type, **given))


def read_prompt(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            data = stream.read(4 * MAX_PROMPT + 4)
        return data.decode(charset_of(data)).replace("\r\n", "\n").removesuffix("\n")
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}.") from error
    except UnicodeError:
        limit = f"UTF-8 text of at most {MAX_PROMPT:,} characters"
        raise UsageError(f"{file} cannot be a prompt: it should be {limit}.") from None


def policies(directory: Path) -> list[CurrentPolicy]:
    """The current policy of each known task type."""
    store = OutcomeStore(project_config(directory))
    with store.open() as ledger:
        names = {one.task_type for one in Tallies(ledger).between("all", store.window_start(None))}
        names |= {change.subject for change in Changes(ledger).all(KIND)}
        names |= StartingPolicies(ledger).stored().keys()
        histories = [History.read(ledger, name).ready(ledger) for name in sorted(names)]
    chance = random.Random(0)
    return [CurrentPolicy(one.routed(one.policy, chance), one.trials) for one in histories]
