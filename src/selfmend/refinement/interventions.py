"""Plans each attempt, and intervenes with another technique when the task is stuck."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

from selfmend.core.attempt import Attempt
from selfmend.core.backend import AgentError, Request
from selfmend.core.check import Verdict
from selfmend.core.ending import Status
from selfmend.core.events import HumanNeeded, InterventionTriggered, TaskDecomposed, TaskModified
from selfmend.core.evidence import Tally
from selfmend.core.replies import json_in
from selfmend.core.tree import Subtask
from selfmend.core.usage import Usage, total
from selfmend.intervention import choice, diagnosis, pacing
from selfmend.intervention.choice import offers
from selfmend.intervention.library import techniques
from selfmend.intervention.pacing import Intervention
from selfmend.intervention.technique import (
    Escalate,
    Remedy,
    Reorder,
    Retry,
    Situation,
    Split,
    Technique,
)
from selfmend.ledger import interventions, nested, solutions
from selfmend.memory.recall import SIMILAR, nearest
from selfmend.refinement import decisions
from selfmend.refinement.context import RoundContext
from selfmend.refinement.decisions import AttemptPlan
from selfmend.refinement.flakiness import chance_failures
from selfmend.runtime.agents import Unavailable

MAX_SPLITS = 2
CLIMB = ("tool_change", Retry(next_agent=True))


class Planner:
    """Reads one expert's history and interventions, and says how to make its next attempt."""

    def __init__(self, context: RoundContext, expert: int, history: Sequence[Attempt]) -> None:
        self._context, self._expert, self._history = context, expert, history
        self._rung = context.limits.rung(history)
        self._all = context.interventions.all() if context.limits.intervene_after else {}
        self._own = {
            number: one
            for number, one in self._all.items()
            if (one.round, one.expert) == (context.round.number, expert)
            and one.after >= context.limits.renewed
        }

    async def next_attempt(self) -> AttemptPlan | Status:
        """The attempt's plan, or the status with which to wait for a person or another task."""
        context, history = self._context, self._history
        if context.limits.intervene_after is None:
            return AttemptPlan(decisions.next_rung(history, context.limits))
        earlier = list(self._own.values())
        last = earlier[-1] if earlier else None
        if history and not pacing.since_gain(history, context.round.baseline.score):
            return self._continuing(last)
        reason = self._reason(last)
        if reason:
            last = await _Intervener(context, self._expert, history, earlier).intervene(reason)
            if not last.steps:
                return "human_needed" if last.question else "paused"
            self._show_subtasks(last)
        return self._following(last) if last and last.steps else AttemptPlan(self._rung)

    def record_progress(self) -> None:
        """Record what the latest intervention has come to. Safe to repeat."""
        context, history = self._context, self._history
        if not self._all or not history:
            return
        number, last = max((self._own or self._all).items())
        made = [attempt for attempt in history if attempt.iteration > last.after]
        # A reordering shows its worth in the next round, on the files that the other task left.
        if not made or not (last.first or (last.steps and number in self._own)):
            return
        context.interventions.settle(
            number,
            total([last.usage, *(attempt.usage for attempt in made)]),
            progressed=pacing.progressed(last, history, context.round.baseline.score),
            verified=any(attempt.accepted for attempt in made),
        )
        self._show_subtasks(last)

    def _reason(self, last: Intervention | None) -> str | None:
        """Why a new intervention is due, if one is."""
        context, history, limits = self._context, self._history, self._context.limits
        since = max(last.after if last else 0, limits.renewed)
        made = [attempt for attempt in history if attempt.iteration > since]
        if not made:
            return "triage found it complex" if context.split_first and not last else None
        left, above = limits.left(history), limits.rungs - 1 - self._rung
        if left <= above:
            return "the last attempts are kept for the agents above"
        if last is None or not last.steps:
            assert limits.intervene_after is not None
            plateau = self._at_plateau(made)
            idle = pacing.since_gain(history, context.round.baseline.score)[-len(made) :]
            return pacing.trigger(idle, after=limits.intervene_after, plateau=plateau)
        position = pacing.position(last, history, context.round.baseline)
        advancing = last.kind == "decomposed" and not position.tries
        others_are_due = left == pacing.owed(list(self._own.values()), above) and not advancing
        return f"{last.technique} has had its turn" if position.over or others_are_due else None

    def _at_plateau(self, made: Sequence[Attempt]) -> bool:
        context, idle = self._context, len(decisions.since_progress(made))
        gained = any(attempt.score > context.round.baseline.score for attempt in made)
        return context.strategy(self._rung).is_stuck(
            idle, len(made), gained, context.limits.plateau
        )

    def _continuing(self, last: Intervention | None) -> AttemptPlan:
        """The plan after a gain: more of the same, though every agent still gets its turn."""
        context, history, plan = self._context, self._history, AttemptPlan(self._rung)
        if last and last.steps:
            position = pacing.position(last, history, context.round.baseline)
            plan = self._following(last) if position.step < len(last.steps) else plan
        return replace(plan, rung=max(plan.rung, decisions.next_rung(history, context.limits)))

    def _following(self, intervention: Intervention) -> AttemptPlan:
        position = pacing.position(intervention, self._history, self._context.round.baseline)
        retry = intervention.steps[position.step]
        if intervention.diagnosis.by_model and not retry.fresh:
            retry = replace(retry, advice=f"{intervention.diagnosis}\n\n{retry.advice}".strip())
        rung = min(max(self._rung, intervention.rung), self._context.limits.rungs - 1)
        return AttemptPlan(rung, intervention.technique, retry, position.base, position.tries)

    def _show_subtasks(self, intervention: Intervention) -> None:
        if intervention.kind != "decomposed":
            return
        position = pacing.position(intervention, self._history, self._context.round.baseline)
        solved = any(attempt.accepted for attempt in self._history)
        given_up = position.over or self._context.limits.left(self._history) <= 0
        subtasks = []
        for index, step in enumerate(intervention.steps):
            subtask = Subtask(step.title or f"Part {index + 1}", "pending")
            if solved or index < position.step:
                subtask = replace(subtask, status="done")
            elif index == position.step:
                subtask = replace(subtask, status="failed" if given_up else "running")
            subtasks.append(subtask)
        self._context.run.events.emit(TaskDecomposed(self._context.job.node, tuple(subtasks)))


class _Intervener:
    """Makes one intervention: diagnoses, chooses a technique by the evidence, and records it."""

    def __init__(
        self,
        context: RoundContext,
        expert: int,
        history: Sequence[Attempt],
        earlier: Sequence[Intervention],
    ) -> None:
        self._context, self._expert, self._history, self._earlier = (
            context,
            expert,
            history,
            earlier,
        )
        self._rung = context.limits.rung(history)
        self._above = context.limits.rungs - 1 - self._rung
        self._left = context.limits.left(history)
        self._owed = pacing.owed(earlier, self._above)
        self._random = Random(context.seed(expert, len(history)))
        self._usage = Usage()
        self._declined: list[str] = []

    async def intervene(self, reason: str) -> Intervention:
        run, node = self._context.run, self._context.job.node
        situation = await self._situation()
        cause = situation.diagnosis.root_cause
        run.events.emit(InterventionTriggered(node, len(self._earlier) + 1, reason, cause))
        found = situation.diagnosis
        technique, remedy = await self._choose(situation) or (None, None)
        if remedy is None:
            found, remedy = self._question(situation)
        made = self._record(technique, remedy, found)
        self._context.interventions.add(
            made,
            made.usage,
            task_key=self._task_key,
            technique=technique,
            kind=made.kind,
            trouble=made.diagnosis.trouble,
            agent=self._context.agent(made.rung).name,
        )
        if made.question:
            run.events.emit(HumanNeeded(node, made.question))
        else:
            run.events.emit(TaskModified(node, str(technique), str(remedy)))
        return made

    async def _situation(self) -> Situation:
        context, history = self._context, self._history
        baseline, best = context.round.baseline, decisions.best(history)
        improved = best is not None and best.score > baseline.score
        verdict = best.verdict if best and (improved or not context.round.has_files) else baseline
        spare = self._left - max(self._owed - 1, self._above)
        small = context.strategy(self._rung).small
        # A small model was measured to gain nothing from them, and they cost it tokens.
        shown = "precedents" in context.job.options.memory and not small
        precedents = solutions.precedents(context.run.log.ledger) if shown else ()
        similar = nearest(precedents, context.job.statement, verdict, SIMILAR)
        situation = Situation(
            task=context.job.statement,
            diagnosis=diagnosis.by_rules(context.job.task, self._obstacle(verdict), history),
            verdict=verdict,
            history=tuple(history),
            improved=improved,
            has_files=context.round.has_files,
            small_agent=small,
            agents_above=self._above,
            attempts_left=spare if self._left >= self._owed else self._left - self._above,
            other_tasks=context.job.others,
            precedents=precedents,
            similar=similar[0][0] if similar else None,
            ask=self._ask,
        )
        return replace(situation, diagnosis=await self._second_opinion(situation))

    def _obstacle(self, verdict: Verdict) -> Verdict:
        """The best attempt's verdict instead, if that mended all old failures and has new ones."""
        best, baseline = decisions.best(self._history), self._context.round.baseline
        return best.verdict if best and chance_failures(baseline, best.verdict) else verdict

    async def _second_opinion(self, situation: Situation) -> diagnosis.Diagnosis:
        """A call is worth making once, when the rules are unsure and their first remedy failed."""
        found = situation.diagnosis
        if found.confidence >= diagnosis.SURE or situation.small_agent or not self._earlier:
            return found
        if asked := [one.diagnosis for one in self._earlier if one.diagnosis.asked]:
            return replace(asked[-1], trouble=found.trouble) if asked[-1].by_model else found
        prompt = diagnosis.prompt(situation.task, self._obstacle(situation.verdict), self._history)
        return diagnosis.amended(found, await self._ask(prompt, diagnosis.SCHEMA))

    async def _choose(self, situation: Situation) -> tuple[str, Remedy] | None:
        """`None` if no technique is left."""
        if self._history and self._left <= self._above:
            return CLIMB
        warn = partial(self._context.run.events.tell, warning=True)
        results = self._results(situation.diagnosis.trouble)
        for pool in self._pools():
            async for name, remedy in offers(pool, situation, results, self._random, warn):
                if remedy:
                    return name, remedy
                self._declined.append(name)
        if self._above and self._history:
            return CLIMB
        if not self._history or self._context.limits.open_ended:
            return "retry", Retry()
        return None

    def _question(self, situation: Situation) -> tuple[diagnosis.Diagnosis, Escalate]:
        """It is about the latest attempt that was checked, which need not be the best."""
        found, obstacle = situation.diagnosis, self._obstacle(situation.verdict)
        checked = (one.verdict for one in reversed(self._history) if one.kind == "checked")
        if (latest := next(checked, obstacle)).feedback != obstacle.feedback:
            found = diagnosis.by_rules(self._context.job.task, latest, self._history)
        return found, Escalate(diagnosis.question(found.trouble, latest))

    def _pools(self) -> Iterator[Mapping[str, Technique]]:
        """The techniques that may be chosen. When attempts run short, the unmet ones come first."""
        known = techniques()
        if not self._history:
            yield {"decomposition": known["decomposition"]}
            return
        barred = interventions.fruitless(self._context.run.log.ledger, self._task_key)
        barred.update(name for one in self._earlier for name in one.declined)
        if self._above:
            barred.discard("tool_change")  # It would bring an agent that has had no turn.
        if sum(one.kind == "decomposed" for one in self._earlier) >= MAX_SPLITS:
            barred.add("decomposition")
        later = {one.technique for one in self._earlier} if self._left == self._owed else set()
        for names in (known.keys() - later, known.keys() & later):
            yield {name: known[name] for name in names - barred}

    def _results(self, trouble: str) -> Mapping[str, Tally]:
        # A small model was measured to gain nothing from these records either.
        is_small = self._context.strategy(self._rung).small
        if is_small or "techniques" not in self._context.job.options.memory:
            return {}
        agent, ledger = self._context.agent(self._rung).name, self._context.run.log.ledger
        weighed: defaultdict[str, Tally] = defaultdict(Tally)
        for row in interventions.results(ledger, of_all_projects=not nested.is_nested(ledger)):
            if row.technique:
                weight = choice.relevance(row.trouble == trouble, row.is_of(agent))
                weighed[row.technique] += row.tally * weight
        return weighed

    def _record(
        self, technique: str | None, remedy: Remedy, found: diagnosis.Diagnosis
    ) -> Intervention:
        context, history = self._context, self._history
        made = Intervention(
            round=context.round.number,
            expert=self._expert,
            after=history[-1].iteration if history else 0,
            technique=technique,
            diagnosis=found,
            rung=self._rung,
            declined=tuple(self._declined),
            usage=self._usage,
        )
        if isinstance(remedy, Reorder):
            return replace(made, first=remedy.first)
        if isinstance(remedy, Escalate):
            return replace(made, question=remedy.question or "What should be tried next?")
        steps = remedy.steps if isinstance(remedy, Split) else (remedy,)
        persist = context.strategy(self._rung).builds_on_ties or not context.round.has_files
        fresh, baseline = steps[0].fresh, context.round.baseline.score
        base = choice.foundation(history, baseline, self._random, persist=persist and not fresh)
        if fresh and not context.round.has_files:
            base = 0  # An answer is written anew each time, so no gain depends on showing it.
        rung = self._rung + (steps[0].next_agent and self._above > 0)
        return replace(made, steps=tuple(steps), base=base, rung=rung)

    @property
    def _task_key(self) -> str:
        """Equal for the same task, check, files and agents, in any run."""
        context, job = self._context, self._context.job
        agents = [self._context.agent(rung).name for rung in range(context.limits.rungs)]
        check = job.check.label if job.check else ""
        same = (job.task, job.answers, job.system, check, context.round.start, agents, self._expert)
        return hashlib.sha256(ascii((context.run.log.ledger.project, same)).encode()).hexdigest()

    async def _ask(self, prompt: str, schema: Mapping[str, Any]) -> Mapping[str, Any]:
        context = self._context
        request = Request(prompt, role="diagnose", system=context.job.system, schema=schema)
        try:
            reply = await context.run.agents.ask(
                context.job.node,
                context.ladder[self._rung],
                request,
                timeout=context.job.options.agent_timeout,
            )
            self._usage += reply.usage
            answer = json_in(reply.text)
        except AgentError as error:
            self._usage += error.usage
            return {}
        except (Unavailable, ValueError):
            return {}
        return answer if isinstance(answer, dict) else {}
