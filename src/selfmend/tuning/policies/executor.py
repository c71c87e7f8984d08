"""Gives each job of a run its task type's policy."""

import random
from dataclasses import replace

from selfmend.core.backend import AgentSpec
from selfmend.core.events import Notice
from selfmend.core.job import Executor, Job, Outcome
from selfmend.core.policy import Policy
from selfmend.core.settings import Settings
from selfmend.core.templates import render
from selfmend.ledger.policies import pin, pinned
from selfmend.runtime import outages
from selfmend.runtime.context import RunContext
from selfmend.tuning.outcomes.runs import task_type_of
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.tweaks import Knob

DEFAULT_TIMEOUT = Settings().agent_timeout


class TunedExecutor:
    """A node's policy is drawn once and pinned, so a resumed run stays in its arm of a trial."""

    def __init__(self, run: RunContext, inner: Executor) -> None:
        self._run = run
        self._inner = inner

    async def execute(self, job: Job) -> Outcome:
        run = self._run
        given = job.agents or run.given_ladder
        agents = {run.agents.open(spec).name: spec for spec in given}
        if len(agents) < len(given):
            agents = {}  # The record cannot tell namesakes apart.
        policy = pinned(run.log.journal, job.node) or self._draw(job, agents)
        if policy.routing != "fixed" and agents and {*policy.ladder} == {*agents}:
            job = replace(job, agents=tuple(agents[name] for name in policy.ladder))
        if job.agent_timeout is None and run.settings.agent_timeout == DEFAULT_TIMEOUT:
            job = replace(job, agent_timeout=policy.timeout)
        if policy.lessons:
            system = render(__package__, "system.jinja", system=job.system, lessons=policy.lessons)
            job = replace(job, system=system)
        return await self._inner.execute(job)

    def _draw(self, job: Job, agents: dict[str, AgentSpec]) -> Policy:
        run, ledger, task_type = self._run, self._run.log.ledger, task_type_of(job.node)
        patience = outages.MAX_RETRIES, outages.FIRST_DELAY
        start = Policy(task_type, DEFAULT_TIMEOUT, *patience, ladder=tuple(agents))
        history = History.read(ledger, task_type).starting_from(ledger, start).ready(ledger)
        chosen = "agent_timeout" in run.settings.model_fields_set
        own_timeout = job.agent_timeout or (run.settings.agent_timeout if chosen else None)
        fixed: set[Knob] = {"timeout"} if own_timeout else set()
        if len(agents) < 2:
            fixed.add("routing")
        policy = history.assign(random.SystemRandom(), fixed)
        policy = replace(policy, timeout=own_timeout or policy.timeout)
        pin(run.log.journal, job.node, policy)
        if policy.trial:
            side = "with" if policy.arm == "new" else "without"
            run.emit(Notice(f"Change {policy.trial} is on trial, and {job.node} runs {side} it."))
        return policy
