"""Gets one valid rewrite: from the rules, or from the ordinary attempt loop."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

from selfmend.core.backend import AgentSpec
from selfmend.core.check import Fault, Location, Verdict
from selfmend.core.errors import SelfmendError
from selfmend.core.job import Job
from selfmend.core.text import first_line, plural
from selfmend.refinement import decisions
from selfmend.refinement.context import RoundContext
from selfmend.refinement.loop import refine
from selfmend.rewriting.authoring import narrow, rules, targets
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
    faulty: FaultyPlan
    validator: Validator
    start: str
    """The project's files, with the version to rewrite among them."""
    earlier_attempts: int
    """At other rewrites of this version."""

    async def write(self, number: int, task: str, system: str) -> Authored:
        """Rules help a small model, or stand in for none. A stronger one decides for itself."""
        agents = self.run.agents
        small = all(agents.open(spec).traits.small for spec in self.ladder[:1])
        if small and (found := await self._by_rule()):
            return found
        if not self.ladder:
            raise NoRewriteError("No rule fits, and no agent is set. Name one with --agent.")
        # A local model's size is known only once it is loaded.
        if small and not self._targets and (await agents.ready(self.ladder[-1])).traits.small:
            raise NoRewriteError(
                "No rule fits, and there is no short step that a small model may change. "
                "Name a stronger agent with --agent."
            )
        return await self._by_agent(number, task, system)

    @cached_property
    def _targets(self) -> list[targets.Target]:
        return targets.ranked(self.faulty)

    async def _by_rule(self) -> Authored | None:
        for approach, texts in islice(rules.candidates(self.faulty), MAX_RULE_CANDIDATES):
            try:
                snapshot = self.faulty.code.sources.written(self.start, texts)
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
        context = RoundContext(
            run,
            Job(NODE, task, self.validator, run.settings.for_job(), system=system),
            round_,
            self.ladder,
            decisions.AttemptLimits(limit, plateau=math.ceil(limit / rungs), rungs=rungs),
            SourcesOnly(self.faulty.code.sources, start),
            role="rewrite",
            prompt=partial(narrow.prompt_for, self.faulty, self._targets, self.earlier_attempts),
        )
        await refine(context)
        last = (attempts := round_.attempts(run.log))[-1]
        if last.accepted and (comparison := await self._validated(str(last.snapshot))):
            return Authored(str(last.snapshot), comparison, last.agent, last.approach)
        telling = next((one for one in reversed(attempts) if one.kind != "repeat"), last)
        tries, why = plural(len(attempts), "attempt"), first_line(telling.feedback, 300)
        raise NoRewriteError(f"No rewrite was valid in {tries}. {why}")

    async def _validated(self, snapshot: str) -> SurveyPair | None:
        key = essence(self.faulty.code.sources.texts(snapshot))
        if key not in self.validator.passed:
            await self.run.checks.run(NODE, self.validator, snapshot, self._baseline())
        return self.validator.passed.get(key)

    def _baseline(self) -> Verdict:
        """Its trace makes the prompt show the source files."""
        faulty = self.faulty
        trace = [Location(name, 1) for name in reversed(faulty.code.sources.names)]
        if piece := faulty.raised_at[0] if faulty.raised_at else faulty.code.call_of(faulty.failed):
            trace.append(Location(piece.name, piece.node.lineno))
        gist = first_line(faulty.trouble.message, 300)
        fault = Fault(faulty.trouble.node or "the plan", gist, tuple(trace))
        return Verdict(UNCHANGED, gist, faults=(fault,))
