"""Everything that the attempts of one round share."""

import asyncio
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from selfmend.checks.combined import all_commands_of, metric_of, with_verdicts
from selfmend.checks.integrity.protection import Review
from selfmend.checks.integrity.unasked import UnaskedEdits
from selfmend.checks.metric import Metric
from selfmend.checks.selection import failing_tests
from selfmend.core.attempt import Attempt
from selfmend.core.backend import AgentSpec, Backend, Role
from selfmend.core.check import Verdict
from selfmend.core.job import Job
from selfmend.core.secrets import is_lost
from selfmend.intervention.pacing import Intervention
from selfmend.ledger.interventions import Interventions
from selfmend.refinement import decisions
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import Round
from selfmend.strategies.choice import strategy_for
from selfmend.strategies.strategy import Brief, Prompt, Strategy
from selfmend.workspace.candidates import Screened


class Guard(Protocol):
    """Decides which files an agent may change."""

    @property
    def covers(self) -> Callable[[str], bool]: ...

    def review(self, snapshot: str) -> Review: ...


@dataclass(frozen=True)
class RoundContext:
    run: RunContext
    job: Job
    round: Round
    ladder: tuple[AgentSpec, ...]
    limits: decisions.AttemptLimits
    guard: Guard | None
    """Unset for a task without files."""
    role: Role = "solve"
    split_first: bool = False
    """The task is split into subtasks before its first attempt."""
    prompt: Callable[[Brief, Strategy], Prompt] = lambda brief, strategy: strategy.prompt(brief)
    """A job with prompts of its own, such as a rewrite, replaces this."""
    ranking: asyncio.Lock = field(default_factory=asyncio.Lock)
    """With a metric, experts' drafts are assessed in turn, so that each meets the latest best."""

    @property
    def metric(self) -> Metric | None:
        return metric_of(self.job.check)

    @property
    def interventions(self) -> Interventions[Intervention]:
        return Interventions(self.run.log.ledger, self.run.id, self.job.node, Intervention)

    @property
    def needs_edits(self) -> bool:
        """Whether a reply that changes no file cannot be an answer."""
        judges_files = self.role == "rewrite" or bool(all_commands_of(self.job.check))
        return judges_files and (self.job.options.refactor or not self.round.baseline.passed)

    @property
    def attempts(self) -> list[Attempt]:
        return self.round.attempts(self.run.log)

    @property
    def best(self) -> Attempt | None:
        return decisions.best(self.attempts)

    @property
    def unasked(self) -> UnaskedEdits:
        return UnaskedEdits(
            self.run.project.store,
            self.round.start,
            task="\n".join([self.job.task, *self.job.answers]),
            allow=self.job.options.allow,
            unsaved=self.round.unsaved,
            hooks=self.round.hooks,
        )

    def screen(self, snapshot: str) -> Screened:
        """The candidate without the edits that need the user's word, and do not have it."""
        return self.unasked.screen(snapshot, self.guard.covers if self.guard else lambda _: False)

    def history(self, expert: int) -> list[Attempt]:
        """One expert's attempts, without those that cost none.

        A search's find is among them only if it ends the round. Short of that, the agent goes on.
        """
        own = (one for one in self.attempts if one.expert == expert and one.kind != "unjudged")
        return [one for one in own if not one.searched or (one.accepted and not one.doubts)]

    def agent(self, rung: int) -> Backend:
        """The top one for a higher rung, since `resume` may have brought a shorter ladder."""
        return self.run.agents.open(self.ladder[: rung + 1][-1])

    def strategy(self, rung: int) -> Strategy:
        return strategy_for(self.agent(rung).traits)

    def searches(self, rung: int) -> bool:
        """Whether this agent's attempts get the search with no call."""
        job, options = self.job, self.job.options
        is_on = options.search and options.interventions and self.strategy(rung).small
        is_other_work = options.refactor or options.tests_first or job.read_only or job.output
        is_repair = self.role == "solve" and self.round.has_files and not self.metric
        if not (is_on and is_repair) or is_other_work:
            return False
        return self.failing_command(self.round.baseline) is not None

    def failing_command(self, verdict: Verdict) -> tuple[str, Verdict] | None:
        """The first command with tests that fail, and its part of the verdict."""
        if len(verdict.parts) != len(self.round.baseline.parts):
            return None
        for check, part in with_verdicts(self.job.check, verdict):
            if (command := check.traits.command) and failing_tests(part) and not is_lost(command):
                return command, part
        return None

    def seed(self, expert: int, turn: int) -> int:
        """The same after a resume, and in any run with the same `seed` setting."""
        seed = self.run.id if self.job.options.seed is None else self.job.options.seed
        place = f"{seed} {self.job.node} {self.round.number} {expert} {turn}"
        return zlib.crc32(place.encode(errors="replace")) >> 1
