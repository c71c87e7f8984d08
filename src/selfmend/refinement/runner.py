"""Runs a round on this machine. It needs the round's snapshots, and never the user's files."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from selfmend.checks.combined import commands_of, members, with_verdicts
from selfmend.checks.integrity.protection import Protection
from selfmend.checks.judge import LARGER_JUDGE
from selfmend.core.backend import AgentError, AgentSpec
from selfmend.core.errors import CheckError, UsageError
from selfmend.core.job import Job, JobResult
from selfmend.refinement import decisions, endings
from selfmend.refinement.assessment import output_of
from selfmend.refinement.baseline import as_checked, starting_from, with_baselines
from selfmend.refinement.context import RoundContext
from selfmend.refinement.effort import attempt_all
from selfmend.refinement.interventions import remember_solution
from selfmend.refinement.loop import refine
from selfmend.refinement.rechecks import recheck
from selfmend.refinement.tests_first import context_for_tests
from selfmend.runtime.agents import require_room
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import Round, latest_round

PROVES_NOTHING = (
    "The check already passes, so it could not show that the task was done. Write a test that "
    "fails, have the agent write one with --tests-first, or have a model judge with --judge."
)


@dataclass(frozen=True)
class RoundResult:
    outcome: JobResult
    needless: bool = False
    """There was nothing to do, so no round was saved."""


RunRound = Callable[[Job, Round], Awaitable[RoundResult]]


async def run_round(run: RunContext, job: Job, round_: Round) -> RoundResult:
    """Go on with the round if it is saved. Otherwise take its baselines first, and save it."""
    if commands_of(job.check) and run.checks.sandbox.warning:
        run.events.tell(run.checks.sandbox.warning, warning=True)
    if run.settings.max_cost:  # An agent of unknown price is refused before a long baseline.
        for spec in _agents_of(run, job):
            if not run.agents.open(spec).traits.priced:
                await run.agents.ready(spec)
    last = latest_round(run.log, job.node)
    if last and last.number == round_.number:
        return RoundResult(await _attempt(run, job, last))
    round_ = await with_baselines(run, job, round_)
    if job.must_fail_first and _has_nothing_to_do(job, round_, last):
        return RoundResult(JobResult(endings.nothing_to_fix(job.node)), needless=True)
    return RoundResult(await _attempt(run, job, round_.save(run.log)))


def _agents_of(run: RunContext, job: Job) -> list[AgentSpec]:
    judges = (check.traits.agent for check in members(as_checked(job, ()).check))
    return [*(job.agents or run.agents.ladder), *filter(None, judges)]


def _require_room_in_judges(run: RunContext, job: Job) -> None:
    """A judge is asked last, when an attempt has been paid for."""
    for spec in filter(None, (check.traits.agent for check in members(job.check))):
        try:
            require_room(run.agents.open(spec), job.statement)
        except AgentError as error:
            raise CheckError(f"The judge cannot read the task. {error}", LARGER_JUDGE) from None


def _has_nothing_to_do(job: Job, round_: Round, last: Round | None) -> bool:
    parts = with_verdicts(as_checked(job, round_.siblings).check, round_.baseline)
    hard = [verdict for check, verdict in parts if not check.traits.agent]
    hard += filter(None, [round_.holdout_baseline])
    if not job.task:
        return all(verdict.passed for verdict in hard)
    if not all(verdict.passed for verdict in (round_.baseline, *hard)):
        return False
    if last and last.revision == job.revision and not job.options.tests_first:
        return True  # The user has fixed it since.
    if not job.options.tests_first:
        raise UsageError(PROVES_NOTHING)
    return False


def _writes_tests_first(job: Job) -> bool:
    """In a plan, that leaves out the agents that have no command to run tests with."""
    return job.options.tests_first and (job.must_fail_first or bool(commands_of(job.check)))


async def _attempt(run: RunContext, job: Job, round_: Round) -> JobResult:
    context = await _context(run, job, round_)
    if _writes_tests_first(job) and round_.start == round_.origin:
        writing = await recheck(context_for_tests(context))
        if (status := await refine(writing)) != "success":
            return JobResult(endings.unfinished(writing, status))
        tests = writing.best
        assert tests is not None
        round_ = await starting_from(run, context.job, round_, str(tests.snapshot))
        context = await _context(run, job, replace(round_, forgiven=0, renewed=0).save(run.log))
    context, status = await attempt_all(context)
    if status == "paused":
        first = [one.first for one in context.interventions.all().values() if one.first][-1]
        return JobResult(endings.waiting(context, first), waits_for=first)
    if status != "success":
        return JobResult(endings.unfinished(context, status))
    remember_solution(context)
    best = context.best
    assert best is not None
    return JobResult(endings.finished(context), output_of(job, best.reply))


async def _context(run: RunContext, job: Job, round_: Round) -> RoundContext:
    options, job = job.options, as_checked(job, round_.siblings)
    protection = None
    if round_.has_files:
        protection = await asyncio.to_thread(
            Protection,
            run.project.store,
            round_.start,
            commands=commands_of(job.check),
            protect=options.protect,
            allow=options.allow,
        )
        run.events.tell(protection.summary)
    ladder = job.agents or run.agents.ladder
    for spec in _agents_of(run, job):
        await run.agents.ready(spec)
    _require_room_in_judges(run, job)
    limits = decisions.AttemptLimits(
        max(0, options.attempt_limit - round_.spent),
        options.plateau,
        len(ladder),
        round_.forgiven,
        round_.renewed,
        options.intervene_after if options.interventions else None,
    )
    return RoundContext(run, job, round_, ladder, limits, protection)
