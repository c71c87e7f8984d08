"""Past runs as the evaluation set: reruns their tasks under a trial's old policy and its new."""

import random
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from selfmend.core.change import Change
from selfmend.core.defaults import AGENT_TIMEOUT, UNPRICED_TOKENS
from selfmend.core.policy import Arm, Policy
from selfmend.core.secrets import is_lost
from selfmend.core.usage import Usage
from selfmend.ledger.changes import Changes
from selfmend.ledger.ledger import Ledger, RunRecord
from selfmend.ledger.log import RunLog
from selfmend.ledger.policies import pinned
from selfmend.runtime.rounds import Round, latest_rounds
from selfmend.tuning.policies import trials, tweaks
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.tweaks import KIND, Replayed, Sample, TrialDetails

MAX_TASKS = 50
MAX_RUNS_READ = 1_000
_ARMS: list[Arm] = ["old", "new"]


@dataclass(frozen=True)
class StoredTask:
    run: RunRecord
    round: Round
    policy: Policy
    """What it ran under the first time."""


@dataclass(frozen=True)
class ReplayLimits:
    cost: float
    seconds: float


@dataclass(frozen=True)
class Rerun:
    success: bool | None
    """None where it says nothing about the policy, as when a limit cut it short."""
    usage: Usage
    seconds: float
    unpriced_tokens: int = 0


@dataclass(frozen=True)
class Replay:
    tasks: int = 0
    usage: Usage = Usage()
    stopped: str = ""
    """Why it ended before the stored tasks did."""


Rerunner = Callable[[StoredTask, Policy, ReplayLimits], Awaitable[Rerun]]


async def replay(ledger: Ledger, rerun: Rerunner, total: ReplayLimits) -> Replay:
    """Reruns stored tasks in both arms of each trial. Each result is stored as it ends."""
    done, deadline, chance = Replay(), time.monotonic() + total.seconds, random.SystemRandom()
    tokens = UNPRICED_TOKENS
    for trial, task in _due(ledger):
        cost, seconds = total.cost - (done.usage.cost_usd or 0), deadline - time.monotonic()
        if done.tasks >= MAX_TASKS or min(cost, tokens, seconds) <= 0:
            return replace(done, stopped="It reached its limit of tasks, cost, tokens or time.")
        history = History.read(ledger, trial.subject).with_recent(ledger)
        history = replace(history, start=replace(history.start, ladder=task.policy.ladder))
        samples: dict[Arm, Sample] = {}
        for arm in chance.sample(_ARMS, 2):
            policy = history.routed(tweaks.in_arm(history.policy, trial, arm), chance)
            result = await rerun(task, policy, ReplayLimits(cost / 2, seconds / 2))
            done = replace(done, usage=done.usage + result.usage)
            tokens -= result.unpriced_tokens
            if result.success is None:
                return replace(
                    done, stopped="Its cost or time ran out, or an agent was unavailable."
                )
            price, milliseconds = result.usage.cost_usd, 1_000 * result.seconds
            samples[arm] = Sample(arm, result.success, None, price, milliseconds, time.time())
        trials.add_replay(ledger, trial, Replayed(task.run.id, samples["old"], samples["new"]))
        done = replace(done, tasks=done.tasks + 1)
    return done


def _due(ledger: Ledger) -> Iterator[tuple[Change, StoredTask]]:
    """Each trial with each task that it has not used, and that its lesson did not come from."""
    changes, tasks = Changes(ledger), [*_stored(ledger)]
    for trial in changes.all(KIND):
        details = TrialDetails.of(trial)
        used = {*details.learnt_from, *(pair.run_id for pair in details.replays)}
        seen = {_identity(task) for task in tasks if task.run.id in used}
        for task in tasks:
            if _identity(task) not in seen and _tests(task, trial):
                if changes.find(trial.id).status != "applied":
                    break
                seen.add(_identity(task))
                yield trial, task


def _stored(ledger: Ledger) -> Iterator[StoredTask]:
    """The tasks that can be rerun, the newest first: fixes with no Python object or secret."""
    for run in ledger.recent(MAX_RUNS_READ):
        stored_whole = run.spec.get("checks") is not None and not is_lost(repr(run.spec))
        if run.kind == "fix" and stored_whole and run.status != "running":
            log = RunLog(ledger, run.id)
            for round_ in latest_rounds(log):
                if policy := pinned(log.journal, round_.node):
                    yield StoredTask(run, round_, policy)


def _identity(task: StoredTask) -> tuple[str, str, str]:
    return task.round.project, task.run.spec["task"], repr(task.run.spec["checks"])


def _tests(task: StoredTask, trial: Change) -> bool:
    """Whether the change on trial would make any difference to the task."""
    knobs = TrialDetails.of(trial).tweak.after
    settings: Mapping[str, Any] = task.run.spec["settings"]
    own_timeout = "timeout" in knobs and settings["agent_timeout"] != AGENT_TIMEOUT
    no_choice = "routing" in knobs and len(task.policy.ladder) < 2
    no_choice |= not knobs.keys().isdisjoint(tweaks.NOT_FOR_RUNS)
    for_outages = bool(knobs) and knobs.keys() <= {"retries", "backoff"}
    return task.policy.task_type == trial.subject and not (own_timeout or no_choice or for_outages)
