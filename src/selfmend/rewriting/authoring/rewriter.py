"""Gets one valid rewrite: from the rules, or from the ordinary attempt loop."""

import math
from dataclasses import dataclass
from functools import partial

from selfmend.core.backend import AgentSpec
from selfmend.core.check import Fault, Location, Verdict
from selfmend.core.errors import SelfmendError
from selfmend.core.job import Job
from selfmend.core.text import first_line, plural
from selfmend.refinement import decisions
from selfmend.refinement.context import RoundContext
from selfmend.refinement.loop import refine
from selfmend.rewriting.authoring import narrow, rules
from selfmend.rewriting.authoring.faulty_plan import FaultyPlan
from selfmend.rewriting.records import NODE
from selfmend.rewriting.sources import essence
from selfmend.rewriting.validation.survey import SurveyPair
from selfmend.rewriting.validation.validator import SourcesOnly, Validator
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import Round

MAX_RULE_CANDIDATES = 6
UNCHANGED = 0.5
"""The source as it is scores above any refusal, so no attempt builds on one."""


class NoRewriteError(SelfmendError):
    pass


@dataclass(frozen=True)
class Authored:
    snapshot: str
    comparison: SurveyPair
    by: str
    approach: str

    @property
    def credit(self) -> str:
        return f"By {first_line(self.by, 40)}: {self.approach}"


@dataclass(frozen=True)
class Rewriter:
    run: RunContext
    ladder: tuple[AgentSpec, ...]
    scene: FaultyPlan
    validator: Validator
    start: str
    """The project's files, with the version to rewrite among them."""

    async def write(self, number: int, task: str, system: str) -> Authored:
        """Rules help a small model, or stand in for none. A stronger one decides for itself."""
        small = all(self.run.agents.open(spec).traits.small for spec in self.ladder[:1])
        if small and (found := await self._by_rule()):
            return found
        if not self.ladder:
            raise NoRewriteError("No rule fits, and no agent is set. Name one with --agent.")
        return await self._by_agent(number, task, system)

    async def _by_rule(self) -> Authored | None:
        candidates = zip(range(MAX_RULE_CANDIDATES), rules.candidates(self.scene), strict=False)
        for _, (approach, texts) in candidates:
            try:
                snapshot = self.scene.sources.written(self.start, texts)
            except UnicodeEncodeError:
                continue
            if comparison := await self._validated(snapshot):
                return Authored(snapshot, comparison, "rule", approach)
        return None

    async def _by_agent(self, number: int, task: str, system: str) -> Authored:
        """With no interventions, since a valid rewrite is not yet one that earns credit."""
        run, start = self.run, self.start
        limit, rungs = run.settings.attempt_limit, len(self.ladder)
        round_ = Round(NODE, number, "", start, start, start, self._baseline())
        bench = RoundContext(
            run,
            Job(NODE, task, self.validator, run.settings.for_job(), system=system),
            round_,
            self.ladder,
            decisions.AttemptLimits(limit, plateau=math.ceil(limit / rungs), rungs=rungs),
            SourcesOnly(self.scene.sources, start),
            role="rewrite",
            prompt=partial(narrow.prompt_for, self.scene, number - 1),
        )
        await refine(bench)
        last = (attempts := round_.attempts(run.log))[-1]
        if last.accepted and (comparison := await self._validated(str(last.snapshot))):
            return Authored(str(last.snapshot), comparison, last.agent, last.approach)
        telling = next((one for one in reversed(attempts) if one.kind != "repeat"), last)
        tries, why = plural(len(attempts), "attempt"), first_line(telling.feedback, 300)
        raise NoRewriteError(f"No rewrite was valid in {tries}. {why}")

    async def _validated(self, snapshot: str) -> SurveyPair | None:
        key = essence(self.scene.sources.texts(snapshot))
        if key not in self.validator.passed:
            await self.run.checks.run(NODE, self.validator, snapshot, self._baseline())
        return self.validator.passed.get(key)

    def _baseline(self) -> Verdict:
        """Its trace makes the prompt show the source files."""
        scene = self.scene
        trace = [Location(name, 1) for name in reversed(scene.sources.names)]
        if piece := scene.raising or scene.call_of(scene.culprit):
            trace.append(Location(piece.name, piece.node.lineno))
        gist = first_line(scene.trouble.message, 300)
        fault = Fault(scene.trouble.node or "the plan", gist, tuple(trace))
        return Verdict(UNCHANGED, gist, faults=(fault,))
