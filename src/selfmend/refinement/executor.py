"""Carries out a job for the run's owner: it opens a round, has it played, and delivers."""

import asyncio
from dataclasses import replace
from functools import partial

from selfmend.core.ending import FINISHED
from selfmend.core.errors import CheckError, ConflictError
from selfmend.core.events import Notice
from selfmend.core.job import Job, Outcome
from selfmend.delivery.applier import Courier, MergeFailsCheckError
from selfmend.delivery.writes import Edit
from selfmend.intervention.library import techniques
from selfmend.refinement import attempting, endings, rechecking
from selfmend.refinement.opening import open_round
from selfmend.refinement.rounds import Round, latest_round
from selfmend.runtime.context import RunContext


class JobExecutor:
    def __init__(self, run: RunContext, play: attempting.Play | None = None) -> None:
        """Rounds are played on this machine, unless `play` does that elsewhere."""
        self._run = run
        self._play = play or partial(attempting.play, run)
        self._courier = Courier(run)

    async def execute(self, job: Job) -> Outcome:
        run = self._run
        for spec in job.agents or run.settings.agent:
            run.agents.open(spec)  # A misspelt agent is reported before a long baseline.
        if run.settings.interventions:
            techniques()  # So is a technique that does not load.
        try:
            if round_ := await self._resumed(job):
                if len(job.answers) > round_.answers:
                    round_ = replace(
                        round_, answers=len(job.answers), renewed=round_.forgiven, spent=0
                    )
                round_.save(run.log)
            else:
                round_ = await self._next_round(job)
            return await self._see_through(job, round_, may_retry=not job.standalone)
        except CheckError as error:
            if round_ := latest_round(run.log, job.node):
                replace(round_, ended="evaluation_failed").save(run.log)
            return Outcome(endings.check_failed(job.node, error))

    async def _resumed(self, job: Job) -> Round | None:
        """The job's last round, unless the job has changed, or what it failed on has."""
        last = latest_round(self._run.log, job.node)
        if last is None or last.revision != job.revision or self._is_outdated(job, last):
            return None
        if last.ended in (None, *FINISHED) or not last.has_files:
            return last
        moved = await asyncio.to_thread(self._run.project.snapshot) != last.project
        return None if moved else replace(last, ended=None)

    def _is_outdated(self, job: Job, last: Round) -> bool:
        """Whether it has yet to pass, and was checked under another setup or sandbox."""
        log = self._run.log
        if job.check is None or last.environment == rechecking.environment(log):
            return False
        passed = any(attempt.accepted for attempt in last.attempts(log))
        return not (passed and last.ended in (None, *FINISHED))

    async def _next_round(self, job: Job) -> Round:
        run, last = self._run, latest_round(self._run.log, job.node)
        if last is None or last.revision != job.revision:
            return await self._open(job, last.number + 1 if last else 1)
        outdated = self._is_outdated(job, last)
        opened = await self._open(job, last.number + 1, last.siblings if outdated else ())
        if outdated or rechecking.is_held(run.log, last):
            opened = await rechecking.carry(run, last, opened)
        used = rechecking.attempts_used(run.log, last)
        if last.ended == "paused":  # Letting another task go first brings files, not attempts.
            limit = job.max_attempts or run.settings.attempt_limit
            return replace(opened, spent=min(used, limit - 1))
        same = (opened.project, opened.answers) == (last.project, last.answers)
        return replace(opened, spent=used) if same else opened

    async def _open(self, job: Job, number: int, siblings: tuple[str, ...] = ()) -> Round:
        opened = await open_round(self._run, job, number, siblings)
        return replace(opened, environment=rechecking.environment(self._run.log))

    async def _see_through(self, job: Job, opened: Round, *, may_retry: bool) -> Outcome:
        run, played = self._run, await self._play(job, opened)
        outcome, round_ = played.outcome, latest_round(run.log, job.node)
        if played.needless or round_ is None:
            return outcome
        if edit := Edit.of(run.log, round_):
            notes = await asyncio.to_thread(tuple, endings.submodule_notes(run.project, edit))
            ending = replace(outcome.ending, notes=(*notes, *outcome.ending.notes))
            outcome = replace(outcome, ending=ending)
        try:
            if edit and run.settings.apply and outcome.ending.status in FINISHED:
                await self._courier.deliver(edit, siblings_from=round_.moves_seen)
        except (ConflictError, MergeFailsCheckError) as error:
            if may_retry:
                run.emit(Notice(f"{job.node}: {error} Trying again on the current files."))
                broken = {error.command} if isinstance(error, MergeFailsCheckError) else set()
                siblings = tuple(broken - set(round_.commands))
                opened = await self._open(job, round_.number + 1, siblings)
                return await self._see_through(job, opened, may_retry=False)
            outcome = Outcome(endings.not_applied(run.id, outcome.ending, error))
        attempts = run.log.attempts.of(outcome.ending.node or job.node)
        replace(round_, ended=outcome.ending.status, forgiven=attempts[-1].iteration).save(run.log)
        return outcome
