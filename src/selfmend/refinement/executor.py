"""Carries out a job for the run's owner: opens a round, has it run, and delivers its result."""

import asyncio
from dataclasses import replace
from functools import partial

from selfmend.core.ending import FINISHED
from selfmend.core.errors import CheckError, ConflictError, MergeFailsCheckError
from selfmend.core.events import Notice
from selfmend.core.job import Delivery, Edit, Job, JobResult
from selfmend.core.secrets import is_lost
from selfmend.core.text import first_line
from selfmend.delivery.separation import beside
from selfmend.intervention.library import techniques
from selfmend.refinement import decisions, doubts, endings, rechecks, regressions, runner, unapplied
from selfmend.refinement.baseline import open_round
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import Round, latest_round


class JobExecutor:
    def __init__(self, run: RunContext, delivery: Delivery, run_round: runner.RunRound) -> None:
        """`run_round` makes the attempts, on this machine or another."""
        self._run, self._delivery, self._run_round = run, delivery, run_round
        self._chaining = asyncio.Lock()

    async def execute(self, job: Job) -> JobResult:
        run = self._run
        for spec in job.agents or run.settings.agent:
            run.agents.open(spec)  # A misspelt agent is reported before a long baseline.
        if job.options.interventions:
            techniques()  # So is a technique that does not load.
        try:
            renews = self._has_new_agent(job)
            if round_ := await self._resumed(job):
                round_ = replace(round_, ladder=rechecks.ladder(run.log))
                if renews or len(job.answers) > round_.answers:
                    round_ = replace(
                        round_, answers=len(job.answers), renewed=round_.forgiven, spent=0
                    )
                round_.save(run.log)
            else:
                round_ = await self._next_round(job)
                round_ = replace(round_, spent=0) if renews else round_
            return await self._finish(job, round_, may_retry=job.retries_conflict)
        except CheckError as error:
            if round_ := latest_round(run.log, job.node):
                replace(round_, ended="evaluation_failed").save(run.log)
            return JobResult(endings.check_failed(job.node, error))

    def _has_new_agent(self, job: Job) -> bool:
        """Whether the user has named another agent, and the last one has left it no attempt."""
        log = self._run.log
        last = latest_round(log, job.node)
        if job.agents or last is None or last.ladder == rechecks.ladder(log):
            return False
        return rechecks.attempts_used(log, last) >= job.options.attempt_limit

    async def _resumed(self, job: Job) -> Round | None:
        """The job's last round, unless the job has changed, or what it failed on has."""
        last = latest_round(self._run.log, job.node)
        if last is None or last.revision != job.revision:
            return None
        if last.doubts and await doubts.is_accepted(self._run, job, last):
            return last
        if self._is_outdated(job, last) or (last.doubts and len(job.answers) > last.answers):
            return None
        if last.ended in (None, *FINISHED) or not last.has_files:
            return last
        moved = await unapplied.files(self._run) != last.project
        return None if moved else replace(last, ended=None)

    def _is_outdated(self, job: Job, last: Round) -> bool:
        """Whether it has yet to pass, and was checked under other settings.

        A baseline that was read back without a secret in a test's id is of no use either.
        """
        log = self._run.log
        intact = not any(map(is_lost, last.baseline.tests))
        relieved = job.shares_holdout and last.must_mend_holdout  # The plan has gained a task.
        alike = last.environment == rechecks.environment(log) and not relieved
        if job.check is None or (intact and alike):
            return False
        passed = any(attempt.accepted for attempt in last.attempts(log))
        return not (passed and last.ended in (None, *FINISHED))

    async def _next_round(self, job: Job) -> Round:
        run, last = self._run, latest_round(self._run.log, job.node)
        if last is None or last.revision != job.revision:
            return await self._open(job, last.number + 1 if last else 1)
        outdated = self._is_outdated(job, last)
        opened = await self._open(job, last.number + 1, last.siblings if outdated else ())
        undecided = last.doubts and opened.answers == last.answers
        if outdated or undecided or rechecks.is_held(run.log, last):
            opened = await rechecks.carry(run, last, opened)
        used = rechecks.attempts_used(run.log, last)
        if last.ended == "paused":  # Letting another task go first brings files, not attempts.
            limit = job.options.attempt_limit
            return replace(opened, spent=min(used, limit - 1))
        same = (opened.project, opened.answers) == (last.project, last.answers)
        return replace(opened, spent=used) if same else opened

    async def _open(self, job: Job, number: int, siblings: tuple[str, ...] = ()) -> Round:
        opened = await open_round(self._run, job, number, siblings)
        regressions.first_files(self._run, opened.project)
        log = self._run.log
        return replace(opened, environment=rechecks.environment(log), ladder=rechecks.ladder(log))

    async def _finish(self, job: Job, opened: Round, *, may_retry: bool) -> JobResult:
        run, ended = self._run, await self._run_round(job, opened)
        outcome, round_ = ended.outcome, latest_round(run.log, job.node)
        if ended.needless or round_ is None:
            return outcome
        if edit := decisions.edit_of(round_, round_.attempts(run.log)):
            notes = await asyncio.to_thread(tuple, endings.submodule_notes(run.project, edit))
            ending = replace(outcome.ending, notes=(*notes, *outcome.ending.notes))
            outcome = replace(outcome, ending=ending)
        held = outcome.doubts
        if held and await doubts.is_accepted(run, job, round_):
            held = ()
        if held:
            ending = endings.held(run.id, outcome.ending, held, edits=edit is not None)
            outcome = JobResult(ending, doubts=held)
        try:
            if edit and outcome.ending.status in FINISHED:
                await self._hand_over(job, edit, round_.moves_seen)
        except (ConflictError, MergeFailsCheckError) as error:
            if may_retry:
                run.events.emit(Notice(f"{job.node}: {error} Trying again on the current files."))
                broken = {error.command} if isinstance(error, MergeFailsCheckError) else set()
                siblings = tuple(broken - set(round_.commands))
                opened = await self._open(job, round_.number + 1, siblings)
                return await self._finish(job, opened, may_retry=False)
            outcome = JobResult(endings.not_applied(run.id, outcome.ending, error))
        attempts = run.log.attempts.of(outcome.ending.node or job.node)
        last = attempts[-1].iteration
        replace(round_, ended=outcome.ending.status, forgiven=last, doubts=held).save(run.log)
        return outcome

    async def _hand_over(self, job: Job, edit: Edit, moves_seen: int) -> None:
        """Apply the edit, or else put it after the run's other unapplied edits."""
        run = self._run
        if job.options.apply and not unapplied.pending(run.log):
            await self._delivery.deliver(edit, siblings_from=moves_seen)
        elif job.followed and (edit.node, edit.round) not in unapplied.applied_rounds(run.log):
            async with self._chaining:
                before, store = await unapplied.files(run), run.project.store
                shared = unapplied.paths_of(run, unapplied.pending(run.log))
                merging = partial(beside, store, edit.origin, edit.snapshot, before, shared)
                after = await asyncio.to_thread(merging)
                for command in edit.commands if before != edit.project else ():
                    verdict = await regressions.verdict_on_project(run, job.node, command, after)
                    if not verdict.passed:
                        raise MergeFailsCheckError(command, first_line(verdict.feedback, 200))
                unapplied.add(run, unapplied.Link(edit, before, after))
