"""Runs a project's tuning cycle, and reads its policies."""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selfmend.api.changes import as_they_stand, listed, to_json
from selfmend.api.outcomes import project_config
from selfmend.api.rsi_loop import RSILoop
from selfmend.core.change import Change
from selfmend.core.encodings import charset_of
from selfmend.core.errors import UsageError
from selfmend.core.policy import MAX_PROMPT, Policy, starting_policy
from selfmend.ledger.changes import Changes
from selfmend.ledger.policies import StartingPolicies
from selfmend.ledger.tallies import Tallies
from selfmend.tuning.analysis.analyzer import Analyzer
from selfmend.tuning.analysis.patterns import Pattern
from selfmend.tuning.outcomes.outcome import SOURCE
from selfmend.tuning.policies import proposals
from selfmend.tuning.policies.fix import change_of
from selfmend.tuning.policies.fixer import Fixer, run_cycle
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.trials import outdated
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


def answers_to(directory: Path, patterns: Sequence[Pattern]) -> dict[str, Change | str]:
    """By pattern: the change that covers it, or why none will come. The rest await a cycle."""
    config, everything = project_config(directory), listed(directory)
    own = {one.details.get("pattern_id"): one for one in reversed(everything)}
    changed = {one.subject for one in everything if one.kind == KIND}
    covered, reasons = dict[str, Change](), dict[str, str]()
    recurring = cache(lambda: {one.id for one in Analyzer(config).analyze()})
    with OutcomeStore(config).open() as ledger:
        history_of = cache(lambda name: History.read(ledger, name).with_recent(ledger))
        for pattern in (one for one in patterns if one.issue != "error_cluster"):
            history = history_of(pattern.task_type) if pattern.task_type in changed else None
            change = own.get(pattern.id)
            if history and (not change or change.status in ("rejected", "rolled_back")):
                change = proposals.covering(pattern, history) or change
            if change:
                covered[pattern.id] = change
            elif history and not proposals.concerns(pattern, history):
                reasons[pattern.id] = "It has occurred only under a change that was on trial."
            elif pattern.id not in recurring():
                days = config.analysis_window_days
                reasons[pattern.id] = f"It has not recurred in the last {days:g} days."
    current = as_they_stand(directory, [*covered.values()])
    return {**dict(zip(covered, current, strict=True)), **reasons}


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
        seen = Tallies(ledger).between("all", store.window_start(None))
        changes, started = Changes(ledger).all(KIND), StartingPolicies(ledger).stored().keys()
        names = {one.task_type for one in seen} | {one.subject for one in changes} | started
        # A bench leaves outcomes or a change, but stores no starting policy as a `fix` does.
        own = {one.task_type for one in seen if one.source == SOURCE}
        own |= {one.subject for one in changes if one.run_id}
        histories = []
        for name in sorted(names):
            history = History.read(ledger, name)
            if name in own and name not in started:
                history = replace(history, start=starting_policy(name))
            histories.append(history.ready(ledger))
    chance = random.Random(0)
    return [
        CurrentPolicy(
            one.routed(one.policy, chance),
            [trial for trial in one.trials if not outdated(one, trial)],
        )
        for one in histories
    ]
