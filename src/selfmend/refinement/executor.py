"""Carries out a job on this machine: a round of attempts, then delivery."""

import asyncio
from dataclasses import replace

from selfmend.checks.combined import members
from selfmend.checks.integrity.protection import Protection
from selfmend.checks.judge import Judge
from selfmend.core.ending import FINISHED, Ending, Status
from selfmend.core.errors import CheckError, ConflictError, UsageError
from selfmend.core.events import Notice
from selfmend.core.job import Job, Outcome
from selfmend.intervention.library import techniques
from selfmend.refinement import decisions, endings
from selfmend.refinement.assessing import output_of
from selfmend.refinement.bench import Bench
from selfmend.refinement.delivery import MergeFailsCheckError, deliver
from selfmend.refinement.experts import attempt_all
from selfmend.refinement.loop import refine
from selfmend.refinement.moves import Edit
from selfmend.refinement.opening import as_checked, open_round, starting_from
from selfmend.refinement.precedents import remember_solution
from selfmend.refinement.rounds import Round, latest_round
from selfmend.refinement.run import Run
from selfmend.refinement.tests_first import bench_for_tests
from selfmend.refinement.trials import commands_of

PROVES_NOTHING = (
    "The check already passes, so it could not show that the task was done. Write a test that "
    "fails, have the agent write one with --tests-first, or have a model judge with --judge."
)


class LocalExecutor:
    def __init__(self, run: Run) -> None:
        self._run = run

    async def execute(self, job: Job) -> Outcome:
        run = self._run
        for spec in job.agents or run.settings.agent:
            run.agents.open(spec)  # A misspelt agent is reported before a long baseline.
        if run.settings.interventions:
            techniques()  # So is a technique that does not load.
        if commands_of(job.check) and run.sandbox.warning:
            run.tell(run.sandbox.warning, warning=True)
        try:
            round_ = await self._resumed(job)
            if round_ is None:
                last = latest_round(run.log, job.node)
                round_ = await open_round(run, job, last.number + 1 if last else 1)
                round_ = replace(round_, answers=len(job.answers), spent=self._spent(job, last))
                if job.standalone and self._has_nothing_to_do(job, round_, last):
                    return Outcome(endings.nothing_to_fix(job.node))
            elif len(job.answers) > round_.answers:
                round_ = replace(round_, answers=len(job.answers), renewed=round_.forgiven, spent=0)
            return await self._play(job, round_.save(run.log), may_retry=not job.standalone)
        except CheckError as error:
            if round_ := latest_round(run.log, job.node):
                replace(round_, ended="evaluation_failed").save(run.log)
            return Outcome(endings.check_failed(job.node, error))

    async def _resumed(self, job: Job) -> Round | None:
        """The job's last round, unless the job has changed, or it failed and the files have."""
        last = latest_round(self._run.log, job.node)
        if last is None or last.revision != job.revision:
            return None
        if last.ended in (None, *FINISHED) or not last.has_files:
            return last
        moved = await asyncio.to_thread(self._run.project.snapshot) != last.project
        return None if moved else replace(last, ended=None)

    def _spent(self, job: Job, last: Round | None) -> int:
        """Letting another task go first brings new files, but no new attempts."""
        if last is None or (last.ended, last.revision) != ("paused", job.revision):
            return 0
        return last.spent + len(last.attempts(self._run.log)) // self._run.settings.experts

    def _has_nothing_to_do(self, job: Job, round_: Round, last: Round | None) -> bool:
        assert job.check is not None
        parts = zip(members(job.check), round_.baseline.parts or (round_.baseline,), strict=True)
        hard = [verdict for check, verdict in parts if not isinstance(check, Judge)]
        hard += filter(None, [round_.holdout_baseline])
        if not job.task:
            return all(verdict.passed for verdict in hard)
        if not all(verdict.passed for verdict in (round_.baseline, *hard)):
            return False
        if last and last.revision == job.revision and not self._run.settings.tests_first:
            return True  # The user has fixed it since.
        if not self._run.settings.tests_first:
            raise UsageError(PROVES_NOTHING)
        return False

    async def _play(self, job: Job, round_: Round, *, may_retry: bool) -> Outcome:
        run = self._run
        bench = await self._bench(job, round_)
        if job.standalone and run.settings.tests_first and round_.start == round_.origin:
            writing = bench_for_tests(bench)
            if (status := await refine(writing)) != "success":
                return self._close(bench, endings.unfinished(writing, status), writing.round)
            tests = decisions.best(writing.round.attempts(run.log))
            assert tests is not None
            round_ = await starting_from(run, bench.job, round_, str(tests.snapshot))
            bench = await self._bench(job, replace(round_, forgiven=0).save(run.log))
        bench, status = await attempt_all(bench)
        if status == "paused":
            first = [one.first for one in bench.interventions.all().values() if one.first][-1]
            return replace(self._close(bench, endings.waiting(bench, first)), waits_for=first)
        if status != "success":
            return self._close(bench, endings.unfinished(bench, status))
        remember_solution(bench)
        try:
            if run.settings.apply and (edit := Edit.of(run.log, bench.round)):
                await deliver(run, edit, siblings_from=round_.moves_seen)
        except (ConflictError, MergeFailsCheckError) as error:
            if not may_retry:
                return self._close(bench, endings.not_applied(bench, error))
            run.emit(Notice(f"{job.node}: {error} Trying again on the current files."))
            broken = {error.command} if isinstance(error, MergeFailsCheckError) else set()
            siblings = tuple(broken - set(round_.commands))
            round_ = await open_round(run, job, round_.number + 1, siblings)
            return await self._play(job, round_.save(run.log), may_retry=False)
        return self._close(bench, endings.finished(bench))

    async def _bench(self, job: Job, round_: Round) -> Bench:
        run, settings = self._run, self._run.settings
        job = as_checked(job, round_.siblings)
        protection = None
        if round_.has_files:
            protection = await asyncio.to_thread(
                Protection,
                run.project.store,
                round_.start,
                commands=commands_of(job.check),
                protect=(*settings.protect, *job.protect),
                allow=(*settings.allow, *job.allow),
            )
            run.tell(protection.summary)
        ladder = job.agents or run.ladder
        checks = members(job.check) if job.check else ()
        for spec in [*ladder, *(check.agent for check in checks if isinstance(check, Judge))]:
            await run.agents.ready(spec)
        allowance = decisions.Allowance(
            max(1, (job.max_attempts or settings.attempt_limit) - round_.spent),
            settings.plateau,
            len(ladder),
            round_.forgiven,
            round_.renewed,
            settings.intervene_after if settings.interventions else None,
        )
        return Bench(run, job, round_, ladder, allowance, protection)

    def _close(self, bench: Bench, ending: Ending, played: Round | None = None) -> Outcome:
        log = self._run.log
        attempts = (played or bench.round).attempts(log)
        status: Status = ending.status
        replace(bench.round, ended=status, forgiven=attempts[-1].iteration).save(log)
        best = decisions.best(attempts)
        finished = best is not None and status in FINISHED
        return Outcome(ending, output_of(bench.job, best.reply) if best and finished else None)
