"""Sets the course of each attempt, and intervenes when the task is stuck."""

from collections.abc import Sequence
from dataclasses import replace

from selfmend.core.attempt import Attempt
from selfmend.core.ending import Status
from selfmend.core.events import TaskDecomposed
from selfmend.core.tree import Subtask
from selfmend.intervention import pacing
from selfmend.intervention.record import Intervention
from selfmend.refinement import decisions
from selfmend.refinement.bench import Bench
from selfmend.refinement.course import Course
from selfmend.refinement.intervening import Intervener


class Steering:
    def __init__(self, bench: Bench, expert: int, history: Sequence[Attempt]) -> None:
        self._bench, self._expert, self._history = bench, expert, history
        self._rung = bench.allowance.rung(history)
        self._all = bench.interventions.all() if bench.allowance.intervene_after else {}
        self._own = {
            number: one
            for number, one in self._all.items()
            if (one.round, one.expert) == (bench.round.number, expert)
            and one.after >= bench.allowance.renewed
        }

    async def course(self) -> Course | Status:
        """The next attempt's, or the status with which to wait for a person or another task."""
        bench, history = self._bench, self._history
        if bench.allowance.intervene_after is None:
            return Course(decisions.next_rung(history, bench.allowance))
        earlier = list(self._own.values())
        last = earlier[-1] if earlier else None
        reason = self._reason(last)
        if reason:
            last = await Intervener(bench, self._expert, history, earlier).intervene(reason)
            if not last.steps:
                return "human_needed" if last.question else "paused"
            self._show_subtasks(last)
        return self._following(last) if last and last.steps else Course(self._rung)

    def settle(self) -> None:
        """Record what the latest intervention has come to. Safe to repeat."""
        bench, history = self._bench, self._history
        if not self._all or not history:
            return
        number, last = max((self._own or self._all).items())
        made = [attempt for attempt in history if attempt.iteration > last.after]
        # A reordering shows its worth in the next round, on the files that the other task left.
        if not made or not (last.first or (last.steps and number in self._own)):
            return
        bench.interventions.settle(
            number,
            sum((attempt.usage for attempt in made), last.usage),
            progressed=pacing.progressed(last, history, bench.round.baseline.score),
            verified=any(attempt.accepted for attempt in made),
        )
        self._show_subtasks(last)

    def _reason(self, last: Intervention | None) -> str | None:
        """Why a new intervention is due, if one is."""
        bench, history, allowance = self._bench, self._history, self._bench.allowance
        since = max(last.after if last else 0, allowance.renewed)
        made = [attempt for attempt in history if attempt.iteration > since]
        if not made:
            return "triage found it complex" if bench.split_first and not last else None
        left, above = allowance.left(history), allowance.rungs - 1 - self._rung
        if left <= above:
            return "the last attempts are kept for the agents above"
        if last is None or not last.steps:
            assert allowance.intervene_after is not None
            plateau = self._at_plateau(made)
            return pacing.trigger(made, after=allowance.intervene_after, plateau=plateau)
        position = pacing.position(last, history, bench.round.baseline)
        advancing = last.kind == "decomposed" and not position.tries
        others_are_due = left == pacing.owed(list(self._own.values()), above) and not advancing
        return f"{last.technique} has had its turn" if position.over or others_are_due else None

    def _at_plateau(self, made: Sequence[Attempt]) -> bool:
        """A small model mostly copies what has failed, so its first barren attempt is one."""
        bench = self._bench
        idle = len(decisions.since_progress(made))
        if not bench.run.agents.open(bench.ladder[self._rung]).traits.small:
            return idle >= bench.allowance.plateau
        if all(attempt.score <= bench.round.baseline.score for attempt in made):
            idle = len(made)
        return idle >= max(1, bench.allowance.plateau - 1)

    def _following(self, intervention: Intervention) -> Course:
        position = pacing.position(intervention, self._history, self._bench.round.baseline)
        retry = intervention.steps[position.step]
        if intervention.diagnosis.by_model and not retry.fresh:
            retry = replace(retry, advice=f"{intervention.diagnosis}\n\n{retry.advice}".strip())
        rung = min(max(self._rung, intervention.rung), self._bench.allowance.rungs - 1)
        return Course(rung, intervention.technique, retry, position.base, position.tries)

    def _show_subtasks(self, intervention: Intervention) -> None:
        if intervention.kind != "decomposed":
            return
        position = pacing.position(intervention, self._history, self._bench.round.baseline)
        solved = any(attempt.accepted for attempt in self._history)
        given_up = position.over or self._bench.allowance.left(self._history) <= 0
        subtasks = []
        for index, step in enumerate(intervention.steps):
            subtask = Subtask(step.title or f"Part {index + 1}", "pending")
            if solved or index < position.step:
                subtask = replace(subtask, status="done")
            elif index == position.step:
                subtask = replace(subtask, status="failed" if given_up else "running")
            subtasks.append(subtask)
        self._bench.run.emit(TaskDecomposed(self._bench.job.node, tuple(subtasks)))
