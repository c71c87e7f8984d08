"""Tries prompts on examples, within one budget. No call is made twice, even after a kill."""

import asyncio
import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from selfmend.core import defaults, tokens
from selfmend.core.backend import AgentError, AgentSpec, Reply, Request, Traits
from selfmend.core.check import Verdict
from selfmend.core.errors import UsageError
from selfmend.core.events import BenchProgressed
from selfmend.runtime.context import RunContext
from selfmend.tuning.prompts.examples import Example
from selfmend.tuning.prompts.layout import PLACEHOLDER
from selfmend.tuning.prompts.scoring import Score, verdict_on
from selfmend.workflow.fingerprints import digest

NODE = "prompts"
MIN_BATCH = 8
_REPLY = "reply:"
Prompted = str | Callable[..., Any]
"""An agent, or a function of the prompt and the input."""


class OutOfBudgetError(Exception):
    """This stage has used its share of the calls, the cost, the tokens or the time."""


@dataclass(frozen=True)
class Setup:
    """What is prompted, how its answers are scored, and how many calls that may take."""

    agent: Prompted
    score: Score
    reflector: AgentSpec | None
    calls: int
    jobs: int
    max_output_tokens: int | None


@dataclass(frozen=True)
class Answer:
    example: Example
    output: str
    score: float
    feedback: str


def takes_input_apart(agent: Prompted) -> bool:
    with suppress(TypeError, ValueError):
        parameters = inspect.signature(agent).parameters.values()  # type: ignore[arg-type]
        positional = (one for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD)
        return sum(one.default is one.empty for one in positional) == 2
    return False


class Evaluator:
    def __init__(self, run: RunContext, setup: Setup, first: str, traits: Traits) -> None:
        self.setup, self.first, self.traits = setup, first, traits
        self.batch = max(MIN_BATCH, setup.jobs)
        """How many examples to try between two decisions."""
        self._earlier = dict(run.journal.items(_REPLY, Reply))
        """What the run was told before it was cut short."""
        self.calls = len(self._earlier)
        self.redact, self.tell = run.log.ledger.codec.text, run.events.tell
        self._run = run
        self._doing, self._share = "", 1.0
        self._slots = asyncio.Semaphore(setup.jobs)
        self._answers: dict[tuple[str, Example], Answer] = {}
        self._verdicts: dict[tuple[str, Example], Verdict] = {}
        self._bound: dict[str, AgentSpec] = {}
        self._faults: list[AgentError] = []

    def begin(self, doing: str, share: float) -> None:
        """Starts a stage, which ends once this share of any limit is used."""
        self._doing, self._share = doing, share

    async def answers(self, prompt: str, examples: Sequence[Example]) -> list[Answer]:
        """One prompt on many inputs in a row, so that an agent can reuse what it has read."""
        new = [one for one in dict.fromkeys(examples) if (prompt, one) not in self._answers]
        if new:
            keys = {digest(prompt, self._call(prompt, one)[1]) for one in new}
            if unpaid := keys - self._earlier.keys():
                self._require_room(len(unpaid))
            tasks = [asyncio.create_task(self._answer(prompt, one)) for one in new]
            try:
                await asyncio.gather(*tasks)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
            self._run.events.emit(BenchProgressed(self._doing, self.calls, self.setup.calls))
            if len(self._faults) == len(self._answers):
                raise UsageError(f"Every call to the agent failed. The last: {self._faults[-1]}")
        return [self._answers[prompt, one] for one in examples]

    async def ask(self, agent: AgentSpec, request: Request, prompt: str = "") -> Reply:
        """`prompt` is the one on test, which the request lacks if the agent takes it apart."""
        key = digest(prompt, request)
        if key in self._earlier:
            return self._earlier[key]
        self._require_room(1)
        self.calls += 1
        reply = await self._run.agents.ask(NODE, agent, request)
        reply = replace(reply, text=self.redact(reply.text))  # As the expected answers were.
        self._run.journal.put(_REPLY + key, reply)
        return reply

    async def _answer(self, prompt: str, example: Example) -> None:
        async with self._slots:
            try:
                output = (await self.ask(*self._call(prompt, example), prompt)).text
            except AgentError as error:
                self._faults.append(error)
                self.tell(f"A call failed ({error.failure.kind}), which scores 0.", warning=True)
                output, verdict = "", Verdict(0.0, str(error))
            else:
                verdict = self._verdicts.get((output, example)) or await verdict_on(
                    output, example, self.setup.score, self.first, self.ask
                )
                self._verdicts[output, example] = verdict
        self._answers[prompt, example] = Answer(example, output, verdict.score, verdict.feedback)

    def _call(self, prompt: str, example: Example) -> tuple[AgentSpec, Request]:
        agent, settings, small = self.setup.agent, self._run.settings, self.traits.small
        limit = self.setup.max_output_tokens
        if small and self.setup.score is None:  # A longer reply could not match anyway.
            limit = limit or tokens.count(example.expected or "") + 8
        request = Request(
            example.input,
            temperature=0.0 if small and settings.temperature is None else settings.temperature,
            seed=settings.seed or 0,
            max_output_tokens=limit,
        )
        if callable(agent) and takes_input_apart(agent):
            return self._bound.setdefault(prompt, partial(agent, prompt)), request
        if PLACEHOLDER in prompt:
            return agent, replace(request, prompt=prompt.replace(PLACEHOLDER, example.input))
        return agent, replace(request, system=prompt)

    def _require_room(self, calls: int) -> None:
        if self.calls + calls > self._share * self.setup.calls:
            raise OutOfBudgetError
        if calls > 1:  # The run's own budget stops any single call at the limit itself.
            spend, limits = self._run.log.calls.spend(), self._run.settings
            used = (
                (spend.usage.cost_usd or 0) / limits.cost_limit,
                spend.budgeted_tokens / limits.max_tokens
                if limits.max_tokens
                else spend.unpriced_tokens / defaults.UNPRICED_TOKENS,
                self._run.budget.seconds / limits.max_time,
            )
            if max(used) >= self._share:
                raise OutOfBudgetError
