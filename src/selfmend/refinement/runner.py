"""Runs a round on this machine. It needs the round's snapshots, and never the user's files."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from selfmend.checks.combined import all_commands_of, commands_of, members, metric_of, with_verdicts
from selfmend.checks.integrity.protection import Protection
from selfmend.checks.judge import LARGER_JUDGE
from selfmend.checks.waiving import REMOVED
from selfmend.core.backend import AgentError, AgentSpec
from selfmend.core.check import Verdict
from selfmend.core.ending import FINISHED, Ending
from selfmend.core.errors import CheckError, UsageError
from selfmend.core.job import Job, JobResult
from selfmend.refinement import decisions, endings, gains, proofs, regressions, targeting
from selfmend.refinement.assessment import output_of
from selfmend.refinement.baseline import as_checked, starting_from, with_baselines
from selfmend.refinement.context import RoundContext
from selfmend.refinement.doubts import doubts_about
from selfmend.refinement.effort import attempt_all
from selfmend.refinement.loop import refine
from selfmend.refinement.rechecks import recheck
from selfmend.refinement.remembering import remember
from selfmend.refinement.tests_first import context_for_tests
from selfmend.runtime.agents import require_room
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import Round, latest_round

PROVES_NOTHING = (
    "The check already passes, so it could not show that the task was done. Write a test that "
    "fails, have the agent write one with --tests-first, or have a model judge with --judge. "
    "If behaviour is not to change, or is only to be removed, use --refactor, with --allow FILE "
    "for tests that are to go."
)
ONLY_BEHAVIOUR = (
    "Only behaviour was checked: {} still pass. Nothing checked that the change is "
    "the one that was asked for, so read the diff, or add --judge."
)


@dataclass(frozen=True)
class RoundResult:
    outcome: JobResult
    needless: bool = False
    """There was nothing to do, so no round was saved."""


RunRound = Callable[[Job, Round], Awaitable[RoundResult]]


async def run_round(run: RunContext, job: Job, round_: Round) -> RoundResult:
    """Go on with the round if it is saved. Otherwise take its baselines first, and save it."""
    if all_commands_of(job.check):
        _ = run.checks.sandbox  # Without one, the run stops before an agent is paid.
    if run.settings.max_cost:  # An agent of unknown price is refused before a long baseline.
        await run.agents.require_prices(_agents_of(run, job))
    if job.agents or run.agents.given_ladder:  # One that is chosen unasked has what it needs.
        for spec in _agents_of(run, job):
            await run.agents.open(spec).require_setup()
    last = latest_round(run.log, job.node)
    if last and last.number == round_.number:
        return RoundResult(await _attempt(run, job, last))
    round_ = await with_baselines(run, job, round_)
    if ending := _without_attempts(job, round_, last):
        return RoundResult(JobResult(ending), needless=True)
    await regressions.examine_project_check(run, job, round_.origin)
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


def _without_attempts(job: Job, round_: Round, last: Round | None) -> Ending | None:
    """How the job ends, if its baseline alone decides that."""
    if metric_of(job.check):
        gains.require_green(as_checked(job, round_.siblings), round_)
        return None
    parts = with_verdicts(as_checked(job, round_.siblings).check, round_.baseline)
    if job.options.refactor and round_.has_files:
        return _unless_green(job, [got for check, got in parts if check.traits.command], round_)
    if job.mends or (job.must_fail_first and not job.task):
        hard = [verdict for check, verdict in parts if not check.traits.agent]
        done = all(verdict.passed for verdict in hard) and not round_.must_mend_holdout
    elif job.must_fail_first:
        done = round_.began_passing and _is_fixed_by_hand(job, last)
    else:
        done = round_.began_passing and _has_turned_green(job, round_, last)
    if done and round_.baseline.waived:
        said = "The targets already pass, so there is nothing to fix."
        return Ending("success", said, job.node, notes=round_.baseline.notes)
    return endings.nothing_to_fix(job.node) if done else None


def _unless_green(job: Job, commands: Sequence[Verdict], round_: Round) -> Ending | None:
    """Refuse a refactor whose check or holdout fails before it begins."""
    failures = [verdict for verdict in commands if not verdict.passed]
    if round_.must_mend_holdout:
        failures.append(Verdict(0.0, "The holdout fails."))
    if not failures:
        return None
    if job.must_fail_first:
        raise UsageError(endings.no_refactor(job.node, failures[0]).recommendation)
    return endings.no_refactor(job.node, failures[0])


def _has_turned_green(job: Job, round_: Round, last: Round | None) -> bool:
    """Whether the task's own check failed when it began, and other edits have made it pass since.

    A check that it shares with a finished task says nothing about this one.
    """
    if last is None or last.ended in (None, "evaluation_failed", *FINISHED) or last.began_passing:
        return False
    same_job = (last.revision, last.environment) == (job.revision, round_.environment)
    shared = set(commands_of(as_checked(job, ()).check)) <= set(job.keeps)
    return same_job and last.origin != round_.origin and not (shared or job.options.tests_first)


def _is_fixed_by_hand(job: Job, last: Round | None) -> bool:
    """For a job that must fail first and does not. Raises if its check could prove nothing."""
    if last and last.revision == job.revision and not job.options.tests_first:
        return True
    if not job.options.tests_first:
        raise UsageError(PROVES_NOTHING)
    return False


def _writes_tests_first(job: Job) -> bool:
    """In a plan, that leaves out the agents that have no command to run tests with."""
    wanted = job.options.tests_first and not (job.options.refactor or job.mends)
    return wanted and (job.must_fail_first or bool(commands_of(job.check)))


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
    context, status = await (proofs.search_and_prove if context.metric else attempt_all)(context)
    if status == "paused":
        first = [one.first for one in context.interventions.all().values() if one.first][-1]
        return JobResult(endings.waiting(context, first), waits_for=first)
    if status != "success":
        ending = endings.unfinished(context, status)
        advice = targeting.suggestion(run.id, job, context.round, context.attempts)
        return JobResult(replace(ending, recommendation=ending.recommendation + advice))
    best = context.best
    assert best is not None
    if not best.doubts:
        remember(context)
    doubts = tuple([doubt async for doubt in doubts_about(context)])
    ending = endings.finished(context)
    judged = any(check.traits.agent for check in members(context.job.check))
    if job.options.refactor and job.check and not judged:
        fewer = any(note.startswith(REMOVED) for note in ending.notes)
        caveat = ONLY_BEHAVIOUR.format("the remaining tests" if fewer else "the same tests")
        ending = replace(ending, notes=(caveat, *ending.notes))
    return JobResult(ending, output_of(job, best.reply), doubts=doubts)


async def _context(run: RunContext, job: Job, round_: Round) -> RoundContext:
    options, job = job.options, as_checked(job, round_.siblings)
    protection = None
    metric = metric_of(job.check)
    if round_.has_files:
        protection = await asyncio.to_thread(
            Protection,
            run.project.store,
            round_.start,
            commands=(*commands_of(job.check), *job.keeps),
            protect=options.protect,
            allow=options.allow,
            metric=metric.cmd if metric else None,
        )
        run.events.tell(protection.summary)
    ladder = job.agents or run.agents.ladder
    for spec in _agents_of(run, job):
        await run.agents.ready(spec)
    _require_room_in_judges(run, job)
    limits = decisions.AttemptLimits(
        max(0, options.attempt_limit + bool(job.start) - round_.spent),
        options.plateau,
        len(ladder),
        round_.forgiven,
        round_.renewed,
        options.intervene_after if options.interventions else None,
        open_ended=metric is not None,
    )
    return RoundContext(run, job, round_, ladder, limits, protection)
