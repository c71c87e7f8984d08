"""Gives each job of a run its task type's policy."""

import random
from dataclasses import replace

from selfmend.core.backend import AgentSpec
from selfmend.core.events import Notice
from selfmend.core.job import Executor, Job, JobResult
from selfmend.core.policy import Policy, starting_policy
from selfmend.core.templates import render
from selfmend.ledger.policies import pin, pinned
from selfmend.runtime.context import RunContext
from selfmend.tuning.outcomes.runs import task_type_of
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.tweaks import NOT_FOR_RUNS, Knob


class TunedExecutor:
    """Applies a policy to each job. It is pinned, so a resumed run stays in its arm of a trial."""

    def __init__(self, run: RunContext, inner: Executor) -> None:
        self._run = run
        self._inner = inner

    async def execute(self, job: Job) -> JobResult:
        run = self._run
        given = job.agents or run.agents.given_ladder
        named = {run.agents.open(spec).name: spec for spec in given}
        if len(named) < len(given):
            named = {}  # The record cannot tell namesakes apart.
        policy = pinned(run.log.journal, job.node) or self._draw(job, named)
        if policy.routing != "fixed" and named and {*policy.ladder} == {*named}:
            job = replace(job, agents=tuple(named[name] for name in policy.ladder))
        if _own_timeout(job) is None:
            job = replace(job, options=job.options.for_job(agent_timeout=policy.timeout))
        if not _has_own_memory(job):
            job = replace(job, options=job.options.for_job(memory=policy.memory))
        if policy.lessons:
            system = render(__package__, "system.jinja", system=job.system, lessons=policy.lessons)
            job = replace(job, system=system)
        return await self._inner.execute(job)

    def _draw(self, job: Job, named: dict[str, AgentSpec]) -> Policy:
        run, ledger, task_type = self._run, self._run.log.ledger, task_type_of(job.node)
        start = starting_policy(task_type, tuple(named))
        history = History.read(ledger, task_type).starting_from(ledger, start).ready(ledger)
        own_timeout = _own_timeout(job)
        fixed: set[Knob] = {*NOT_FOR_RUNS}
        if own_timeout:
            fixed.add("timeout")
        if _has_own_memory(job):
            fixed.add("memory")
        if len(named) < 2:
            fixed.add("routing")
        policy = history.assign(random.SystemRandom(), fixed)
        policy = replace(policy, timeout=own_timeout or policy.timeout)
        pin(run.log.journal, job.node, policy)
        if policy.trial:
            side = "with" if policy.arm == "new" else "without"
            run.events.emit(
                Notice(f"Change {policy.trial} is on trial, and {job.node} runs {side} it.")
            )
        return policy


def _has_own_memory(job: Job) -> bool:
    return "memory" in job.options.model_fields_set


def _own_timeout(job: Job) -> float | None:
    """The timeout that the user or the plan chose, if any. Tuning leaves it alone."""
    return job.options.agent_timeout if "agent_timeout" in job.options.model_fields_set else None
