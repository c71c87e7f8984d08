"""Makes one intervention: diagnoses, chooses a technique by the evidence, and records it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

from selfmend.core.attempt import Attempt
from selfmend.core.backend import AgentError, Backend, Request
from selfmend.core.events import HumanNeeded, InterventionTriggered, TaskModified
from selfmend.core.evidence import Tally
from selfmend.core.replies import json_in
from selfmend.core.usage import Usage
from selfmend.intervention import choice, diagnosis, pacing
from selfmend.intervention.library import techniques
from selfmend.intervention.questions import question
from selfmend.intervention.record import Intervention
from selfmend.intervention.remedies import Escalate, Remedy, Reorder, Retry, Split
from selfmend.intervention.selection import offers
from selfmend.intervention.technique import Situation, Technique
from selfmend.ledger import interventions, solutions
from selfmend.refinement import decisions
from selfmend.refinement.bench import Bench
from selfmend.runtime.agents import Unavailable

MAX_SPLITS = 2
CLIMB = ("tool_change", Retry(next_agent=True))


class Intervener:
    def __init__(
        self, bench: Bench, expert: int, history: Sequence[Attempt], earlier: Sequence[Intervention]
    ) -> None:
        self._bench, self._expert, self._history, self._earlier = bench, expert, history, earlier
        self._rung = bench.allowance.rung(history)
        self._above = bench.allowance.rungs - 1 - self._rung
        self._left = bench.allowance.left(history)
        self._owed = pacing.owed(earlier, self._above)
        self._random = Random(bench.seed(expert, len(history)))
        self._usage = Usage()
        self._declined: list[str] = []

    async def intervene(self, reason: str) -> Intervention:
        run, node = self._bench.run, self._bench.job.node
        situation = await self._situation()
        cause = situation.diagnosis.root_cause
        run.emit(InterventionTriggered(node, len(self._earlier) + 1, reason, cause))
        technique, remedy = await self._choose(situation)
        made = self._record(technique, remedy, situation.diagnosis)
        self._bench.interventions.add(
            made,
            made.usage,
            task_key=self._task_key,
            technique=technique,
            kind=made.kind,
            trouble=made.diagnosis.trouble,
            agent=self._agent(made.rung).name,
        )
        if made.question:
            run.emit(HumanNeeded(node, made.question))
        else:
            run.emit(TaskModified(node, str(technique), str(remedy)))
        return made

    async def _situation(self) -> Situation:
        bench, history = self._bench, self._history
        baseline, best = bench.round.baseline, decisions.best(history)
        improved = best is not None and best.score > baseline.score
        verdict = best.verdict if best and (improved or not bench.round.has_files) else baseline
        spare = self._left - max(self._owed - 1, self._above)
        situation = Situation(
            task=bench.job.task,
            diagnosis=diagnosis.by_rules(bench.job.task, verdict, history),
            verdict=verdict,
            history=tuple(history),
            improved=improved,
            has_files=bench.round.has_files,
            small_agent=self._agent(self._rung).traits.small,
            agents_above=self._above,
            attempts_left=spare if self._left >= self._owed else self._left - self._above,
            other_tasks=bench.job.others,
            precedents=solutions.precedents(bench.run.log.ledger),
            ask=self._ask,
        )
        return replace(situation, diagnosis=await self._second_opinion(situation))

    async def _second_opinion(self, situation: Situation) -> diagnosis.Diagnosis:
        """A call is worth making once, when the rules are unsure and their first remedy failed."""
        found = situation.diagnosis
        if found.confidence >= diagnosis.SURE or situation.small_agent or not self._earlier:
            return found
        if asked := [one.diagnosis for one in self._earlier if one.diagnosis.asked]:
            return replace(asked[-1], trouble=found.trouble) if asked[-1].by_model else found
        prompt = diagnosis.prompt(situation.task, situation.verdict, situation.history)
        return diagnosis.amended(found, await self._ask(prompt, diagnosis.SCHEMA))

    async def _choose(self, situation: Situation) -> tuple[str | None, Remedy]:
        if self._history and self._left <= self._above:
            return CLIMB
        warn = partial(self._bench.run.tell, warning=True)
        results = self._results(situation.diagnosis.trouble)
        for pool in self._pools():
            async for name, remedy in offers(pool, situation, results, self._random, warn):
                if remedy:
                    return name, remedy
                self._declined.append(name)
        if self._above and self._history:
            return CLIMB
        rising = not decisions.since_progress(self._history) and situation.improved
        if not self._history or (rising and self._history[1:]):
            return "retry", Retry()
        return None, Escalate(question(situation))

    def _pools(self) -> Iterator[Mapping[str, Technique]]:
        """The techniques that may be chosen. When attempts run short, the unmet ones come first."""
        known = techniques()
        if not self._history:
            yield {"decomposition": known["decomposition"]}
            return
        barred = interventions.fruitless(self._bench.run.log.ledger, self._task_key)
        barred.update(name for one in self._earlier for name in one.declined)
        if self._above:
            barred.discard("tool_change")  # It would bring an agent that has had no turn.
        if sum(one.kind == "decomposed" for one in self._earlier) >= MAX_SPLITS:
            barred.add("decomposition")
        later = {one.technique for one in self._earlier} if self._left == self._owed else set()
        for names in (known.keys() - later, known.keys() & later):
            yield {name: known[name] for name in names - barred}

    def _results(self, trouble: str) -> Mapping[str, Tally]:
        agent = self._agent(self._rung).name
        weighed: defaultdict[str, Tally] = defaultdict(Tally)
        for row in interventions.results(self._bench.run.log.ledger, of_all_projects=True):
            if row.technique:
                weight = choice.relevance(row.trouble == trouble, row.agent == agent)
                weighed[row.technique] += row.tally * weight
        return weighed

    def _record(
        self, technique: str | None, remedy: Remedy, found: diagnosis.Diagnosis
    ) -> Intervention:
        bench, history = self._bench, self._history
        made = Intervention(
            round=bench.round.number,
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
        persist = not (bench.round.has_files and self._agent(self._rung).traits.small)
        base = choice.foundation(history, bench.round.baseline.score, self._random, persist=persist)
        rung = self._rung + (steps[0].next_agent and self._above > 0)
        return replace(made, steps=tuple(steps), base=0 if steps[0].fresh else base, rung=rung)

    @property
    def _task_key(self) -> str:
        """Equal for the same task, check, files and agents, in any run."""
        bench, job = self._bench, self._bench.job
        agents = [self._agent(rung).name for rung in range(bench.allowance.rungs)]
        check = job.check.label if job.check else ""
        same = (job.task, job.answers, job.system, check, bench.round.start, agents, self._expert)
        return hashlib.sha256(ascii((bench.run.log.ledger.project, same)).encode()).hexdigest()

    def _agent(self, rung: int) -> Backend:
        return self._bench.run.agents.open(self._bench.ladder[rung])

    async def _ask(self, prompt: str, schema: Mapping[str, Any]) -> Mapping[str, Any]:
        bench = self._bench
        request = Request(prompt, role="diagnose", schema=schema)
        try:
            reply = await bench.run.agents.ask(
                bench.job.node, bench.ladder[self._rung], request, timeout=bench.job.agent_timeout
            )
            self._usage += reply.usage
            answer = json_in(reply.text)
        except AgentError as error:
            self._usage += error.usage
            return {}
        except (Unavailable, ValueError):
            return {}
        return answer if isinstance(answer, dict) else {}
