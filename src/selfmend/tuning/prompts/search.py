"""Searches for a better prompt: first among those that need no model to write, then with GEPA."""

import random
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from selfmend.core import tokens
from selfmend.core.backend import AgentError, AgentSpec, Request
from selfmend.core.policy import MAX_PROMPT
from selfmend.core.text import clip, plural
from selfmend.tuning.prompts.evaluator import Answer, Evaluator, OutOfBudgetError
from selfmend.tuning.prompts.examples import Example
from selfmend.tuning.prompts.layout import Layout, form_of, labels_of
from selfmend.tuning.prompts.racing import Race
from selfmend.tuning.prompts.shots import Shots

SEARCH_SHARE = 0.7
"""Of each limit. The rest is kept for the proof."""
RACE_SHARE = 0.1
"""The calls that one prompt may take to be compared with the others."""
SHOTS_OF_EACH = (8, 4, 2)
"""The sizes of the first sets of examples: of each label, or else in all."""
MAX_SHOT_TOKENS = 3_000
REFLECTED_ANSWERS, REFLECTED_CHARACTERS = 4, 1_500
_PLACEHOLDERS = re.compile(r"\{\w+\}")


class Search:
    """Holds the candidates, and makes new ones from a parent's mistakes."""

    def __init__(self, evaluator: Evaluator, examples: Sequence[Example], seed: int) -> None:
        self.evaluator, self.seed = evaluator, seed
        self._chance = random.Random(seed)
        mixed = self._chance.sample(examples, len(examples))
        size = min(max(evaluator.batch, int(evaluator.setup.calls * RACE_SHARE)), len(mixed) // 2)
        self.race, self.training = Race(evaluator, mixed[:size]), mixed[size:]
        answers = [one.expected for one in examples if one.expected]
        self._plain = replace(Layout.of(evaluator.first), form=form_of(answers))
        self._shots = Shots(self.training, self._plain, labelled=bool(labels_of(answers)))
        longest = max(tokens.count(one.input + (one.expected or "")) for one in examples)
        free = evaluator.traits.context_tokens - tokens.count(str(self._plain)) - longest
        self._room = min(MAX_SHOT_TOKENS, free // 2)
        self._layouts = {evaluator.first: self._plain}
        self._each: dict[str, int] = {}

    async def best(self, reflector: AgentSpec | None, *, reflects_well: bool) -> str:
        """The best prompt found, which may be the first."""
        from selfmend.tuning.prompts.evolution import evolve

        self.evaluator.begin("Searching", SEARCH_SHARE)
        # The likeliest winner goes first, so that the others can be dropped early.
        largest, *others = (self._showing(self._plain, each) for each in SHOTS_OF_EACH)
        with suppress(OutOfBudgetError):
            for prompt in (largest, self.evaluator.first, *others, self._add(self._plain)):
                await self.enter(prompt)
            await evolve(self, reflector, reflects_well=reflects_well)
        return self.race.leader

    async def enter(self, prompt: str) -> list[float]:
        if prompt == self.evaluator.first:
            return await self.race.enter(prompt, "The current prompt")
        shots = plural(len(self._layouts[prompt].shots), "example")
        number = [*self._layouts].index(prompt)
        return await self.race.enter(prompt, f"Candidate {number}, with {shots},")

    def with_other_shots(self, parent: str, answers: Sequence[Answer]) -> str:
        """Examples like the mistakes so far, but none of `answers`, which will test the result."""
        self._shots.mistakes |= {one.example for one in answers if one.score < 1}
        each = self._each.get(parent, SHOTS_OF_EACH[-1]) + self._chance.choice((0, 1))
        return self._showing(self._layouts[parent], each, [one.example for one in answers])

    async def with_other_instructions(
        self, parent: str, answers: Sequence[Answer], reflector: AgentSpec
    ) -> str:
        """The parent as the reflector rewrites it, or as it is if the reply is of no use."""
        from gepa.strategies.instruction_proposal import InstructionProposalSignature as Reflection

        old = self._layouts[parent]
        worst = sorted(answers, key=lambda one: one.score)[:REFLECTED_ANSWERS]
        facts = {"current_instruction_doc": old.instructions}
        asked = Reflection.prompt_renderer(facts | {"dataset_with_feedback": [*map(_case, worst)]})
        limit = tokens.count(old.instructions) + 300 if self.evaluator.traits.small else None
        seed = self._chance.randrange(2**31)
        request = Request(str(asked), "rewrite", seed=seed, max_output_tokens=limit)
        try:
            is_own = reflector == self.evaluator.setup.agent
            reply = await self.evaluator.ask(
                reflector, request if is_own else replace(request, max_output_tokens=None)
            )
        except AgentError as error:
            self.evaluator.tell(f"The reflector failed: {clip(str(error), 300)}", warning=True)
            return parent
        text = self.evaluator.redact(Reflection.output_extractor(reply.text)["new_instruction"])
        same = {*_PLACEHOLDERS.findall(text)} == {*_PLACEHOLDERS.findall(old.instructions)}
        if reply.cut_off or not (text and same):
            return parent
        prompt = self._add(replace(old, instructions=text))
        self._each.setdefault(prompt, self._each.get(parent, SHOTS_OF_EACH[-1]))
        return prompt

    def _showing(self, layout: Layout, each: int, but: Sequence[Example] = ()) -> str:
        prompt = self._add(layout.showing(self._shots.choose(each, self._room, self._chance, but)))
        self._each.setdefault(prompt, each)
        return prompt

    def _add(self, layout: Layout) -> str:
        prompt = self.evaluator.redact(str(layout))
        if len(prompt) > MAX_PROMPT:
            return self.evaluator.first
        self._layouts.setdefault(prompt, layout)
        return prompt


def _case(answer: Answer) -> dict[str, str]:
    expected = answer.example.expected and f"The expected answer: {answer.example.expected}"
    feedback = (f"It scores {answer.score:.2f} of 1.", expected, answer.feedback)
    texts = {"Input": answer.example.input, "Response": answer.output}
    texts["Feedback"] = "\n".join(filter(None, feedback))
    return {name: clip(text, REFLECTED_CHARACTERS) for name, text in texts.items()}
