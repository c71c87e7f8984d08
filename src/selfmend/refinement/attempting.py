"""Plays a round on this machine. It needs the round's snapshots, and never the user's files."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from selfmend.checks.combined import members, with_verdicts
from selfmend.checks.integrity.protection import Protection
from selfmend.checks.judge import Judge
from selfmend.core.backend import AgentSpec
from selfmend.core.errors import UsageError
from selfmend.core.job import Job, Outcome
from selfmend.refinement import decisions, endings
from selfmend.refinement.assessing import output_of
from selfmend.refinement.bench import Bench
from selfmend.refinement.experts import attempt_all
from selfmend.refinement.loop import refine
from selfmend.refinement.opening import as_checked, starting_from, with_baselines
from selfmend.refinement.precedents import remember_solution
from selfmend.refinement.rechecking import recheck
from selfmend.refinement.rounds import Round, latest_round
from selfmend.refinement.tests_first import bench_for_tests
from selfmend.runtime.check_runs import commands_of
from selfmend.runtime.context import RunContext

PROVES_NOTHING = (
    "The check already passes, so it could not show that the task was done. Write a test that "
    "fails, have the agent write one with --tests-first, or have a model judge with --judge."
)


@dataclass(frozen=True)
class Played:
    outcome: Outcome
    needless: bool = False
    """There was nothing to do, so no round was saved."""


Play = Callable[[Job, Round], Awaitable[Played]]


async def play(run: RunContext, job: Job, round_: Round) -> Played:
    """Go on with the round if it is saved. Otherwise take its baselines first, and save it."""
    if commands_of(job.check) and run.sandbox.warning:
        run.tell(run.sandbox.warning, warning=True)
    if run.settings.max_cost:  # An agent of unknown price is refused before a long baseline.
        for spec in _agents_of(run, job):
            if not run.agents.open(spec).traits.priced:
                await run.agents.ready(spec)
    last = latest_round(run.log, job.node)
    if last and last.number == round_.number:
        return Played(await _attempt(run, job, last))
    round_ = await with_baselines(run, job, round_)
    if job.standalone and _has_nothing_to_do(run, job, round_, last):
        return Played(Outcome(endings.nothing_to_fix(job.node)), needless=True)
    return Played(await _attempt(run, job, round_.save(run.log)))


def _agents_of(run: RunContext, job: Job) -> list[AgentSpec]:
    judges = (check.agent for check in members(job.check) if isinstance(check, Judge))
    return [*(job.agents or run.ladder), *judges]


def _has_nothing_to_do(run: RunContext, job: Job, round_: Round, last: Round | None) -> bool:
    parts = with_verdicts(job.check, round_.baseline)
    hard = [verdict for check, verdict in parts if not isinstance(check, Judge)]
    hard += filter(None, [round_.holdout_baseline])
    if not job.task:
        return all(verdict.passed for verdict in hard)
    if not all(verdict.passed for verdict in (round_.baseline, *hard)):
        return False
    if last and last.revision == job.revision and not run.settings.tests_first:
        return True  # The user has fixed it since.
    if not run.settings.tests_first:
        raise UsageError(PROVES_NOTHING)
    return False


async def _attempt(run: RunContext, job: Job, round_: Round) -> Outcome:
    bench = await _bench(run, job, round_)
    if job.standalone and run.settings.tests_first and round_.start == round_.origin:
        writing = await recheck(bench_for_tests(bench))
        if (status := await refine(writing)) != "success":
            return Outcome(endings.unfinished(writing, status))
        tests = writing.best
        assert tests is not None
        round_ = await starting_from(run, bench.job, round_, str(tests.snapshot))
        bench = await _bench(run, job, replace(round_, forgiven=0, renewed=0).save(run.log))
    bench, status = await attempt_all(bench)
    if status == "paused":
        first = [one.first for one in bench.interventions.all().values() if one.first][-1]
        return Outcome(endings.waiting(bench, first), waits_for=first)
    if status != "success":
        return Outcome(endings.unfinished(bench, status))
    remember_solution(bench)
    best = bench.best
    assert best is not None
    return Outcome(endings.finished(bench), output_of(job, best.reply))


async def _bench(run: RunContext, job: Job, round_: Round) -> Bench:
    settings, job = run.settings, as_checked(job, round_.siblings)
    protection = None
    if round_.has_files:
        protection = await asyncio.to_thread(
            Protection,
            run.project.store,
            round_.start,
            commands=commands_of(job.check),
            protect=(*settings.protect, *job.protect),
            allow=settings.allow,
        )
        run.tell(protection.summary)
    ladder = job.agents or run.ladder
    for spec in _agents_of(run, job):
        await run.agents.ready(spec)
    allowance = decisions.Allowance(
        max(0, (job.max_attempts or settings.attempt_limit) - round_.spent),
        settings.plateau,
        len(ladder),
        round_.forgiven,
        round_.renewed,
        settings.intervene_after if settings.interventions else None,
    )
    return Bench(run, job, round_, ladder, allowance, protection)
