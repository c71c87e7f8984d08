"""Reruns stored tasks for the changes on trial, in working copies. Nothing is applied."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from selfmend.api.home import Home, open_home
from selfmend.api.launch import executor_for
from selfmend.api.notifications import Notification, send
from selfmend.api.outcomes import project_config
from selfmend.api.settings import amend_settings, load_settings
from selfmend.api.tuning import Cycle, improve
from selfmend.core.durations import format_duration
from selfmend.core.ending import Ending
from selfmend.core.errors import SelfmendError
from selfmend.core.job import Job
from selfmend.core.policy import Policy
from selfmend.ledger import solutions
from selfmend.ledger.changes import Changes
from selfmend.ledger.log import RunLog
from selfmend.ledger.policies import pin
from selfmend.runtime.context import RunContext
from selfmend.tuning.policies.replay import MAX_TASKS, ReplayLimits, Rerun, StoredTask, replay
from selfmend.tuning.store import OutcomeStore
from selfmend.workflow.pins import restored

Tell = Callable[[str], None]
KIND = "replay"


async def improve_by_replay(directory: Path, given: Mapping[str, Any], tell: Tell) -> Cycle:
    """Runs a tuning cycle, then reruns stored tasks as evidence for the changes on trial."""
    cycle = improve(directory)
    with open_home(directory) as home:
        settings = load_settings(home.root, given)
        for run in home.ledger.recent():
            if run.kind == KIND and run.status == "crashed" and home.ledger.is_local(run.id):
                _discard(home, run.id)
        # The limits on cost and time that a run would have are for the whole replay.
        total = ReplayLimits(settings.cost_limit, settings.max_time)
        limits = f"${total.cost:g} and {format_duration(total.seconds)}"
        tell(f"Replaying at most {MAX_TASKS} stored tasks, within {limits}.")
        replayed = await replay(home.ledger, partial(_rerun, home, tell), total)
        if settings.notify:
            said = "The replay has ended. `selfmend changes` shows what it decided."
            ended = Notification("", str(home.root), "Replay of stored tasks", "success", said)
            if problem := await send(settings.notify, ended, home.redactor.redact):
                tell(problem)
    with OutcomeStore(project_config(directory)).open() as ledger:
        now = [Changes(ledger).find(change.id) for change in cycle.changes]
    return replace(cycle, changes=now, replay=replayed)


async def _rerun(
    home: Home, tell: Tell, task: StoredTask, policy: Policy, allowance: ReplayLimits
) -> Rerun:
    stored = task.run.spec["settings"]
    max_wait = min(stored["max_wait"], allowance.seconds)
    # An intervention or a memory could show the fix that this very task got.
    blind = {"interventions": False, "memory": ()}
    settings = amend_settings(task.run.spec, {**blind, "apply": False, "max_wait": max_wait})
    spec = {**task.run.spec, "settings": settings.model_dump(mode="json")}
    own = {"max_cost": settings.cost_limit, "max_time": settings.max_time}
    limits = {
        "max_cost": min(settings.cost_limit, allowance.cost),
        "max_time": min(settings.max_time, allowance.seconds),
    }
    with home.ledger.create(KIND, task.run.title, spec) as run_id:
        log = RunLog(home.ledger, run_id)
        run = RunContext(log, settings, home.redactor, lambda: home.project)
        # Not in the run's settings, where a cost limit would refuse any agent of unknown price.
        run.budget.limits = settings.model_copy(update=limits)
        # A round that has begun is carried on from its own snapshot, not from the user's files.
        replace(task.round, ended=None, forgiven=0).save(log)
        pin(log.journal, task.round.node, policy)
        log.journal.put("agent", RunLog(home.ledger, task.run.id).journal.get("agent", str))
        try:
            status = (await run.watch(_attempt(run, task))).status
        except SelfmendError as error:
            tell(str(error))
            status = "failed"
        finally:
            await run.agents.close()
            spend = log.calls.spend()
            _discard(home, run_id)
    tell(f"The task of run {task.run.id}, under the {policy.arm} policy: {status}")
    cut_short = status == "budget_exhausted" and limits != own
    telling = not cut_short and status not in ("paused", "interrupted")
    success = status == "success" if telling else None
    return Rerun(success, spend.usage, run.budget.seconds, spend.unpriced_tokens)


async def _attempt(run: RunContext, task: StoredTask) -> Ending:
    spec, round_ = task.run.spec, task.round
    job = Job(round_.node, spec["task"], restored(spec["checks"]), run.settings.for_job())
    job = replace(job, files=spec["files"], revision=round_.revision)
    return (await executor_for(run).execute(job)).ending


def _discard(home: Home, run_id: str) -> None:
    solutions.forget(home.ledger, run_id)
    home.ledger.delete(run_id)
    home.project.store.release(run_id)
